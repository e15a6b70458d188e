"""From probabilities to a predicted class, as tuned on held-out rows.

`probabilities` and `counts` are (n_rows, n_classes); a row's count is its sampling weight, under its class.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import numpy as np

from rarebird.arrays import Floats, Ints
from rarebird.kernels.class_weights import tune_offsets
from rarebird.methods.classes import POSITIVE
from rarebird.methods.goals import best_threshold
from rarebird.methods.metrics import ScoreCounts, Scores, measure
from rarebird.methods.settings import DecideSettings

_AVERAGED = ("tpr", "tnr", "tpr_x_tnr", "precision", "f1", "average_precision", "roc_auc")


class Decision(ABC):
    @abstractmethod
    def predict(self, probabilities: Floats) -> Ints:
        """Returns class codes."""

    @abstractmethod
    def measure(self, probabilities: Floats, counts: Floats) -> Scores: ...


@dataclass(frozen=True)
class Threshold(Decision):
    """Of two classes, a row is positive when its probability is at least the threshold."""

    threshold: float

    def predict(self, probabilities: Floats) -> Ints:
        return (probabilities[:, POSITIVE] >= self.threshold).astype(np.int64)

    def measure(self, probabilities: Floats, counts: Floats) -> Scores:
        scored = ScoreCounts.of(probabilities, counts, POSITIVE)
        return measure(scored, *scored.at(self.threshold))


@dataclass(frozen=True)
class WeightedChoice(Decision):
    """Of more classes, a row goes to the highest probability times weight; of equals, to the first."""

    weights: Sequence[float]

    def predict(self, probabilities: Floats) -> Ints:
        return np.argmax(probabilities * self.weights, axis=1)

    def measure(self, probabilities: Floats, counts: Floats) -> Scores:
        """The g-mean and the averages are over the classes that occur."""
        present, predicted = np.flatnonzero(counts.any(axis=0)).tolist(), self.predict(probabilities)
        confusion = np.array([np.bincount(predicted, own, counts.shape[1]) for own in counts.T], float)
        right, wrong = confusion.diagonal().tolist(), (confusion.sum(axis=0) - confusion.diagonal()).tolist()
        by_class = [measure(ScoreCounts.of(probabilities, counts, y), wrong[y], right[y]) for y in present]
        return {
            "rows": round(confusion.sum()),
            **{key: fmean(own[key] for own in by_class) for key in _AVERAGED},
            "g_mean": float(np.prod([own["tpr"] ** (1 / len(present)) for own in by_class])),
            "accuracy": float(confusion.trace() / confusion.sum()),
            "classes": list(map(dict(zip(present, by_class, strict=True)).get, range(len(confusion)))),
            "confusion": confusion.round().astype(np.int64).tolist(),
        }


def fit_decision(
    probabilities: Floats, counts: Floats, settings: DecideSettings, stakes: Floats | None = None
) -> Decision:
    """stakes: like `counts`, what a wrong decision on each row costs."""
    if probabilities.shape[1] == 2:
        by_score = None if stakes is None else ScoreCounts.of(probabilities, stakes, POSITIVE).counts
        return Threshold(best_threshold(ScoreCounts.of(probabilities, counts, POSITIVE), settings, by_score))
    # Were the probabilities true, equal weights would give the best accuracy, and these the best mean recall.
    by_recall = settings.goal != "accuracy"
    offsets = -np.log(np.maximum(1, counts.sum(axis=0))) * by_recall
    tune_offsets(np.log(np.maximum(probabilities, 1e-100)), counts, offsets, by_recall)
    return WeightedChoice(np.exp(offsets - offsets.max()).tolist())


def decision_from_json(saved: dict[str, Any]) -> Decision:
    return Threshold(**saved) if "threshold" in saved else WeightedChoice(**saved)
