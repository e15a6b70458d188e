"""What the rows were like when a model was trained, for telling how a row or a batch differs."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit

from rarebird.arrays import MISSING, N_CODES, Bools, Codes, Floats, Ints, Words
from rarebird.evaluation.predictions import MODEL, Predictions
from rarebird.io import Omittable, Record
from rarebird.kernels.binning import bin_numbers, count_codes, transposed

_SCORE_EDGES = expit(np.linspace(-14, 6, N_CODES - 2))
_RESCORED_ROWS = 10_000


def score_codes(probabilities: Floats) -> Codes:
    """Bins of the chance of any class but the first: of two, the positive one."""
    return bin_numbers(1 - probabilities[:, 0], _SCORE_EDGES)[0]


def count_with_score(codes: Codes, probabilities: Floats) -> Ints:
    """(n_features + 1, 256): the rows by each feature's code, and last by the score's."""
    return count_codes(np.column_stack([codes, score_codes(probabilities)]), np.zeros(len(codes), np.uint8), 1)[:, 0]


def _n_independent(keys: Words, weights: Floats) -> float:
    """Kish's effective number of rows, where copies count as one heavier row."""
    merged = np.bincount(np.unique(keys, return_inverse=True)[1], weights)
    return float(merged.sum() ** 2 / np.square(merged).sum())


@dataclass(frozen=True)
class Reference:
    """How often each code occurs, at the true class rates."""

    shares: Floats  # (n_features, 256)

    @classmethod
    def of(cls, codes: Codes, weights: Floats) -> Self:
        shares = weights / weights.sum()
        return cls(np.array([np.bincount(column, shares, N_CODES) for column in transposed(codes)], np.float64))

    def typical(self, is_nominal: Bools) -> Codes:
        """Each feature's commonest category or median number; missing, if most are."""
        shares = self.shares
        passed = np.cumsum(shares, axis=1) - shares[:, [MISSING]]
        medians = np.where(shares[:, MISSING] > 0.5, MISSING, (passed >= passed[:, -1:] / 2).argmax(axis=1))
        return np.where(is_nominal, shares.argmax(axis=1), medians).astype(np.uint8)


class UsualRows(Record):
    """For telling drift: how many independent rows the reference and the scores rest on, and the scores' shares."""

    n_rows: float
    n_scores: float
    scores: Floats | None
    # A refit model has no test rows. Its scores are usual if they are like the backtest's, which suits a learner that
    # fits its own rows closely, or like these of its own rows, which suits one whose scores take only a few values.
    refit_scores: Omittable[Floats] = None

    @classmethod
    def of(cls, ranks: Words, weights: Floats, predictions: Predictions, are_the_model_s: bool) -> Self:
        """ranks, weights: the sample's. Scores from inner folds are not the finished model's, and do not count."""
        rows = predictions.rows
        scores = Reference.of(score_codes(predictions.by_name[MODEL])[:, None], rows["weight"]).shares[0]
        n_rows, n_scores = _n_independent(ranks, weights), _n_independent(rows["key"], rows["weight"])
        return cls(n_rows=n_rows, n_scores=n_scores, scores=scores if are_the_model_s else None)

    def after_refit(self, score: Callable[[Codes], Floats], codes: Codes, weights: Floats) -> Self:
        """score: gives the refit model's probabilities. codes, weights: of its sample."""
        rows = slice(None, None, len(codes) // _RESCORED_ROWS + 1)
        shares = Reference.of(score_codes(score(codes[rows]))[:, None], weights[rows]).shares[0]
        return self.model_copy(update={"refit_scores": shares})
