"""From the learners' scores to one probability at the true class rates: Platt scaling with a slope per learner."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import softmax

from rarebird.arrays import Floats

_LEAST_SLOPE = 1e-3  # Positive, so that calibration never reorders or merges a learner's rows.
_PULL_TO_EQUAL = 30.0  # A prior that holds the weights within about 0.2 of each other until rare rows outweigh it.
_LEAST_SHARE = 0.05  # A learner with less of the blend's weight is not worth its scoring time.
_EASY_ROWS = 20_000

ByLearner = Mapping[str, Floats]  # Each (n_rows, n_classes).


def _thinned(margins: Floats, counts: Floats) -> tuple[Floats, Floats]:
    """Of the commonest class keep the hardest rows, and let an even sample stand for the rest."""
    common = counts.sum(axis=1).argmax()
    doubts = np.delete(margins.mean(axis=0), common, axis=0).max(axis=0) - margins[:, common].mean(axis=0)
    plain = np.flatnonzero(counts[common] > 0)
    easy = plain[np.argsort(-doubts[plain], kind="stable")[_EASY_ROWS:]]
    if easy.size < 2 * _EASY_ROWS:
        return margins, counts
    starts = np.arange(0, easy.size, step := easy.size // _EASY_ROWS)
    counts, totals = counts.copy(), np.add.reduceat(counts[common, easy], starts)
    counts[common, easy] = 0
    counts[common, easy[np.minimum(starts + step // 2, easy.size - 1)]] = totals
    is_kept = counts.any(axis=0)
    return margins[:, :, is_kept], counts[:, is_kept]


def _fit_line(scores: Sequence[Floats], counts: Floats, least: float) -> tuple[Floats, Floats]:
    """Returns a slope per learner, and an intercept per class."""
    from scipy.optimize import minimize  # Slow to import, and scoring does not need it.

    margins, counts = _thinned(np.array([(each - each[:, :1]).T for each in scores]), counts.T.copy())
    n, rows, sizes = len(margins), counts.sum(axis=0), counts.sum(axis=1)
    # Platt's soft targets keep the slopes finite when the classes separate.
    doubts = counts / (sizes[:, None] + 2)
    targets = counts - doubts + (doubts.sum(axis=0) - doubts) / (sizes.size - 1)
    centres = np.average(margins, axis=2, weights=rows)
    margins -= centres[:, :, None]
    spread = np.sqrt(np.average((margins[:, 1:] ** 2).mean(axis=(0, 1)), weights=rows)) or 1.0
    # The search runs in units in which a tiny class's intercept is as steep as a large one's.
    aimed = targets.sum(axis=1)
    units = np.append(np.full(n, 1 / spread / np.sqrt(aimed.sum() - aimed.max())), 1 / np.sqrt(aimed))

    def loss_and_gradient(point: Floats) -> tuple[float, Floats]:
        slopes, intercepts = np.split(point * units, [n])
        logits = np.einsum("l,lcn->cn", slopes, margins) + intercepts[:, None]
        logits -= logits.max(axis=0)
        odds, unequal = np.exp(logits), slopes - slopes.mean()
        totals = odds.sum(axis=0)
        errors = odds * (rows / totals) - targets
        loss = (rows * np.log(totals)).sum() - (targets * logits).sum() + _PULL_TO_EQUAL / 2 * unequal @ unequal
        by_slope = np.einsum("cn,lcn->l", errors, margins) + _PULL_TO_EQUAL * unequal
        return loss, np.append(by_slope, errors.sum(axis=1)) * units

    start = np.append(np.full(n, least / spread), np.log(aimed)) / units
    bounds = [(start[0], None)] * n + [(None, None)] * sizes.size
    slopes, intercepts = np.split(minimize(loss_and_gradient, start, jac=True, bounds=bounds, tol=1e-10).x * units, [n])
    intercepts -= slopes @ centres
    return slopes, intercepts - intercepts[0]


@dataclass(frozen=True)
class Blend:
    """Log-odds as a weighted sum of the learners' scores."""

    slopes: Mapping[str, float]  # By learner.
    intercepts: Sequence[float]  # By class.

    @classmethod
    def alone(cls, name: str, scores: Floats, counts: Floats) -> Self:
        """counts: (n_rows, n_classes), each row's sampling weight under its class."""
        slopes, intercepts = _fit_line([scores], counts, _LEAST_SLOPE)
        return cls({name: float(slopes[0])}, intercepts.tolist())

    @classmethod
    def of(cls, alone: Mapping[str, Self], scores: ByLearner, counts: Floats) -> Self:
        """Weigh learners that were calibrated alone, and so speak on one scale."""
        names = list(alone)
        while len(names) > 1:
            scaled = [alone[name].slopes[name] * scores[name] for name in names]
            weights, intercepts = _fit_line(scaled, counts, _LEAST_SLOPE)
            spreads = weights * [np.std(each - each[:, :1]) for each in scaled]
            if spreads.min() > _LEAST_SHARE * spreads.sum():
                slopes = [float(weight * alone[name].slopes[name]) for name, weight in zip(names, weights, strict=True)]
                return cls(dict(zip(names, slopes, strict=True)), intercepts.tolist())
            names.pop(spreads.argmin())
        return alone[names[0]]

    def logits(self, scores: ByLearner) -> Floats:
        return sum(slope * scores[name] for name, slope in self.slopes.items()) + np.array(self.intercepts)

    def __call__(self, scores: ByLearner) -> Floats:
        """Returns (n_rows, n_classes) probabilities."""
        return softmax(np.ascontiguousarray(self.logits(scores)), axis=1)

    def log_loss(self, scores: ByLearner, counts: Floats) -> float:
        return float(-(counts * np.log(self(scores) + 1e-300)).sum() / counts.sum())
