"""From a table's columns to the codes that learners read."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from rarebird.arrays import Bools, Codes, Floats, Ints
from rarebird.features.binning import Bins, Categories
from rarebird.features.dates import DateParts
from rarebird.features.transformer import DerivedFeatures, with_derived
from rarebird.io.parsing.cells import Cells
from rarebird.kernels.binning import bin_rows, transposed


@dataclass(frozen=True)
class Encoding:
    """The features in order, each with its bins or categories, and the transformers that some come from."""

    features: list[Bins | Categories]
    derived: list[DerivedFeatures]

    @classmethod
    def fit(cls, sample: pa.Table, labels: Codes, derived: Sequence[DerivedFeatures] = ()) -> Self:
        """The sample holds a numeric feature as floats and a nominal one as text."""
        sizes = np.bincount(labels)
        weights, rare_rows = 1 / sizes[labels], np.flatnonzero(labels == sizes.argmin())  # Classes weigh the same.
        features: list[Bins | Categories] = []
        for name, column in zip(sample.column_names, sample.columns, strict=True):
            fit = partial(Bins.fit, rare_rows=rare_rows) if column.type == pa.float64() else Categories.fit
            features.append(fit(name, Cells.of(column), weights))
        return cls(features, list(derived))

    @cached_property
    def names(self) -> list[str]:
        return [feature.name for feature in self.features]

    @cached_property
    def sources(self) -> list[tuple[str, ...]]:
        """For each feature, the columns that it comes from."""
        inputs = {name: tuple(group.columns) for group in self.derived for name in group.names}
        return [inputs.get(name, (name,)) for name in self.names]

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(chain.from_iterable(self.sources)))

    @property
    def is_nominal(self) -> Bools:
        return np.array([isinstance(feature, Categories) for feature in self.features])

    @property
    def n_codes(self) -> Ints:
        return np.array([feature.n_codes for feature in self.features])

    def subset(self, names: Sequence[str]) -> Encoding:
        by_name = dict(zip(self.names, self.features, strict=True))
        derived = [group.keeping(names) for group in self.derived]
        return Encoding([by_name[name] for name in names], [group for group in derived if group.names])

    def is_from_date(self, feature: str) -> bool:
        return any(isinstance(group.fitted, DateParts) and feature in group.names for group in self.derived)

    def with_day_first(self, day_first: bool) -> Self:
        derived = list(self.derived)
        for i, group in enumerate(derived):
            if isinstance(group.fitted, DateParts):
                derived[i] = group.model_copy(update={"fitted": replace(group.fitted, day_first=day_first)})
        return replace(self, derived=derived)

    def as_features(self, table: pa.Table) -> pa.Table:
        return with_derived(table, self.derived, self.names)

    def encode(self, table: pa.Table, rows: Bools | None = None) -> tuple[Codes, Ints]:
        """Return (n_rows, n_features) codes, and per feature its infinite or unknown values."""
        table = table.select(self.columns)
        return self.encode_features(self.as_features(table if rows is None else table.filter(rows)))

    def encode_features(self, table: pa.Table) -> tuple[Codes, Ints]:
        """As `encode`, for a table whose columns are the features themselves, in order."""
        by_feature = np.empty((len(self.features), table.num_rows), np.uint8)
        n_odd = np.zeros(len(self.features), np.int64)
        for i, feature in enumerate(self.features):
            by_feature[i], n_odd[i] = feature.encode(Cells.of(table.column(i)))
        return transposed(by_feature), n_odd

    @cached_property
    def _edges(self) -> tuple[Floats, Ints]:
        """Those of all numeric features end to end, and where each feature's start."""
        edges = [feature.edges for feature in self.features if isinstance(feature, Bins)]
        return np.concatenate([np.empty(0), *edges]), np.cumsum([0, *map(len, edges)])

    def encode_array(self, rows: NDArray[Any]) -> Codes:
        """For floats, with a column for each feature."""
        edges, starts = self._edges
        if starts.size <= len(self.features):
            return self.encode_features(pa.table(list(rows.T), self.names))[0]
        return bin_rows(rows, edges, starts)

    @cached_property
    def public_names(self) -> list[str]:
        """The features' names for whatever is shown or kept outside the model. They quote no cell."""
        public: dict[str, str] = {}
        for fitted in (group.fitted for group in self.derived if hasattr(group.fitted, "public_names")):
            public.update(zip(fitted.feature_names, fitted.public_names, strict=True))
        return [public.get(name, name) for name in self.names]
