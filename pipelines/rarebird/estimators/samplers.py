"""Rebalancing as imbalanced-learn samplers. They take numbers, and choose by themselves how many rows to keep."""

import contextlib
from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa
from imblearn.under_sampling.base import BaseCleaningSampler
from scipy import sparse

from rarebird.arrays import N_CODES
from rarebird.estimators.base import Workbench, read_labels, recipe_of, workbench
from rarebird.methods import registry
from rarebird.methods.samplers.base import Destination
from rarebird.storage.blocks import Blocks

_OWN_PARAMETERS = ("sampling_strategy", "random_state", "n_jobs")


class _Sampler(BaseCleaningSampler):
    """Classes that `sampling_strategy` does not name keep all their rows."""

    _METHOD: ClassVar[str]
    _parameter_constraints: ClassVar[dict[str, Any]] = {**BaseCleaningSampler._parameter_constraints}

    @contextlib.contextmanager
    def _rebalanced(self, X: Any, y: np.ndarray) -> Iterator[tuple[Workbench, Blocks, np.ndarray]]:
        """Yields the rows as they were, the blocks that the method leaves, and the classes."""
        own = {key: value for key, value in self.get_params().items() if key not in _OWN_PARAMETERS}
        recipe = recipe_of(self, {f"rebalance.{self._METHOD}.{key}": value for key, value in own.items()})
        dense = np.asarray(X.toarray() if sparse.issparse(X) else X, np.float64)
        table = pa.table(list(dense.T.copy()), [f"x{i}" for i in range(dense.shape[1])])
        classes, labels = read_labels(y, table)
        with workbench(table, labels, recipe, self.n_jobs) as bench:
            method = registry.load(registry.SAMPLERS, self._METHOD)
            yield (
                bench,
                method(bench.data, Destination(bench.scratch), recipe.rebalance, bench.engine, recipe.seed).blocks,
                classes,
            )


class EvolutionaryUnderSampler(_Sampler):
    """EUS: CHC chooses the common rows with which 1-NN does best. Parameters are those of `rebalance.eus`."""

    _METHOD = "eus"

    def __init__(
        self,
        *,
        sampling_strategy: Any = "auto",
        scheme: str = "broadcast",
        population: int = 50,
        evaluations: int = 10_000,
        windowing: bool = True,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(sampling_strategy=sampling_strategy)
        self.scheme, self.population, self.evaluations, self.windowing = scheme, population, evaluations, windowing
        self.random_state, self.n_jobs = random_state, n_jobs

    def _fit_resample(self, X: Any, y: np.ndarray) -> tuple[Any, np.ndarray]:
        with self._rebalanced(X, y) as (bench, blocks, classes):
            kept = [
                rows[blocks.weights_in(range(rows.size), label) > 0]
                if classes[label] in self.sampling_strategy_
                else rows
                for label, rows in enumerate(bench.by_class)
            ]
        self.sample_indices_ = np.sort(np.concatenate(kept))
        return X[self.sample_indices_], y[self.sample_indices_]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.sampler_tags.sample_indices = True
        return tags


def _values_of_codes(bench: Workbench) -> np.ndarray:
    """(n_features, 256): the mean of each bin's values."""
    both = zip(bench.sample.table.columns, bench.sample.codes.T, strict=True)
    return np.array(
        [
            np.bincount(codes, column.to_numpy(), N_CODES) / np.maximum(1, np.bincount(codes, minlength=N_CODES))
            for column, codes in both
        ]
    )


class PrototypeReducer(_Sampler):
    """MRPR: a few prototypes take the place of the rows. Parameters are those of `rebalance.prototypes`."""

    _METHOD = "prototypes"

    def __init__(
        self,
        *,
        sampling_strategy: Any = "all",
        generator: str = "lvq3",
        reducer: str = "join",
        balanced: bool = True,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(sampling_strategy=sampling_strategy)
        self.generator, self.reducer, self.balanced = generator, reducer, balanced
        self.random_state, self.n_jobs = random_state, n_jobs

    def _fit_resample(self, X: Any, y: np.ndarray) -> tuple[Any, np.ndarray]:
        with self._rebalanced(X, y) as (bench, blocks, classes):
            values, features = _values_of_codes(bench), np.arange(X.shape[1])
            made = [
                values[features, blocks.codes_in(range(n_rows), label)] for label, n_rows in enumerate(blocks.totals)
            ]
        made = [(own if X.dtype.kind == "f" else own.round()).astype(X.dtype) for own in made]
        parts = [
            own if name in self.sampling_strategy_ else X[y == name] for name, own in zip(classes, made, strict=True)
        ]
        stacked = sparse.vstack(list(map(type(X), parts)), X.format) if sparse.issparse(X) else np.vstack(parts)
        return stacked, np.repeat(classes, [own.shape[0] for own in parts])
