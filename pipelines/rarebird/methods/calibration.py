"""Platt scaling: from a learner's log-odds to a probability at the true class rate."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit

from rarebird.arrays import Floats
from rarebird.methods.metrics import ScoreCounts

_LEAST_SLOPE = 1e-3  # Positive, so that calibration never reorders or merges rows.


@dataclass(frozen=True)
class Calibration:
    slope: float
    intercept: float

    @classmethod
    def fit(cls, scored: ScoreCounts) -> Self:
        from scipy.optimize import minimize  # Slow to import, and scoring does not need it.

        negatives, positives = scored.counts
        n_negatives, n_positives = negatives.sum(), positives.sum()
        rows = negatives + positives
        # Platt's soft targets keep the slope finite when the classes separate.
        targets = positives * (n_positives + 1) / (n_positives + 2) + negatives / (n_negatives + 2)
        centre = (scored.scores * rows).sum() / rows.sum()
        spread = np.sqrt(((scored.scores - centre) ** 2 * rows).sum() / rows.sum()) or 1.0
        scores, scale = (scored.scores - centre) / spread, min(n_negatives, n_positives)

        def loss_and_gradient(line: Floats) -> tuple[float, Floats]:
            logits = line[0] * scores + line[1]
            errors = rows * expit(logits) - targets
            loss = (rows * np.logaddexp(0, logits) - targets * logits).sum()
            return loss / scale, np.array([(errors * scores).sum(), errors.sum()]) / scale

        start, bounds = (
            [_LEAST_SLOPE, np.log(n_positives / n_negatives)],
            [(_LEAST_SLOPE, None), (None, None)],
        )
        slope, intercept = minimize(loss_and_gradient, start, jac=True, bounds=bounds, tol=1e-12).x
        return cls(float(slope / spread), float(intercept - slope * centre / spread))

    def __call__(self, scores: Floats) -> Floats:
        probabilities: Floats = expit(self.slope * scores + self.intercept)
        return probabilities
