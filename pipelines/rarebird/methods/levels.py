"""Coarse levels of the fine codes, for methods that count values and pairs of values."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from rarebird.arrays import MISSING, N_CODES, Bools, Codes, Ints, Ints32
from rarebird.kernels.binning import group_by_mass
from rarebird.kernels.counting import NO_VALUE, pack_values


@dataclass(frozen=True)
class Levels:
    """Numbers the levels of all features in one sequence of *values*."""

    value_of: Ints32  # (n_features, 256): each code's value, or NO_VALUE.
    starts: Ints  # (n_features + 1,): each feature's first value.

    @classmethod
    def fit(
        cls, code_counts: Ints, is_nominal: Bools, most_levels: Ints, *, count_missing: bool, by_rate: bool
    ) -> Self:
        """Merge neighbouring codes into levels of about equal mass, the classes weighing the same.

        code_counts: (n_features, n_classes, 256). Categories are neighbours by frequency, or with
        `by_rate` by their share of the rarest class. With `count_missing`, missing is one more level.
        """
        value_of = np.full((len(code_counts), N_CODES), NO_VALUE, np.int32)
        starts = np.zeros(len(code_counts) + 1, np.int64)
        for feature, counts in enumerate(code_counts):
            shares = counts / np.maximum(1, counts.sum(axis=1, keepdims=True))
            mass = shares.sum(axis=0)
            codes = np.flatnonzero(mass[MISSING + 1 :]) + MISSING + 1
            if is_nominal[feature] and by_rate and codes.size > most_levels[feature]:
                one_row = 1 / max(1, counts.sum(axis=1).min())
                rates = (shares[counts.sum(axis=1).argmin(), codes] + one_row) / (mass[codes] + 2 * one_row)
                codes = codes[np.argsort(rates, kind="stable")]
            levels = group_by_mass(mass[codes], most_levels[feature])
            n_levels = levels.max(initial=-1) + 1
            value_of[feature, codes] = starts[feature] + levels
            if not is_nominal[feature] and codes.size:
                # A bin that no row fell in joins the next one up.
                above = np.searchsorted(codes, np.arange(MISSING + 1, N_CODES)).clip(max=codes.size - 1)
                value_of[feature, MISSING + 1 :] = starts[feature] + levels[above]
            if count_missing and mass[MISSING]:
                value_of[feature, MISSING] = starts[feature] + n_levels
                n_levels += 1
            starts[feature + 1] = starts[feature] + n_levels
        return cls(value_of, starts)

    @property
    def n_values(self) -> int:
        return int(self.starts[-1])

    def levels_of(self, codes: Codes, feature: int) -> Ints:
        """One feature's level in each row, from 0."""
        levels: Ints = self.value_of[feature][codes[:, feature]] - self.starts[feature]
        return levels

    def pack(self, codes: Codes, rows: Ints) -> np.ndarray:
        return pack_values(codes, rows, self.value_of, self.n_values)
