"""Turn feature columns into one byte per cell: a bin or a category, or MISSING."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rarebird.arrays import MISSING, N_CODES, Bools, Codes, Floats, Ints
from rarebird.kernels.binning import bin_numbers, bin_rows, group_by_mass, transposed
from rarebird.methods.views import View, as_features, columns_of
from rarebird.storage.cells import Cells, tell_apart
from rarebird.storage.spellings import without_case

_MOST_VALUES = N_CODES - 1
_LARGEST = np.finfo(np.float64).max


@dataclass(frozen=True)
class Bins:
    """Code i covers (edges[i - 2], edges[i - 1]]. Infinities fall in the outermost bins."""

    name: str
    edges: Floats

    @classmethod
    def fit(cls, name: str, cells: Cells, weights: Floats, rare_rows: Ints) -> Self:
        numbers = np.clip(cells.as_numbers(name), -_LARGEST, _LARGEST) + 0.0
        distinct, places = tell_apart(numbers)
        order = np.argsort(distinct)[: np.count_nonzero(~np.isnan(distinct))]
        values = distinct[order]
        is_cut = np.ones(max(0, values.size - 1), bool)
        if values.size > _MOST_VALUES:
            # By weight, so the rare class gets fine bins wherever it lies...
            is_cut = np.diff(group_by_mass(np.bincount(places, weights).astype(float)[order], _MOST_VALUES - 2)) > 0
            # ...and the ends of its range are edges.
            rare = numbers[rare_rows][~np.isnan(numbers[rare_rows])]
            for cut in np.searchsorted(values, [rare.min(), rare.max()]) - [1, 0] if rare.size else ():
                is_cut[np.clip(cut, 0, is_cut.size - 1)] = True
        below, above = values[:-1][is_cut], values[1:][is_cut]
        middles = below / 2 + above / 2
        return cls(name, np.where(middles < above, middles, below) + 0.0)

    @property
    def n_codes(self) -> int:
        return self.edges.size + 2

    def encode(self, cells: Cells) -> tuple[Codes, int]:
        """Also counts the infinite values."""
        return bin_numbers(cells.as_numbers(self.name), self.edges)


@dataclass(frozen=True)
class Categories:
    """Code i is categories[i - 1], commonest first. Any other value is taken as missing."""

    name: str
    categories: tuple[str, ...]

    @classmethod
    def fit(cls, name: str, cells: Cells, weights: Floats) -> Self:
        spellings, places = cells.as_categories()
        mass = dict[str, float]()
        masses = np.bincount(places, weights, len(spellings))
        for spelling, own in zip(without_case(spellings).to_pylist(), masses.tolist(), strict=True):
            if spelling is not None and own:
                mass[spelling] = mass.get(spelling, 0) + own
        # Python's sort is stable: ties keep the sample's order, which is that of the keys.
        return cls(name, tuple(sorted(mass, key=lambda spelling: -mass[spelling])[:_MOST_VALUES]))

    @property
    def n_codes(self) -> int:
        return len(self.categories) + 1

    @cached_property
    def _known(self) -> tuple[pa.Array, pa.Array]:
        """The categories, and their lower case where that is unambiguous."""
        exact = pa.array(self.categories, pa.string())
        folded = pc.utf8_lower(exact).to_pylist()
        n_alike = Counter(folded)
        return exact, pa.array([fold if n_alike[fold] == 1 else "" for fold in folded], pa.string())

    @property
    def differ_only_in_case(self) -> bool:
        return len({category.lower() for category in self.categories}) < len(self.categories)

    def encode(self, cells: Cells) -> tuple[Codes, int]:
        """Also counts the values that have no code."""
        spellings, places = cells.as_categories()
        exact, folded = self._known
        found = pc.coalesce(pc.index_in(spellings, exact), pc.index_in(pc.utf8_lower(spellings), folded))
        codes = (found.fill_null(MISSING - 1).to_numpy() + 1).astype(np.uint8)
        is_unknown = np.asarray(pc.and_(spellings.is_valid(), found.is_null()))
        return codes[places], int(np.count_nonzero(is_unknown[places])) if is_unknown.any() else 0


@dataclass(frozen=True)
class Encoding:
    features: Sequence[Bins | Categories]
    views: Mapping[str, View]  # By feature; any other is the column of its own name.

    @classmethod
    def fit(cls, sample: pa.Table, labels: Codes, views: Mapping[str, View]) -> Self:
        """The sample holds a numeric feature as floats and a nominal one as text."""
        sizes = np.bincount(labels)
        weights, rare_rows = 1 / sizes[labels], np.flatnonzero(labels == sizes.argmin())  # Classes weigh the same.
        return cls(
            [
                Bins.fit(name, Cells.of(column), weights, rare_rows)
                if column.type == pa.float64()
                else Categories.fit(name, Cells.of(column), weights)
                for name, column in zip(sample.column_names, sample.columns, strict=True)
            ],
            {name: views[name] for name in sample.column_names if name in views},
        )

    @property
    def names(self) -> list[str]:
        return [feature.name for feature in self.features]

    @property
    def columns(self) -> list[str]:
        """Those that the features come from."""
        return columns_of(self.names, self.views)

    @property
    def is_nominal(self) -> Bools:
        return np.array([isinstance(feature, Categories) for feature in self.features])

    @property
    def n_codes(self) -> Ints:
        return np.array([feature.n_codes for feature in self.features])

    def is_from_date(self, feature: str) -> bool:
        return feature in self.views and self.views[feature].part not in ("length", "word")

    def with_day_first(self, day_first: bool) -> Self:
        return replace(self, views={name: replace(view, day_first=day_first) for name, view in self.views.items()})

    def encode(self, table: pa.Table, rows: Bools | None = None) -> tuple[Codes, Ints]:
        """Return (n_rows, n_features) codes, and per feature its infinite or unknown values."""
        table = table.select(self.columns)
        return self.encode_features(as_features(self.names, self.views, table if rows is None else table.filter(rows)))

    def encode_features(self, table: pa.Table) -> tuple[Codes, Ints]:
        """As `encode`, for a table whose columns are the features themselves, in order."""
        by_feature = np.empty((len(self.features), table.num_rows), np.uint8)
        n_odd = np.zeros(len(self.features), np.int64)
        for i, feature in enumerate(self.features):
            by_feature[i], n_odd[i] = feature.encode(Cells.of(table.column(i)))
        return transposed(by_feature), n_odd

    def encode_array(self, rows: NDArray[Any]) -> Codes:
        """For floats, with a column for each feature."""
        edges = [feature.edges for feature in self.features if isinstance(feature, Bins)]
        if len(edges) < len(self.features):
            return self.encode_features(pa.table(list(rows.T), self.names))[0]
        return bin_rows(rows, np.concatenate(edges), np.cumsum([0, *map(len, edges)]))

    def to_json(self) -> list[dict[str, Any]]:
        saved: list[dict[str, Any]] = [
            {"name": feature.name, "edges": feature.edges.tolist()}
            if isinstance(feature, Bins)
            else {"name": feature.name, "categories": feature.categories}
            for feature in self.features
        ]
        return [
            each | {"view": vars(self.views[each["name"]])} if each["name"] in self.views else each for each in saved
        ]

    @classmethod
    def from_json(cls, saved: Sequence[dict[str, Any]]) -> Self:
        features = [
            Bins(each["name"], np.array(each["edges"], np.float64))
            if "edges" in each
            else Categories(each["name"], tuple(each["categories"]))
            for each in saved
        ]
        return cls(features, {each["name"]: View(**each["view"]) for each in saved if "view" in each})
