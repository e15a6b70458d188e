"""Metrics and curves for one class against the rest."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from rarebird.arrays import Floats
from rarebird.methods.classes import NEGATIVE, POSITIVE

Scores = dict[str, Any]
_TINY = 1e-300


@dataclass(frozen=True)
class ScoreCounts:
    scores: Floats  # Distinct, ascending.
    counts: Floats  # (2, n_scores): negatives and positives. A row counts as its sampling weight.

    @classmethod
    def of(cls, probabilities: Floats, counts: Floats, label: int) -> Self:
        """One class against the rest. probabilities, counts: (n, n_classes)."""
        distinct, places = np.unique(probabilities[:, label], return_inverse=True)
        sides = (counts.sum(axis=1) - counts[:, label], counts[:, label])
        return cls(distinct, np.array([np.bincount(places, own) for own in sides], np.float64))

    def flagged(self) -> tuple[Floats, Floats]:
        """False and true positives as the threshold falls through the scores, from none flagged."""
        above = np.pad(np.cumsum(self.counts[:, ::-1], axis=1), ((0, 0), (1, 0)))
        return above[NEGATIVE], above[POSITIVE]

    def at(self, threshold: float) -> tuple[float, float]:
        """The false and true positives at or above it."""
        fp, tp = self.counts[:, np.searchsorted(self.scores, threshold) :].sum(axis=1).tolist()
        return fp, tp


def at_threshold(tp: Any, fp: Any, fn: Any, tn: Any) -> dict[str, Any]:
    """For numbers or arrays. Both classes must occur."""
    tpr, tnr = tp / (tp + fn), tn / (tn + fp)
    return {
        "tpr": tpr,
        "tnr": tnr,
        "tpr_x_tnr": tpr * tnr,
        "g_mean": (tpr * tnr) ** 0.5,
        "precision": tp / np.maximum(tp + fp, _TINY),
        "f1": 2 * tp / (2 * tp + fp + fn),
        "accuracy": (tp + tn) / (tp + fp + fn + tn),
    }


def of_ranking(false: Floats, true: Floats) -> dict[str, Any]:
    """Both as `ScoreCounts.flagged` gives them, along the first axis."""
    precision, gains = true[1:] / np.maximum(true[1:] + false[1:], _TINY), np.diff(true, axis=0)
    return {
        "average_precision": (gains * precision).sum(axis=0) / true[-1],
        "roc_auc": (np.diff(false, axis=0) * (true[1:] - gains / 2)).sum(axis=0) / true[-1] / false[-1],
    }


def measure(scored: ScoreCounts, fp: float, tp: float) -> Scores:
    """fp, tp: the negatives and the positives that were flagged. Both classes must occur."""
    n_negatives, n_positives = scored.counts.sum(axis=1).tolist()
    fn, tn, n_rows = n_positives - tp, n_negatives - fp, n_positives + n_negatives
    rates = at_threshold(tp, fp, fn, tn) | of_ranking(*scored.flagged())
    return {
        "rows": round(n_rows),
        "positives": round(n_positives),
        "alerts": round(tp + fp),
        **{key: float(rate) for key, rate in rates.items()},
        "mean_probability": float((scored.scores * scored.counts.sum(axis=0)).sum() / n_rows),
        "confusion": {"tp": round(tp), "fp": round(fp), "fn": round(fn), "tn": round(tn)},
    }


def operating_points(scored: ScoreCounts, through: float | None = None, n_points: int = 400) -> dict[str, list[float]]:
    """Falling thresholds with their `fp` and `tp`, `through` among them, spread so as to draw any curve well."""
    false, true = (counts[1:] for counts in scored.flagged())
    passed = true / true[-1] + false / false[-1] + np.log1p(false) / np.log1p(false[-1])
    chosen = scored.scores[::-1][np.searchsorted(passed, np.linspace(0, passed[-1], n_points))]
    thresholds = np.unique(np.append(chosen, [] if through is None else through))[::-1]
    n_flagged = scored.scores.size - np.searchsorted(scored.scores, thresholds)
    fp, tp = (counts[n_flagged].tolist() for counts in scored.flagged())
    return {"threshold": thresholds.tolist(), "fp": fp, "tp": tp}


def reliability(scored: ScoreCounts, n_bins: int = 8) -> dict[str, list[float]]:
    """The `predicted` and `observed` share of positives, in bins that expect as many of them."""
    rows = scored.counts.sum(axis=0)
    expected = scored.scores * rows
    bins = ((np.cumsum(expected) - expected / 2) / max(expected.sum(), _TINY) * n_bins).astype(np.int64)
    bins = np.unique(bins, return_inverse=True)[1]
    sizes, predicted, observed = (np.bincount(bins, own) for own in (rows, expected, scored.counts[POSITIVE]))
    return {"predicted": (predicted / sizes).tolist(), "observed": (observed / sizes).tolist()}
