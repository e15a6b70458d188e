"""From a learner's scores to probabilities and a predicted class, as tuned on the validation rows."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import numpy as np

from rarebird.arrays import Floats, Ints
from rarebird.kernels.class_weights import tune_offsets
from rarebird.methods.calibration import Calibration
from rarebird.methods.classes import POSITIVE
from rarebird.methods.metrics import ScoreCounts, Scores, best_threshold, measure
from rarebird.methods.scored_rows import ScoredRows
from rarebird.methods.settings import Goal

_AVERAGED = ("tpr", "tnr", "tpr_x_tnr", "precision", "f1", "average_precision", "roc_auc")


@dataclass(frozen=True)
class Decision(ABC):
    calibration: Calibration

    @abstractmethod
    def predict(self, probabilities: Floats) -> Ints:
        """probabilities: (n_rows, n_classes). Returns class codes."""

    @abstractmethod
    def measure(self, scored: ScoredRows) -> Scores: ...

    def _measure_classes(self, scored: ScoredRows, labels: Sequence[int]) -> tuple[list[Scores], Floats]:
        """Each of these classes against the rest, and the rows by true and predicted class."""
        probabilities = self.calibration(scored.scores)
        predicted = self.predict(probabilities)
        confusion = np.array([np.bincount(predicted, own, scored.counts.shape[1]) for own in scored.counts.T], float)
        right, wrong = confusion.diagonal().tolist(), (confusion.sum(axis=0) - confusion.diagonal()).tolist()
        by_class = [
            measure(ScoreCounts.of(probabilities, scored.counts, label), wrong[label], right[label]) for label in labels
        ]
        return by_class, confusion


@dataclass(frozen=True)
class Threshold(Decision):
    """Of two classes, a row is positive when its probability is at least the threshold."""

    threshold: float

    def predict(self, probabilities: Floats) -> Ints:
        return (probabilities[:, POSITIVE] >= self.threshold).astype(np.int64)

    def measure(self, scored: ScoredRows) -> Scores:
        return self._measure_classes(scored, [POSITIVE])[0][0]


@dataclass(frozen=True)
class WeightedChoice(Decision):
    """Of more classes, a row goes to the highest probability times weight; of equals, to the first."""

    weights: Sequence[float]

    def predict(self, probabilities: Floats) -> Ints:
        return np.argmax(probabilities * self.weights, axis=1)

    def measure(self, scored: ScoredRows) -> Scores:
        """The g-mean and the averages are over the classes that occur."""
        present = np.flatnonzero(scored.counts.any(axis=0)).tolist()
        by_class, confusion = self._measure_classes(scored, present)
        return {
            "rows": round(confusion.sum()),
            **{key: fmean(own[key] for own in by_class) for key in _AVERAGED},
            "g_mean": float(np.prod([own["tpr"] ** (1 / len(present)) for own in by_class])),
            "accuracy": float(confusion.trace() / confusion.sum()),
            "classes": list(map(dict(zip(present, by_class, strict=True)).get, range(len(confusion)))),
            "confusion": confusion.round().astype(np.int64).tolist(),
        }


def fit_decision(scored: ScoredRows, goal: Goal) -> Decision:
    calibration = Calibration.fit(scored)
    probabilities = calibration(scored.scores)
    if probabilities.shape[1] == 2:
        return Threshold(calibration, best_threshold(ScoreCounts.of(probabilities, scored.counts, POSITIVE), goal))
    # Were the probabilities true, equal weights would give the best accuracy, and these the best mean recall.
    by_recall = goal != "accuracy"
    offsets = -np.log(np.maximum(1, scored.counts.sum(axis=0))) * by_recall
    tune_offsets(np.log(np.maximum(probabilities, 1e-100)), scored.counts, offsets, by_recall)
    return WeightedChoice(calibration, np.exp(offsets - offsets.max()).tolist())


def decision_from_json(saved: dict[str, Any]) -> Decision:
    calibration = Calibration(**saved["calibration"])
    return (
        Threshold(calibration, saved["threshold"])
        if "threshold" in saved
        else WeightedChoice(calibration, saved["weights"])
    )
