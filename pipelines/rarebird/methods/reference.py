"""What the rows were like when a model was trained, for telling how a row or a batch differs."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from rarebird.arrays import MISSING, N_CODES, Bools, Codes, Floats, Ints
from rarebird.kernels.binning import bin_numbers, count_codes

_SCORE_QUANTILES = np.linspace(0, 1, 101)[1:-1]


def _score_of(probabilities: Floats) -> Floats:
    """The chance of any class but the first: of two, the positive one."""
    return 1 - probabilities[:, 0]


@dataclass(frozen=True)
class Reference:
    """The score counts as one more feature, after the others."""

    shares: Floats  # (n_features + 1, 256): how often each code occurs, at the true class rates.
    score_edges: Floats

    @classmethod
    def of(cls, codes: Codes, labels: Codes, probabilities: Floats, counts: Floats) -> Self:
        """codes, labels: a sample of each class. The others: the validation rows, which give the class rates."""
        by_class, scores, weights = (
            count_codes(codes, labels, counts.shape[1]),
            _score_of(probabilities),
            counts.sum(axis=1),
        )
        by_feature = (by_class * (counts.sum(axis=0) / np.bincount(labels))[:, None]).sum(axis=1)
        edges = np.unique(np.quantile(scores, _SCORE_QUANTILES, method="inverted_cdf", weights=weights))
        both = np.vstack([by_feature, np.bincount(bin_numbers(scores, edges), weights, N_CODES)])
        return cls(both / both.sum(axis=1, keepdims=True), edges)

    def count(self, codes: Codes, probabilities: Floats) -> Ints:
        """Like `shares`, for other rows."""
        with_score = np.column_stack([codes, bin_numbers(_score_of(probabilities), self.score_edges)])
        return count_codes(with_score, np.zeros(len(codes), np.uint8), 1)[:, 0]

    def typical(self, is_nominal: Bools) -> Codes:
        """Each feature's commonest category or median number; missing, if most are."""
        shares = self.shares[:-1]
        passed = np.cumsum(shares, axis=1) - shares[:, [MISSING]]
        medians = np.where(shares[:, MISSING] > 0.5, MISSING, (passed >= passed[:, -1:] / 2).argmax(axis=1))
        return np.where(is_nominal, shares.argmax(axis=1), medians).astype(np.uint8)
