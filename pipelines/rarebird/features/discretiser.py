"""Coarse levels of the fine codes, for methods that count values and pairs of values."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import entr

from rarebird.arrays import MISSING, N_CODES, Bools, Codes, Floats, Ints, Ints32
from rarebird.kernels.binning import group_by_mass
from rarebird.kernels.counting import NO_VALUE, pack_values


def _entropy(counts: Ints) -> Floats:
    """In bits, along the first axis."""
    return entr(counts / counts.sum(axis=0)).sum(axis=0) / np.log(2)


def group_by_mdl(counts: Ints) -> Ints:
    """Fayyad and Irani's cuts: halve a range at its purest cut while that pays for describing it.

    counts: (n_classes, n), the rows of each of a number's values in order. Returns each value's level.
    """
    is_cut, pending = np.zeros(counts.shape[1], bool), [(0, counts.shape[1])]
    while pending:
        start, stop = pending.pop()
        if stop - start < 2:
            continue
        whole, lefts = counts[:, start:stop].sum(axis=1), np.cumsum(counts[:, start : stop - 1], axis=1)
        rights, n_rows = whole[:, None] - lefts, whole.sum()
        remaining = (lefts.sum(axis=0) * _entropy(lefts) + rights.sum(axis=0) * _entropy(rights)) / n_rows
        best = int(remaining.round(12).argmin())
        k, parts = np.count_nonzero(whole), (lefts[:, best], rights[:, best])
        saving = k * _entropy(whole) - sum(np.count_nonzero(part) * _entropy(part) for part in parts)
        if _entropy(whole) - remaining[best] > max(0, (np.log2(n_rows - 1) + np.log2(3.0**k - 2) - saving) / n_rows):
            is_cut[cut := start + best + 1] = True
            pending += [(start, cut), (cut, stop)]
    return np.cumsum(is_cut)


def spread_levels(codes: Ints, levels: Ints) -> Ints:
    """From the levels of the bins that rows fell in, those of all bins. An empty one joins the next one up."""
    return levels[np.searchsorted(codes, np.arange(MISSING + 1, N_CODES)).clip(max=codes.size - 1)]


@dataclass(frozen=True)
class Discretiser:
    """Numbers the levels of all features in one sequence of *values*."""

    value_of: Ints32  # (n_features, 256): each code's value, or NO_VALUE.
    starts: Ints  # (n_features + 1,): each feature's first value.

    @classmethod
    def fit(
        cls,
        code_counts: Ints,
        is_nominal: Bools,
        most_levels: Ints,
        *,
        count_missing: bool,
        by_rate: bool,
        by_mdl: bool = False,
    ) -> Self:
        """Merge neighbouring codes into levels of about equal mass, the classes weighing the same.

        code_counts: (n_features, n_classes, 256). Categories are neighbours by frequency, or with
        `by_rate` by their share of the rarest class. With `count_missing`, missing is one more level.
        With `by_mdl`, numbers are cut by `group_by_mdl` instead.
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
            if by_mdl and not is_nominal[feature]:
                levels = group_by_mdl(counts[:, codes])
            else:
                levels = group_by_mass(mass[codes], most_levels[feature])
            n_levels = levels.max(initial=-1) + 1
            value_of[feature, codes] = starts[feature] + levels
            if not is_nominal[feature] and codes.size:
                value_of[feature, MISSING + 1 :] = starts[feature] + spread_levels(codes, levels)
            if count_missing and mass[MISSING]:
                value_of[feature, MISSING] = starts[feature] + n_levels
                n_levels += 1
            starts[feature + 1] = starts[feature] + n_levels
        return cls(value_of, starts)

    @property
    def n_values(self) -> int:
        return int(self.starts[-1])

    def counts_of(self, code_counts: Ints) -> Ints:
        """(n_classes, n_values), from (n_features, n_classes, 256)."""
        values, by_class = self.value_of.ravel() + 1, code_counts.transpose(1, 0, 2).reshape(-1, self.value_of.size)
        return np.array([np.bincount(values, counts, self.n_values + 1)[1:] for counts in by_class], np.int64)

    def levels_of(self, by_feature: Codes, feature: int) -> Ints:
        """One feature's level in each row, from 0. by_feature: (n_features, n_rows)."""
        return (self.value_of[feature] - self.starts[feature]).take(by_feature[feature])

    def pack(self, codes: Codes, rows: Ints) -> np.ndarray:
        return pack_values(codes, rows, self.value_of, self.n_values)
