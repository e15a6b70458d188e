"""What the rows were like when a model was trained, for telling how a row or a batch differs."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit

from rarebird.arrays import MISSING, N_CODES, Bools, Codes, Floats, Ints, Words
from rarebird.kernels.binning import bin_numbers, count_codes, transposed

_SCORE_EDGES = expit(np.linspace(-14, 6, N_CODES - 2))


def score_codes(probabilities: Floats) -> Codes:
    """Bins of the chance of any class but the first: of two, the positive one."""
    return bin_numbers(1 - probabilities[:, 0], _SCORE_EDGES)[0]


def count_with_score(codes: Codes, probabilities: Floats) -> Ints:
    """(n_features + 1, 256): the rows by each feature's code, and last by the score's."""
    return count_codes(np.column_stack([codes, score_codes(probabilities)]), np.zeros(len(codes), np.uint8), 1)[:, 0]


def n_independent(keys: Words, weights: Floats) -> float:
    """Kish's effective number of rows, where copies count as one heavier row."""
    merged = np.bincount(np.unique(keys, return_inverse=True)[1], weights)
    return float(merged.sum() ** 2 / np.square(merged).sum())


@dataclass(frozen=True)
class Reference:
    shares: Floats  # (n_features, 256): how often each code occurs, at the true class rates.

    @classmethod
    def of(cls, codes: Codes, weights: Floats) -> Self:
        shares = weights / weights.sum()
        return cls(np.array([np.bincount(own, shares, N_CODES) for own in transposed(codes)], np.float64))

    def typical(self, is_nominal: Bools) -> Codes:
        """Each feature's commonest category or median number; missing, if most are."""
        shares = self.shares
        passed = np.cumsum(shares, axis=1) - shares[:, [MISSING]]
        medians = np.where(shares[:, MISSING] > 0.5, MISSING, (passed >= passed[:, -1:] / 2).argmax(axis=1))
        return np.where(is_nominal, shares.argmax(axis=1), medians).astype(np.uint8)
