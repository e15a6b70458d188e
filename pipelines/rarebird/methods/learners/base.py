"""What every learner is given, and what it must provide."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, fields
from typing import Any, Self

from numpy.typing import NDArray

from rarebird.arrays import Bools, Codes, Floats, Ints
from rarebird.engine import Engine
from rarebird.methods.settings import TrainSettings
from rarebird.storage.blocks import Blocks


@dataclass(frozen=True)
class TrainingSet:
    blocks: Blocks
    n_codes: Ints  # Per feature.
    is_nominal: Bools
    class_weights: Ints  # Each class's total weight after rebalancing.


@dataclass(frozen=True)
class Learner(ABC):
    """A fitted model. Its fields are arrays, which is all that is saved of it."""

    @classmethod
    @abstractmethod
    def fit(cls, data: TrainingSet, settings: TrainSettings, engine: Engine, seed: int) -> Self:
        """The result must not depend on the engine or its size."""

    @abstractmethod
    def score(self, codes: Codes) -> Floats:
        """Finite log-odds of the positive class, not yet calibrated. codes: (n_rows, n_features)."""

    def arrays(self) -> dict[str, NDArray[Any]]:
        return {field.name: getattr(self, field.name) for field in fields(self)}
