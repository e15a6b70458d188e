"""From probabilities to a predicted class, as tuned on held-out rows.

`probabilities` and `counts` are (n_rows, n_classes); a row's count is its sampling weight, under its class.
"""

from statistics import fmean

import numpy as np

from rarebird.arrays import Floats, Ints
from rarebird.config.training import DecideSettings
from rarebird.data.classes import POSITIVE
from rarebird.evaluation.goals import best_threshold
from rarebird.evaluation.metrics import BinaryScores, MulticlassScores, ScoreCounts, measure
from rarebird.io.records import Record
from rarebird.kernels.class_weights import tune_offsets

_AVERAGED = ("tpr", "tnr", "tpr_x_tnr", "precision", "f1", "average_precision", "roc_auc")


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
