"""Rebalancing as imbalanced-learn samplers. They take numbers, and choose by themselves how many rows to keep."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa
from imblearn.under_sampling.base import BaseCleaningSampler
from scipy import sparse

from rarebird.arrays import N_CODES
from rarebird.config.methods import SAMPLERS
from rarebird.data.blocks import Blocks
from rarebird.estimators.base import Seeded, read_labels
from rarebird.estimators.dataset import InMemoryDataset
from rarebird.features.sample import Sample
from rarebird.resampling.base import Destination


class _Sampler(Seeded, BaseCleaningSampler):
    """Classes that `sampling_strategy` does not name keep all their rows."""

    _METHOD: ClassVar[str]
    _parameter_constraints: ClassVar[dict[str, Any]] = {**BaseCleaningSampler._parameter_constraints}

    @contextlib.contextmanager
    def _rebalanced(self, X: Any, y: np.ndarray) -> Iterator[tuple[InMemoryDataset, Blocks, np.ndarray]]:
        """Yields the rows as they were, the blocks that the method leaves, and the classes."""
        recipe = self._recipe_with(f"rebalance.{self._METHOD}")
        dense = np.asarray(X.toarray() if sparse.issparse(X) else X, np.float64)
        table = pa.table(list(dense.T.copy()), [f"x{i}" for i in range(dense.shape[1])])
        classes, labels = read_labels(y, table)
        dataset, resample = InMemoryDataset(table, labels, recipe.seed), SAMPLERS.load(self._METHOD).resample
        with dataset.stored(recipe.encode.block_rows, self._n_cores()) as (data, engine):
            result = resample(data, Destination(data.blocks.folder), recipe.rebalance, engine, recipe.seed)
            yield dataset, result.blocks, classes


@dataclass(eq=False, repr=False, kw_only=True)
class EvolutionaryUnderSampler(_Sampler):
    """EUS: CHC chooses the common rows with which 1-NN does best. Parameters are those of `rebalance.eus`."""

    _METHOD = "eus"
    sampling_strategy: Any = "auto"
    scheme: str = "broadcast"
    population: int = 50
    evaluations: int = 10_000
    windowing: bool = True

    def _fit_resample(self, X: Any, y: np.ndarray) -> tuple[Any, np.ndarray]:
        with self._rebalanced(X, y) as (dataset, blocks, classes):
            kept = list(dataset.by_class)
            for label in np.flatnonzero([name in self.sampling_strategy_ for name in classes]).tolist():
                kept[label] = kept[label][blocks.weights_in(range(kept[label].size), label) > 0]
        self.sample_indices_ = np.sort(np.concatenate(kept))
        return X[self.sample_indices_], y[self.sample_indices_]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.sampler_tags.sample_indices = True
        return tags


def _values_of_codes(sample: Sample) -> np.ndarray:
    """(n_features, 256): the mean of each bin's values."""
    both = zip(sample.read_features().columns, sample.codes.T, strict=True)
    sums = [np.bincount(codes, column.to_numpy(), N_CODES) for column, codes in both]
    return np.array(sums) / np.maximum(1, sample.code_counts.sum(axis=1))


@dataclass(eq=False, repr=False, kw_only=True)
class PrototypeReducer(_Sampler):
    """MRPR: a few prototypes take the place of the rows. Parameters are those of `rebalance.prototypes`."""

    _METHOD = "prototypes"
    sampling_strategy: Any = "all"
    generator: str = "lvq3"
    reducer: str = "join"
    balanced: bool = True

    def _fit_resample(self, X: Any, y: np.ndarray) -> tuple[Any, np.ndarray]:
        with self._rebalanced(X, y) as (dataset, blocks, classes):
            values, features = _values_of_codes(dataset.sample), np.arange(X.shape[1])
            by_class = [blocks.codes_in(range(n_rows), label) for label, n_rows in enumerate(blocks.totals)]
            made = [values[features, codes] for codes in by_class]
        made = [(rows if X.dtype.kind == "f" else rows.round()).astype(X.dtype) for rows in made]
        reduced = dict(zip(classes, made, strict=True))
        by_class = [reduced[name] if name in self.sampling_strategy_ else X[y == name] for name in classes]
        stacked = sparse.vstack(list(map(type(X), by_class)), X.format) if sparse.issparse(X) else np.vstack(by_class)
        return stacked, np.repeat(classes, [rows.shape[0] for rows in by_class])
