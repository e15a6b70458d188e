"""Metrics, curves and the best threshold, from how many rows of each class got each score."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from rarebird.arrays import Floats, Ints
from rarebird.methods.classes import N_CLASSES, NEGATIVE, POSITIVE

Scores = dict[str, Any]


@dataclass(frozen=True)
class ScoreCounts:
    scores: Floats  # Distinct, ascending.
    counts: Floats  # (N_CLASSES, n_scores). A row counts as its sampling weight.

    @classmethod
    def of(cls, scores: Floats, labels: Ints, weights: Floats | float = 1.0) -> Self:
        return cls.grouped(scores, (labels == np.arange(N_CLASSES)[:, None]) * weights)

    @classmethod
    def grouped(cls, scores: Floats, counts: Floats) -> Self:
        distinct, places = np.unique(scores + 0.0, return_inverse=True)
        return cls(distinct, np.array([np.bincount(places, own, distinct.size) for own in counts], np.float64))

    @classmethod
    def merged(cls, parts: list[Self]) -> Self:
        return cls.grouped(np.concatenate([p.scores for p in parts]), np.hstack([p.counts for p in parts]))

    def flagged(self) -> tuple[Floats, Floats]:
        """False and true positives as the threshold falls through the scores, from none flagged."""
        above = np.pad(np.cumsum(self.counts[:, ::-1], axis=1), ((0, 0), (1, 0)))
        return above[NEGATIVE], above[POSITIVE]


def best_threshold(scored: ScoreCounts) -> float:
    """Try every distinct score for the highest TPR × TNR; cut midway to the next score down."""
    false, true = scored.flagged()
    n_flagged = 1 + int(np.argmax(true[1:] * (false[-1] - false[1:])))
    lowest_flagged = scored.scores[-n_flagged]
    highest_passed = scored.scores[-n_flagged - 1] if n_flagged < scored.scores.size else 0.0
    middle = (lowest_flagged + highest_passed) / 2
    return float(middle if middle > highest_passed else lowest_flagged)


def measure(scored: ScoreCounts, threshold: float) -> Scores:
    """A row is flagged when its score is at or above the threshold. Both classes must occur."""
    false, true = scored.flagged()
    n_negatives, n_positives = float(false[-1]), float(true[-1])
    n_flagged = np.count_nonzero(scored.scores >= threshold)
    fp, tp = float(false[n_flagged]), float(true[n_flagged])
    fn, tn = n_positives - tp, n_negatives - fp
    tpr, tnr, n_rows = tp / n_positives, tn / n_negatives, n_positives + n_negatives
    return {
        "rows": round(n_rows),
        "positives": round(n_positives),
        "tpr": tpr,
        "tnr": tnr,
        "tpr_x_tnr": tpr * tnr,
        "g_mean": (tpr * tnr) ** 0.5,
        "precision": tp / (tp + fp) if tp else 0.0,
        "f1": 2 * tp / (2 * tp + fp + fn),
        "accuracy": (tp + tn) / n_rows,
        "average_precision": float((np.diff(true) * (true[1:] / (true[1:] + false[1:]))).sum() / n_positives),
        "roc_auc": float((np.diff(false) * ((true[1:] + true[:-1]) / 2)).sum() / n_positives / n_negatives),
        "mean_probability": float((scored.scores * scored.counts.sum(axis=0)).sum() / n_rows),
        "confusion": {"tp": round(tp), "fp": round(fp), "fn": round(fn), "tn": round(tn)},
    }


def curves(scored: ScoreCounts, n_points: int = 400) -> dict[str, list[float]]:
    """Points for ROC and precision-recall plots, spread along both rates."""
    false, true = (counts[1:] for counts in scored.flagged())
    tpr, fpr = true / true[-1], false / false[-1]
    points = np.unique(np.searchsorted(tpr + fpr, np.linspace(0, 2, n_points)))
    precision = true / (true + false)
    return {"tpr": tpr[points].tolist(), "fpr": fpr[points].tolist(), "precision": precision[points].tolist()}
