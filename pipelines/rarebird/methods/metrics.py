"""Metrics, curves and the best threshold for one class against the rest."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from rarebird.arrays import Floats
from rarebird.methods.classes import NEGATIVE, POSITIVE
from rarebird.methods.settings import Goal

Scores = dict[str, Any]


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


def best_threshold(scored: ScoreCounts, goal: Goal) -> float:
    """Try every distinct score, and cut midway to the next one down."""
    false, true = scored.flagged()
    n_flagged = (
        int(np.argmax(true - false)) if goal == "accuracy" else 1 + int(np.argmax((true * (false[-1] - false))[1:]))
    )
    if not n_flagged:
        return float(np.nextafter(max(1, scored.scores[-1]), np.inf))
    lowest_flagged = scored.scores[-n_flagged]
    highest_passed = scored.scores[-n_flagged - 1] if n_flagged < scored.scores.size else 0.0
    middle = (lowest_flagged + highest_passed) / 2
    return float(middle if middle > highest_passed else lowest_flagged)


def measure(scored: ScoreCounts, fp: float, tp: float) -> Scores:
    """fp, tp: the negatives and the positives that were flagged. Both classes must occur."""
    false, true = scored.flagged()
    n_negatives, n_positives = float(false[-1]), float(true[-1])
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
