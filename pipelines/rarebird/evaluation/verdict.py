"""Whether a model is shown to beat chance and the baseline, on the same rows."""

from typing import Literal

import numpy as np

from rarebird.arrays import Floats
from rarebird.data.classes import POSITIVE
from rarebird.evaluation.intervals import Clusters, Interval, Uncertainty, margin
from rarebird.io import Omittable, Record

Outcome = Literal["no better than chance", "no better than the baseline", "better"]


class Verdict(Record):
    """With the 95 % intervals that it rests on. Of more than two classes, they are of means over the classes."""

    outcome: Outcome
    over_chance: Interval  # ROC AUC, less 0.5.
    over_baseline: Omittable[Interval] = None  # Average precision, less the baseline's.

    @property
    def beats_chance(self) -> bool:
        return self.outcome != "no better than chance"


def _by_class(probabilities: Floats, counts: Floats, clusters: Clusters) -> list[Uncertainty]:
    """A class that lies within one cluster has no interval, so it counts only if all do."""
    labels = [POSITIVE] if counts.shape[1] == 2 else np.flatnonzero(counts.any(axis=0)).tolist()
    spread = [label for label in labels if np.unique(clusters.numbers[counts[:, label] > 0]).size > 1]
    return [Uncertainty.of(probabilities, counts, label, 0.5, clusters) for label in spread or labels]


def _mean(classes: list[Uncertainty], key: str) -> Floats:
    """On all rows, and then with each cluster left out."""
    return np.mean([[each.found[key], *each.without_each[key]] for each in classes], axis=0)


def _interval(gains: Floats, least_margin: float = 0) -> Interval:
    half = max(margin(gains[1:]), least_margin)
    return np.clip([gains[0] - half, gains[0] + half], -1, 1).tolist()


def judge(
    probabilities: Floats, baseline: Floats | None, counts: Floats, clusters: Clusters, shown: Interval | None = None
) -> Verdict:
    """probabilities, baseline, counts: (n_rows, n_classes). shown: the interval of ROC AUC that is reported."""
    ours = _by_class(probabilities, counts, clusters)
    # With few positives the clusters can agree by luck, so the margin is at least that of a random ranking.
    of_random = np.mean([np.sqrt((each.unit_sizes / each.counts.sum(axis=1)).sum() / 12) for each in ours])
    over_chance, over_baseline = _interval(_mean(ours, "roc_auc") - 0.5, 1.96 * float(of_random)), None
    if len(ours) == 1:  # Or the verdict could contradict the interval that is shown beside it.
        low, high = shown or ours[0].intervals["roc_auc"]
        over_chance = [min(over_chance[0], low - 0.5), max(over_chance[1], high - 0.5)]
    if baseline is not None:
        theirs = _by_class(baseline, counts, clusters)
        over_baseline = _interval(_mean(ours, "average_precision") - _mean(theirs, "average_precision"))
    outcome: Outcome = "better"
    if over_chance[0] <= 0:
        outcome = "no better than chance"
    elif over_baseline and over_baseline[0] <= 0:
        outcome = "no better than the baseline"
    return Verdict(outcome=outcome, over_chance=over_chance, over_baseline=over_baseline)
