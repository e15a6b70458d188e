"""How far scores may lie from those of fresh rows, when positives are few and rows come in clusters.

Two intervals are joined. One takes the counts for random, and allows for a positive that was not drawn. The other
leaves out one cluster at a time, and so sees how groups or periods differ. A test's few periods may happen to be
calm, so the validation rows lend theirs.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import betainc, expit, logit, stdtrit

from rarebird.arrays import Floats, Ints
from rarebird.data.classes import NEGATIVE, POSITIVE
from rarebird.evaluation.metrics import Numbers, ScoreCounts, at_threshold, of_ranking, operating_points
from rarebird.seeds import generator

_N_DRAWS = 1000
_TAIL = 0.025
Interval = list[float]


@dataclass(frozen=True)
class Clusters:
    """Rows in different clusters are taken to be independent."""

    numbers: Ints  # By row, from 0.
    units: Ints  # By row: rows of one unit, such as a group or a copy, count as one heavier row.


def margin(without_each: Floats) -> float:
    """Half the width of a 95 % interval, by the jackknife. without_each: a figure with each cluster left out."""
    n = without_each.size
    if n < 2 or not np.isfinite(without_each).all():
        return np.inf
    return float(stdtrit(n - 1, 1 - _TAIL) * np.sqrt((n - 1) * without_each.var()))


def _figures(counts: Floats, n_flagged: int) -> dict[str, Numbers]:
    """counts: (2, n_steps, ...), from the highest scores down, of which so many steps are flagged."""
    (fp, tp), (tn, fn) = counts[:, :n_flagged].sum(axis=1), counts[:, n_flagged:].sum(axis=1)
    above = np.cumsum(np.concatenate([np.zeros_like(counts[:, :1]), counts], axis=1), axis=1)
    with np.errstate(invalid="ignore", divide="ignore"):  # With a cluster left out, a class may be gone.
        return at_threshold(tp, fp, fn, tn) | of_ranking(*above)


@dataclass(frozen=True)
class Uncertainty:
    """One class against the rest, by steps of falling score and by cluster."""

    by_cluster: Floats  # (2, n_steps, n_clusters)
    n_flagged: int  # Of the steps.
    unit_sizes: Floats  # (2,): how many counts one independent row is worth, by Kish's formula.
    found: dict[str, float]
    held_out: Self | None = None  # By time: these rows and the validation rows, in periods.

    @classmethod
    def of(cls, probabilities: Floats, counts: Floats, label: int, threshold: float, clusters: Clusters) -> Self:
        """probabilities, counts: (n, n_classes)."""
        scored = ScoreCounts.of(probabilities, counts, label)
        floors = np.array(operating_points(scored, threshold).threshold)
        steps, n_clusters = np.searchsorted(-floors, -probabilities[:, label]), int(clusters.numbers.max()) + 1
        sides = (counts.sum(axis=1) - counts[:, label], counts[:, label])
        cells = steps * n_clusters + clusters.numbers
        by_cluster = np.array([np.bincount(cells, side, floors.size * n_clusters) for side in sides], np.float64)
        unit_sizes = np.array([np.square(np.bincount(clusters.units, side)).sum() / side.sum() for side in sides])
        exact = _figures(scored.counts[:, ::-1], int(np.count_nonzero(scored.scores >= threshold)))
        found = {key: float(value) for key, value in exact.items()}
        return cls(by_cluster.reshape(2, -1, n_clusters), int(np.count_nonzero(floors >= threshold)), unit_sizes, found)

    @cached_property
    def counts(self) -> Floats:
        return self.by_cluster.sum(axis=2)

    @cached_property
    def without_each(self) -> dict[str, Floats]:
        return _figures(np.maximum(0, self.counts[:, :, None] - self.by_cluster), self.n_flagged)

    def _drawn(self, side_on_top: int) -> dict[str, Floats]:
        """With half a row more of that class ranked first, and of the other last, as in Jeffreys's interval."""
        # Gamma draws add up, so a stretch of negatives on one side of the threshold needs only one.
        is_cut = np.convolve(self.counts[POSITIVE] > 0, [1, 1])[:-1] > 0
        starts = np.flatnonzero(is_cut | np.isin(np.arange(is_cut.size), [0, self.n_flagged]))
        shapes = np.pad(np.add.reduceat(self.counts, starts, axis=1) / self.unit_sizes[:, None], ((0, 0), (1, 1)))
        shapes[side_on_top, 0] = shapes[1 - side_on_top, -1] = 0.5
        draws = generator(0, "intervals").gamma(shapes[:, :, None], size=(*shapes.shape, _N_DRAWS))
        return _figures(draws * self.unit_sizes[:, None, None], int(np.count_nonzero(starts < self.n_flagged)) + 1)

    def _log_odds_margin(self, key: str) -> float:
        """How far the clusters say that a figure may be off. In log-odds, an interval near 0 or 1 leans away."""
        # The verdict rests on ROC AUC, and must come from the reported rows alone.
        clustered = self.held_out if self.held_out and key != "roc_auc" else self
        if not 0 < (found := clustered.found[key]) < 1:
            return 0.0
        half = margin(clustered.without_each[key]) / (found * (1 - found))
        if clustered is self:
            return half
        # The variance of these rows, which are fewer, plus that of a coming stretch as long as all the held-out ones.
        return half * float(np.sqrt(clustered.counts.sum() / self.counts.sum() + 1))

    @cached_property
    def intervals(self) -> dict[str, Interval]:
        worse, better, intervals = self._drawn(NEGATIVE), self._drawn(POSITIVE), {}
        for key, found in self.found.items():
            ends = [found, np.quantile(worse[key], _TAIL), np.quantile(better[key], 1 - _TAIL)]
            if 0 < found < 1:
                half = self._log_odds_margin(key)
                ends += [expit(logit(found) - half), expit(logit(found) + half)]
            intervals[key] = [float(min(ends)), float(max(ends))]
        return intervals

    def chance_of_at_least(self, key: str, floor: float) -> float:
        """That fresh rows have such a precision, tpr or tnr. Clusters that differ make the counts worth less."""
        (fp, tp), (tn, fn) = self.counts[:, : self.n_flagged].sum(axis=1), self.counts[:, self.n_flagged :].sum(axis=1)
        right, wrong = {"precision": (tp, fp), "tpr": (tp, fn), "tnr": (tn, fp)}[key]
        unit = self.unit_sizes[NEGATIVE if key == "tnr" else POSITIVE]
        if right and wrong:
            unit = max(unit, (self._log_odds_margin(key) / 1.96) ** 2 * right * wrong / (right + wrong))
        return float(1 - betainc(right / unit + 0.5, wrong / unit + 0.5, floor))
