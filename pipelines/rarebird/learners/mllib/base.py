"""Rows as vectors of numbers, which is how MLlib takes them."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from rarebird.arrays import MISSING, N_CODES, Codes, Floats, Ints
from rarebird.config.section import Section
from rarebird.data.blocks import count_training_codes
from rarebird.data.training_set import TrainingSet
from rarebird.engine import Engine, LibraryRows, Readers
from rarebird.learners.base import Learner

_MOST_CATEGORIES = 50
_BATCH_ROWS = 8192
Preparation = Callable[[LibraryRows, int], LibraryRows]  # Changes a task's rows, given its number, for MLlib.


@dataclass(frozen=True)
class Vectors:
    """A number is standardised. A category, or a missing value, sets a column of its own to 1."""

    columns: Ints  # (n_features, 256): the column that each code sets...
    cells: Floats  # ...and to what.

    @classmethod
    def of(cls, data: TrainingSet, engine: Engine) -> Self:
        counts = count_training_codes(data.blocks, engine)[0].sum(axis=1)
        columns, cells, width = np.zeros((len(counts), N_CODES), np.int64), np.zeros((len(counts), N_CODES)), 0
        for feature, feature_counts in enumerate(counts):
            columns[feature], flagged = width, np.flatnonzero(feature_counts[: MISSING + 1])
            if data.is_nominal[feature]:
                n_flagged = min(_MOST_CATEGORIES, np.count_nonzero(feature_counts))
                flagged = np.argsort(-feature_counts, kind="stable")[:n_flagged]
            else:
                positions, weights = data.positions[feature, 1:].astype(np.float64), feature_counts[1:] + 1e-12
                gaps = positions - np.average(positions, weights=weights)
                deviation = np.sqrt(np.average(gaps**2, weights=weights))
                if deviation and np.count_nonzero(feature_counts[1:]) > 1:
                    cells[feature, 1:] = gaps / deviation
                width += 1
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

    def readers(self, readers: Readers, prepare: Preparation | None = None) -> Readers:
        """From readers of codes to readers of vectors."""
        return [partial(self._read, read, prepare, number) for number, read in enumerate(readers)]

    def _read(self, read: Callable[[], LibraryRows], prepare: Preparation | None, number: int) -> LibraryRows:
        codes, labels, weights = read()
        return prepare((self(codes), labels, weights), number) if prepare else (self(codes), labels, weights)


@dataclass(frozen=True)
class VectorLearner(Learner):
    """A learner that MLlib fits on `Vectors`, whose fields it keeps."""

    columns: Ints
    cells: Floats

    @classmethod
    def needs_spark(cls, settings: Section) -> bool:
        return True

    @abstractmethod
    def score_vectors(self, vectors: Floats) -> Floats: ...

    def score(self, codes: Codes) -> Floats:
        vectors = Vectors(self.columns, self.cells)
        batches = np.array_split(codes, 1 + len(codes) // _BATCH_ROWS)
        return np.vstack([self.score_vectors(vectors(some)) for some in batches])
