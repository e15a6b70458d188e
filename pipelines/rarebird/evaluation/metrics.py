"""Metrics, their 95 % intervals and curves, for one class against the rest."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from rarebird.arrays import Floats
from rarebird.data.classes import NEGATIVE, POSITIVE
from rarebird.io import Omittable, Record

_TINY = 1e-300
Numbers = Any  # One float, or an array of them.


class Confusion(Record):
    """True and false positives and negatives."""

    tp: int
    fp: int
    fn: int
    tn: int


class Rates(Record):
    """The scores that any number of classes has. Of more than two, most are means over the classes."""

    tpr: float
    tnr: float
    tpr_x_tnr: float
    g_mean: float
    precision: float
    f1: float
    accuracy: float
    average_precision: float
    roc_auc: float


class BinaryScores(Rates):
    """Of one class against the rest."""

    rows: int
    positives: int
    alerts: int
    mean_probability: float
    confusion: Confusion
    cost: Omittable[float] = None
    cost_with_no_alerts: Omittable[float] = None
    intervals: Omittable[dict[str, list[float]]] = None


class MulticlassScores(Rates):
    """Of more than two classes."""

    rows: int
    classes: list[BinaryScores | None]  # None for a class with no rows.
    confusion: list[list[int]]  # By true and by predicted class.


Scores = BinaryScores | MulticlassScores


class OperatingPoints(Record):
    """Falling thresholds, down to every row, with the false and true positives at each."""

    threshold: list[float]
    fp: list[float]
    tp: list[float]


@dataclass(frozen=True)
class ScoreCounts:
    """The rows at each probability."""

    scores: Floats  # Distinct, ascending.
    counts: Floats  # (2, n_scores): negatives and positives. A row counts as its sampling weight.

    @classmethod
    def of(cls, probabilities: Floats, counts: Floats, label: int) -> Self:
        """One class against the rest. probabilities, counts: (n, n_classes)."""
        distinct, places = np.unique(probabilities[:, label], return_inverse=True)
        negatives, positives = counts.sum(axis=1) - counts[:, label], counts[:, label]
        return cls(distinct, np.array([np.bincount(places, negatives), np.bincount(places, positives)], np.float64))

    def flagged(self) -> tuple[Floats, Floats]:
        """False and true positives as the threshold falls through the scores, from none flagged."""
        above = np.pad(np.cumsum(self.counts[:, ::-1], axis=1), ((0, 0), (1, 0)))
        return above[NEGATIVE], above[POSITIVE]

    def at(self, threshold: float) -> tuple[float, float]:
        """The false and true positives at or above it."""
        fp, tp = self.counts[:, np.searchsorted(self.scores, threshold) :].sum(axis=1).tolist()
        return fp, tp


def f_beta(tp: Numbers, fp: Numbers, fn: Numbers, beta: float = 1) -> Numbers:
    return (1 + beta**2) * tp / ((1 + beta**2) * tp + fp + beta**2 * fn)


def at_threshold(tp: Numbers, fp: Numbers, fn: Numbers, tn: Numbers) -> dict[str, Numbers]:
    """Both classes must occur."""
    tpr, tnr = tp / (tp + fn), tn / (tn + fp)
    return {
        "tpr": tpr,
        "tnr": tnr,
        "tpr_x_tnr": tpr * tnr,
        "g_mean": (tpr * tnr) ** 0.5,
        "precision": tp / np.maximum(tp + fp, _TINY),
        "f1": f_beta(tp, fp, fn),
        "accuracy": (tp + tn) / (tp + fp + fn + tn),
    }


def of_ranking(false: Floats, true: Floats) -> dict[str, Numbers]:
    """Both as `ScoreCounts.flagged` gives them, along the first axis."""
    precision, gains = true[1:] / np.maximum(true[1:] + false[1:], _TINY), np.diff(true, axis=0)
    return {
        "average_precision": (gains * precision).sum(axis=0) / true[-1],
        "roc_auc": (np.diff(false, axis=0) * (true[1:] - gains / 2)).sum(axis=0) / true[-1] / false[-1],
    }


def measure(scored: ScoreCounts, fp: float, tp: float) -> BinaryScores:
    """fp, tp: the negatives and the positives that were flagged. Both classes must occur."""
    n_negatives, n_positives = scored.counts.sum(axis=1).tolist()
    fn, tn, n_rows = n_positives - tp, n_negatives - fp, n_positives + n_negatives
    return BinaryScores(
        rows=round(n_rows),
        positives=round(n_positives),
        alerts=round(tp + fp),
        mean_probability=(scored.scores * scored.counts.sum(axis=0)).sum() / n_rows,
        confusion=Confusion(tp=round(tp), fp=round(fp), fn=round(fn), tn=round(tn)),
        **at_threshold(tp, fp, fn, tn) | of_ranking(*scored.flagged()),
    )


def operating_points(scored: ScoreCounts, through: float | None = None, n_points: int = 400) -> OperatingPoints:
    """Spread so as to draw any curve well, with the threshold `through` among them."""
    false, true = (counts[1:] for counts in scored.flagged())
    passed = true / true[-1] + false / false[-1] + np.log1p(false) / np.log1p(false[-1])
    chosen = scored.scores[::-1][np.searchsorted(passed, np.linspace(0, passed[-1], n_points))]
    thresholds = np.unique(np.append(chosen, [] if through is None else through))[::-1]
    n_flagged = scored.scores.size - np.searchsorted(scored.scores, thresholds)
    fp, tp = (counts[n_flagged].tolist() for counts in scored.flagged())
    return OperatingPoints(threshold=thresholds.tolist(), fp=fp, tp=tp)


def reliability(scored: ScoreCounts, n_bins: int = 8) -> tuple[Floats, Floats]:
    """The predicted and the observed share of positives, in bins that expect as many of them."""
    rows = scored.counts.sum(axis=0)
    expected = scored.scores * rows
    bins = ((np.cumsum(expected) - expected / 2) / max(expected.sum(), _TINY) * n_bins).astype(np.int64)
    bins = np.unique(bins, return_inverse=True)[1]
    sizes, predicted, observed = (np.bincount(bins, counts) for counts in (rows, expected, scored.counts[POSITIVE]))
    return predicted / sizes, observed / sizes
