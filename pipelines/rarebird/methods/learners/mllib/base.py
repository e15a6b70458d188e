"""Rows as vectors of numbers, which is how MLlib takes them."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np

from rarebird.arrays import MISSING, N_CODES, Codes, Floats, Ints
from rarebird.engine import Engine, LibraryJob
from rarebird.engine.base import Fitted, LibraryRows
from rarebird.methods.learners.base import Learner
from rarebird.methods.learners.code_counts import count_training_codes
from rarebird.methods.seeds import derive_seed
from rarebird.methods.training_set import Parts, TrainingSet

_MOST_CATEGORIES = 50
_BATCH_ROWS = 8192


@dataclass(frozen=True)
class Vectors:
    """A number is standardised. A category, or a missing value, sets a column of its own to 1."""

    columns: Ints  # (n_features, 256): the column that each code sets...
    cells: Floats  # ...and to what.

    @classmethod
    def of(cls, data: TrainingSet, engine: Engine) -> Self:
        counts = count_training_codes(data.blocks, engine)[0].sum(axis=1)
        columns, cells, width = np.zeros((len(counts), N_CODES), np.int64), np.zeros((len(counts), N_CODES)), 0
        for feature, own in enumerate(counts):
            columns[feature], flagged = width, np.flatnonzero(own[: MISSING + 1])
            if data.is_nominal[feature]:
                flagged = np.argsort(-own, kind="stable")[: min(_MOST_CATEGORIES, np.count_nonzero(own))]
            else:
                positions, weights = data.positions[feature, 1:].astype(np.float64), own[1:] + 1e-12
                gaps = positions - np.average(positions, weights=weights)
                deviation = np.sqrt(np.average(gaps**2, weights=weights))
                cells[feature, 1:], width = (
                    gaps / deviation * (np.count_nonzero(own[1:]) > 1) if deviation else 0,
                    width + 1,
                )
            columns[feature, flagged], cells[feature, flagged] = width + np.arange(flagged.size), 1
            width += flagged.size
        return cls(columns, cells)

    @property
    def width(self) -> int:
        return int(self.columns.max()) + 1

    def __call__(self, codes: Codes) -> Floats:
        vectors, entries = np.zeros((len(codes), self.width)), np.arange(codes.shape[1]) * N_CODES + codes
        np.put_along_axis(vectors, self.columns.take(entries), self.cells.take(entries), axis=1)
        return vectors


# Changes a part's rows before MLlib sees them. It is told the part's number.
Preparation = Callable[[LibraryRows, int], LibraryRows]


def _read(parts: Parts, vectors: Vectors, prepare: Preparation | None, number: int) -> LibraryRows:
    codes, labels, weights = parts.read(number)
    return prepare((vectors(codes), labels, weights), number) if prepare else (vectors(codes), labels, weights)


def fit_mllib(
    estimator: str,
    settings: dict[str, Any],
    parts: Parts,
    vectors: Vectors,
    engine: Engine,
    prepare: Preparation | None = None,
) -> Fitted:
    return engine.fit_library(LibraryJob(estimator, settings, partial(_read, parts, vectors, prepare), parts.n_parts))


def java_seed(seed: int, *purpose: str | int) -> int:
    return int(derive_seed(seed, *purpose)) % 2**31


@dataclass(frozen=True)
class VectorLearner(Learner):
    columns: Ints
    cells: Floats

    @abstractmethod
    def score_vectors(self, vectors: Floats) -> Floats: ...

    def score(self, codes: Codes) -> Floats:
        vectors = Vectors(self.columns, self.cells)
        return np.vstack(
            [self.score_vectors(vectors(some)) for some in np.array_split(codes, 1 + len(codes) // _BATCH_ROWS)]
        )
