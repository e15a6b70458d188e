"""From a table's columns to the codes that learners read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from rarebird.arrays import MISSING, N_CODES, Bools, Codes, Floats, Ints
from rarebird.features.binning import Bins
from rarebird.features.categories import Categories, CategoryPolicy
from rarebird.features.families.dates import DateParts
from rarebird.features.folds import RowFolds
from rarebird.features.history.plan import History
from rarebird.features.transformer import DerivedFeatures, with_derived
from rarebird.features.values import Values
from rarebird.io.parsing.column_types import Category, ColumnType, Datetime, Number
from rarebird.io.parsing.notices import Notice, Notices
from rarebird.kernels.binning import bin_rows, transposed


def plain_type(feature: Bins | Categories) -> ColumnType:
    return Number() if isinstance(feature, Bins) else Category()


def _notice_of(feature: Bins | Categories) -> Notice:
    if isinstance(feature, Bins):
        return Notice.INFINITE
    return Notice.OTHER if feature.has_other else Notice.UNKNOWN


@dataclass(frozen=True)
class Encoding:
    """The columns' types, the transformers, and the features in order, each with its bins or categories."""

    features: list[Bins | Categories]
    derived: list[DerivedFeatures]
    types: dict[str, ColumnType]
    folds: RowFolds | None = None  # During training, if any feature is cross-fitted.
    history: History | None = None  # Its features are worked out beforehand, and read as if they were columns.

    @classmethod
    def fit(
        cls,
        sample: pa.Table,
        labels: Codes,
        derived: Sequence[DerivedFeatures] = (),
        types: Mapping[str, ColumnType] | None = None,
        policy: CategoryPolicy | None = None,
    ) -> Self:
        """A feature of text is nominal, and any other numeric. With no types, later tables are like the sample."""
        policy = policy or CategoryPolicy()
        sizes = np.bincount(labels)
        weights, rare_rows = 1 / sizes[labels], np.flatnonzero(labels == sizes.argmin())  # Classes weigh the same.
        features: list[Bins | Categories] = []
        for name, column in zip(sample.column_names, sample.columns, strict=True):
            if column.type != pa.string():
                features.append(Bins.fit(name, column, weights, rare_rows))
            else:
                is_blind = policy.class_rows is not None and len(column.unique()) >= N_CODES - policy.has_other
                mass = weights * np.array(policy.class_rows)[labels] if is_blind else weights
                features.append(Categories.fit(name, column, mass, policy.has_other))
        return cls(features, list(derived), dict(types or {each.name: plain_type(each) for each in features}))

    @cached_property
    def names(self) -> list[str]:
        return [feature.name for feature in self.features]

    @cached_property
    def sources(self) -> list[tuple[str, ...]]:
        """For each feature, the columns that it comes from."""
        inputs = {name: tuple(group.columns) for group in self.derived for name in group.names}
        if self.history:
            inputs |= dict(zip(self.history.names, self.history.sources, strict=True))
        return [inputs.get(name, (name,)) for name in self.names]

    @cached_property
    def columns(self) -> list[str]:
        of_events = self.history.layout.columns if self.history else ()
        return list(dict.fromkeys(chain(*self.sources, of_events)))

    @property
    def history_names(self) -> list[str]:
        return self.history.names if self.history else []

    @cached_property
    def inputs(self) -> list[str]:
        """What a table must have to be encoded."""
        return self.columns + self.history_names

    @cached_property
    def is_nominal(self) -> Bools:
        return np.array([isinstance(feature, Categories) for feature in self.features])

    @property
    def n_codes(self) -> Ints:
        return np.array([feature.n_codes for feature in self.features])

    @cached_property
    def _other_codes(self) -> Codes:
        return np.array([getattr(feature, "other_code", MISSING) for feature in self.features], np.uint8)

    def only_known(self, codes: Codes) -> Codes:
        """With any category that has no code of its own as missing, for telling how rows differ from training's."""
        return codes * (codes != self._other_codes) if self._other_codes.any() else codes

    def subset(self, names: Sequence[str]) -> Encoding:
        derived = [group.keeping(names) for group in self.derived]
        features, history = [self._by_name[name] for name in names], self.history and self.history.keeping(names)
        kept = Encoding(features, [group for group in derived if group.names], self.types, history=history)
        if any(group.is_cross_fitted for group in kept.derived):
            kept = replace(kept, folds=self.folds)
        return replace(kept, types={name: self.types[name] for name in kept.columns})

    def for_scoring(self) -> Self:
        """Without what only training rows need."""
        return replace(self, derived=[group.for_scoring() for group in self.derived], folds=None)

    def is_from_date(self, feature: str) -> bool:
        return any(isinstance(group.fitted, DateParts) and feature in group.names for group in self.derived)

    def with_day_first(self, orders: Mapping[str, bool]) -> Self:
        """orders: by column."""
        if not orders:
            return self
        dates = {name: kind for name, kind in self.types.items() if name in orders and isinstance(kind, Datetime)}
        return replace(self, types=self.types | {name: replace(dates[name], day_first=orders[name]) for name in dates})

    def as_features(self, values: Values) -> pa.Table:
        return with_derived(values, self.derived, self.names)

    def read(self, table: pa.Table, views: Codes | None = None) -> Values:
        """From cells as they are stored. views: of training rows."""
        return Values.of(table.select(self.inputs), self.types, views)

    def notices(self, values: Values) -> Notices:
        """Of the cells that are read, but not as training's were."""
        notices = Notices()
        for name in (name for name in values.columns if name in self.types):
            cells = values.columns[name].cells
            for notice, n_cells in self.types[name].notices(cells).items():
                notices[notice, name] += n_cells
            if cells.are_stored_numbers and (shared := self._shared_numbers.get(name)):
                notices[Notice.AMBIGUOUS, name] += cells.count(np.isin(cells.numbers, shared))
        return notices

    def encode(self, table: pa.Table, views: Codes | None = None) -> tuple[Codes, Notices]:
        """From cells as they are stored to (n_rows, n_features) codes."""
        codes, of_features = self.encode_features(self.as_features(values := self.read(table, views)))
        return codes, self.notices(values) + of_features

    def encode_features(self, table: pa.Table) -> tuple[Codes, Notices]:
        """For a table whose columns are the features' values, in order."""
        by_feature, notices = np.empty((len(self.features), table.num_rows), np.uint8), Notices()
        for i, feature in enumerate(self.features):
            by_feature[i], n_odd = feature.encode(table.column(i))
            if n_odd:
                notices[_notice_of(feature), feature.name] = n_odd
        return transposed(by_feature), notices

    @cached_property
    def _by_name(self) -> dict[str, Bins | Categories]:
        return dict(zip(self.names, self.features, strict=True))

    @cached_property
    def _shared_numbers(self) -> dict[str, list[float]]:
        return {each.name: each.shared_numbers for each in self.features if isinstance(each, Categories)}

    @cached_property
    def _edges(self) -> tuple[Floats, Ints]:
        """Those of all numeric features end to end, and where each feature's start."""
        edges = [feature.edges for feature in self.features if isinstance(feature, Bins)]
        return np.concatenate([np.empty(0), *edges]), np.cumsum([0, *map(len, edges)])

    def encode_array(self, rows: NDArray[Any]) -> Codes:
        """For floats, with a column for each feature."""
        edges, starts = self._edges
        if starts.size <= len(self.features):
            return self.encode(pa.table(list(rows.T), self.names))[0]
        return bin_rows(rows, edges, starts)

    @cached_property
    def public_names(self) -> list[str]:
        """The features' names for whatever is shown or kept outside the model. They quote no cell."""
        public: dict[str, str] = {}
        for fitted in (group.fitted for group in self.derived if hasattr(group.fitted, "public_names")):
            public.update(zip(fitted.feature_names, fitted.public_names, strict=True))
        return [public.get(name, name) for name in self.names]
