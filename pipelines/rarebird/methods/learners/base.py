"""What every learner must provide."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from rarebird.arrays import Codes, Floats, Ints
from rarebird.engine import Engine
from rarebird.methods.settings import TrainSettings
from rarebird.methods.training_set import TrainingSet


@dataclass(frozen=True)
class Learner(ABC):
    """A fitted model. Its fields are arrays, which is all that is saved of it."""

    @classmethod
    @abstractmethod
    def fit(cls, data: TrainingSet, settings: TrainSettings, engine: Engine, seed: int) -> Self:
        """The result must not depend on the engine or its size, unless a library fits it across Spark."""

    @abstractmethod
    def score(self, codes: Codes) -> Floats:
        """(n_rows, n_classes) finite log-probabilities, each row's up to a constant, not yet calibrated."""

    def scores_without_each(self, codes: Codes, typical: Codes, columns: Ints) -> Floats:
        """(n_rows, n_columns, n_classes): the scores with each column in turn set to its `typical` codes.

        columns: per feature, the number of the column that it comes from.
        """
        changed = (np.where(columns == column, typical, codes) for column in range(columns.max() + 1))
        return np.stack(list(map(self.score, changed)), axis=1)

    def notes(self) -> list[str]:
        """What the user should know about how it was fitted."""
        return []

    def arrays(self) -> dict[str, NDArray[Any]]:
        return {field.name: getattr(self, field.name) for field in fields(self)}
