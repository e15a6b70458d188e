"""What every learner must provide."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, fields
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from rarebird.arrays import Codes, Floats, Ints
from rarebird.config.methods import LEARNERS
from rarebird.config.section import Section
from rarebird.data.training_set import TrainingSet
from rarebird.engine import Engine
from rarebird.io import Location, load_once
from rarebird.io.onnx_graph import Graph


@dataclass(frozen=True)
class Learner(ABC):
    """A fitted model. Its fields are arrays, which is all that is saved of it."""

    Settings: ClassVar[type[Section]] = Section  # A recipe gives them as `train.NAME`.

    @classmethod
    @abstractmethod
    def fit(cls, data: TrainingSet, settings: Any, engine: Engine, seed: int) -> Self:
        """The result must not depend on the engine or its size, unless a library fits it across Spark."""

    @abstractmethod
    def score(self, codes: Codes) -> Floats:
        """(n_rows, n_classes) finite log-probabilities, each row's up to a constant, not yet calibrated."""

    @classmethod
    def needs_spark(cls, settings: Any) -> bool:
        """Whether `fit` calls `Engine.fit_library`."""
        return False

    def to_onnx(self, g: Graph, codes: str) -> str | None:
        """`score` as a graph, from int64 codes to doubles. None if it cannot be one."""
        return None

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

    def save(self, folder: Location) -> None:
        for name, array in self.arrays().items():
            (folder / f"{name}.npy").write_array(array)

    @classmethod
    def load(cls, folder: Location) -> Self:
        return cls(*((folder / f"{field.name}.npy").read_array() for field in fields(cls)))


@dataclass(frozen=True)
class StoredLearner:
    """Tasks are given this in place of the arrays, and load those once for each process."""

    name: str
    folder: Location

    def load(self) -> Learner:
        return load_once(LEARNERS.load(self.name).load, self.folder)
