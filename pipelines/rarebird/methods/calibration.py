"""Platt scaling, for any number of classes: from a learner's scores to probabilities at the true class rates."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import softmax

from rarebird.arrays import Floats
from rarebird.methods.scored_rows import ScoredRows

_LEAST_SLOPE = 1e-3  # Positive, so that calibration never reorders or merges rows.


@dataclass(frozen=True)
class Calibration:
    slope: float
    intercepts: Sequence[float]  # By class.

    @classmethod
    def fit(cls, scored: ScoredRows) -> Self:
        from scipy.optimize import minimize  # Slow to import, and scoring does not need it.

        counts, margins = scored.counts.T.copy(), (scored.scores - scored.scores[:, :1]).T.copy()
        rows, sizes = counts.sum(axis=0), counts.sum(axis=1)
        # Platt's soft targets keep the slope finite when the classes separate.
        doubts = counts / (sizes[:, None] + 2)
        targets = counts - doubts + (doubts.sum(axis=0) - doubts) / (sizes.size - 1)
        centres = np.average(margins, axis=1, weights=rows)
        margins -= centres[:, None]
        spread = np.sqrt(np.average((margins[1:] ** 2).mean(axis=0), weights=rows)) or 1.0
        margins /= spread
        # The search runs in units in which a tiny class's intercept is as steep as a large one's.
        aimed = targets.sum(axis=1)
        units = 1 / np.sqrt(np.append(aimed.sum() - aimed.max(), aimed))

        def loss_and_gradient(point: Floats) -> tuple[float, Floats]:
            line = point * units
            logits = line[0] * margins + line[1:, None]
            logits -= logits.max(axis=0)
            odds = np.exp(logits)
            totals = odds.sum(axis=0)
            errors = odds * (rows / totals) - targets
            loss = (rows * np.log(totals)).sum() - (targets * logits).sum()
            return loss, np.append((errors * margins).sum(), errors.sum(axis=1)) * units

        start = np.append(_LEAST_SLOPE, np.log(aimed)) / units
        bounds = [(start[0], None), *[(None, None)] * sizes.size]
        slope, *intercepts = minimize(loss_and_gradient, start, jac=True, bounds=bounds, tol=1e-10).x * units
        shifted = intercepts - slope * centres / spread
        return cls(float(slope / spread), (shifted - shifted[0]).tolist())

    def __call__(self, scores: Floats) -> Floats:
        """Both are (n_rows, n_classes)."""
        probabilities: Floats = softmax(np.ascontiguousarray(self.slope * scores + self.intercepts), axis=1)
        return probabilities
