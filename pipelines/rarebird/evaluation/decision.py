"""From probabilities to a predicted class, by the threshold or the class weights that serve a goal best.

`probabilities` and `counts` are (n_rows, n_classes); a row's count is its sampling weight, under its class.
"""

from collections.abc import Callable
from statistics import fmean

import numpy as np

from rarebird.arrays import Bools, Floats, Ints
from rarebird.config.training import DecideSettings
from rarebird.data.classes import NEGATIVE, POSITIVE
from rarebird.evaluation.metrics import BinaryScores, MulticlassScores, ScoreCounts, Scores, f_beta, measure
from rarebird.io import Record
from rarebird.kernels.class_weights import tune_offsets

_AMPLE_POSITIVES = 1000
_SLACK = 1e-9  # So that rounding cannot put 9 of 10 below a floor of 0.9.
_AVERAGED = ("tpr", "tnr", "tpr_x_tnr", "precision", "f1", "average_precision", "roc_auc")


def _steadied(scored: ScoreCounts, costs: Floats) -> tuple[Floats, Floats]:
    """False and true positives as the threshold falls, mixed with those that the probabilities expect.

    Counts alone would hang the threshold on one or two positives; expectations draw on every row.
    They get up to half the weight, and less as positives grow many. costs: what each count is worth.
    """
    sizes = scored.counts.sum(axis=1, keepdims=True)
    expected = np.array([1 - scored.scores, scored.scores]) * scored.counts.sum(axis=0)
    weight = 0.5 * _AMPLE_POSITIVES / (_AMPLE_POSITIVES + sizes[POSITIVE, 0])
    mixed = (1 - weight) * costs + weight * expected * costs.sum(axis=1, keepdims=True) / sizes
    return ScoreCounts(scored.scores, mixed).flagged()


def _last(is_allowed: Bools) -> int:
    return int(np.flatnonzero(is_allowed)[-1])


def _most_precise(false: Floats, true: Floats, floor: float) -> int:
    """The most recall at that precision; if none reaches it, at the best precision that there is."""
    precision = np.append(0, true[1:] / (true[1:] + false[1:]))
    return int(np.argmax(true * (precision >= min(floor, precision.max()) - _SLACK)))


def _n_flagged(scored: ScoreCounts, settings: DecideSettings, costs: Floats) -> int:
    """How many of the distinct scores to flag. A cap or a floor goes by the counts as they are."""
    (false, true), n_rows = scored.flagged(), scored.counts.sum()
    fp, tp = _steadied(scored, costs)
    rules: dict[str, Callable[[float], int]] = {
        "tpr_x_tnr": lambda _: 1 + int(np.argmax((tp * (fp[-1] - fp))[1:])),
        "accuracy": lambda _: int(np.argmax(tp - fp)),
        "cost": lambda _: int(np.argmax(tp - fp)),
        "f_beta": lambda beta: 1 + int(np.argmax(f_beta(tp[1:], fp[1:], tp[-1] - tp[1:], beta))),
        "max_fpr": lambda cap: _last(false <= cap * false[-1] + _SLACK),
        "min_precision": lambda floor: _most_precise(false, true, floor),
        "min_recall": lambda floor: int(np.argmax(true >= floor * true[-1] - _SLACK)),
        "alerts": lambda n: _last(false + true <= n * n_rows / (settings.per_rows or n_rows) + _SLACK),
    }
    return rules["tpr_x_tnr" if settings.goal == "g_mean" else settings.goal](settings.level)


def best_threshold(scored: ScoreCounts, settings: DecideSettings, costs: Floats | None = None) -> float:
    """Try every distinct probability, and cut midway to the next one down.

    costs: as `scored.counts`, what wrong decisions on those rows cost, for the goal of that name.
    """
    n_flagged = _n_flagged(scored, settings, scored.counts if costs is None else costs)
    if not n_flagged:
        highest = scored.scores[-1]
        return float(np.nextafter(highest if settings.goal in ("max_fpr", "alerts") else max(1, highest), np.inf))
    lowest_flagged = scored.scores[-n_flagged]
    highest_passed = scored.scores[-n_flagged - 1] if n_flagged < scored.scores.size else 0.0
    middle = (lowest_flagged + highest_passed) / 2
    return float(middle if middle > highest_passed else lowest_flagged)


def is_met(settings: DecideSettings, scores: Scores) -> bool:
    """A floor on precision is the one goal that may be out of reach."""
    return settings.goal != "min_precision" or scores.precision >= settings.level - _SLACK


def total_cost(probabilities: Floats, costs: Floats, threshold: float) -> float:
    """probabilities, costs: (n_rows, 2)."""
    is_flagged = probabilities[:, POSITIVE] >= threshold
    return float(costs[is_flagged, NEGATIVE].sum() + costs[~is_flagged, POSITIVE].sum())


class Threshold(Record):
    """Of two classes, a row is positive when its probability is at least the threshold."""

    threshold: float

    def predict(self, probabilities: Floats) -> Ints:
        return (probabilities[:, POSITIVE] >= self.threshold).astype(np.int64)

    def measure(self, probabilities: Floats, counts: Floats) -> BinaryScores:
        scored = ScoreCounts.of(probabilities, counts, POSITIVE)
        return measure(scored, *scored.at(self.threshold))


class WeightedChoice(Record):
    """Of more classes, a row goes to the highest probability times weight; of equals, to the first."""

    weights: list[float]

    def predict(self, probabilities: Floats) -> Ints:
        return np.argmax(probabilities * self.weights, axis=1)

    def measure(self, probabilities: Floats, counts: Floats) -> MulticlassScores:
        """The g-mean and the averages are over the classes that occur."""
        present, predicted = np.flatnonzero(counts.any(axis=0)).tolist(), self.predict(probabilities)
        confusion = np.array([np.bincount(predicted, truly, counts.shape[1]) for truly in counts.T], float)
        right, wrong = confusion.diagonal().tolist(), (confusion.sum(axis=0) - confusion.diagonal()).tolist()
        by_class = {y: measure(ScoreCounts.of(probabilities, counts, y), wrong[y], right[y]) for y in present}
        return MulticlassScores(
            rows=round(confusion.sum()),
            g_mean=float(np.prod([scores.tpr ** (1 / len(present)) for scores in by_class.values()])),
            accuracy=confusion.trace() / confusion.sum(),
            classes=[by_class.get(label) for label in range(len(confusion))],
            confusion=confusion.round().astype(np.int64).tolist(),
            **{key: fmean(getattr(scores, key) for scores in by_class.values()) for key in _AVERAGED},
        )


Decision = Threshold | WeightedChoice


def fit_decision(
    probabilities: Floats, counts: Floats, settings: DecideSettings, costs: Floats | None = None
) -> Decision:
    """costs: like `counts`, what a wrong decision on each row costs."""
    if probabilities.shape[1] == 2:
        by_score = None if costs is None else ScoreCounts.of(probabilities, costs, POSITIVE).counts
        return Threshold(threshold=best_threshold(ScoreCounts.of(probabilities, counts, POSITIVE), settings, by_score))
    # Were the probabilities true, equal weights would give the best accuracy, and these the best mean recall.
    by_recall = settings.goal != "accuracy"
    offsets = -np.log(np.maximum(1, counts.sum(axis=0))) * by_recall
    tune_offsets(np.log(np.maximum(probabilities, 1e-100)), counts, offsets, by_recall)
    return WeightedChoice(weights=np.exp(offsets - offsets.max()).tolist())
