"""Features that are looked up by a category, an id, or a combination of them: target rates, counts and means."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from typing import Self

import numpy as np

from rarebird.arrays import Floats, Floats32
from rarebird.features.binning import Bins
from rarebird.features.folds import ALL_FOLDS
from rarebird.features.tabulation import Tally, Totals
from rarebird.features.values import GraphValues, Values, key_factor
from rarebird.io.onnx_graph import Graph
from rarebird.io.packed import Packed
from rarebird.kernels.keys import KeyIndex, look_up

_PRIOR_ROWS = (1.0, 1000.0)


def _together(columns: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(columns[:-1]), columns[-1]]))


@dataclass(frozen=True)
class KeyTable:
    """A row of features for each key of some columns."""

    columns: list[str]
    feature_names: list[str]
    keys: Packed  # Ascending.
    table: Packed  # (n_keys + 1, n_views, n_features). The last row is for an unseen key.

    @cached_property
    def index(self) -> KeyIndex:
        return KeyIndex(self.keys)

    def for_scoring(self) -> Self:
        return replace(self, table=self.table[:, -1:].copy())

    def transform(self, values: Values, names: Sequence[str]) -> list[Floats]:
        places = self.index.find(values.keys(self.columns))
        views = np.full(places.size, ALL_FOLDS, np.uint8) if values.views is None else values.views
        look_up(self.table, places, views, features := np.empty((self.table.shape[2], places.size), self.table.dtype))
        return [features[self.feature_names.index(name)] for name in names]

    def to_onnx(self, g: Graph, values: GraphValues, features: Sequence[Bins]) -> list[str]:
        terms = [g("Mul", values.hashes(name), key_factor(i).view(np.int64)) for i, name in enumerate(self.columns)]
        keys = reduce(partial(g, "Add"), terms)
        places = g.map(keys, self.keys.view(np.int64), np.arange(self.keys.size), -1)
        tables = [self.table[:, -1, self.feature_names.index(each.name)] for each in features]
        return [g.as_doubles(g("Gather", table, places)) for table in tables]


def _with_unseen(totals: Totals) -> Floats32:
    return np.pad(totals.by_view, ((0, 1), (0, 0), (0, 0)))


def _prior_rows(n_rows: Floats, n_hits: Floats, rate: float) -> float:
    """How many rows' weight the overall rate deserves beside a key's own, by how alike the rows of a key are."""
    squares = n_hits * (1 - rate) ** 2 + (n_rows - n_hits) * rate**2
    covariance = (((n_hits - rate * n_rows) ** 2 - squares) / n_rows).sum() / max(1.0, (n_rows - 1).sum())
    return float(np.clip(rate * (1 - rate) / max(covariance, 1e-12) - 1, *_PRIOR_ROWS))


def target_rates(columns: Sequence[str], totals: Totals, overall: Floats32, outcomes: Sequence[str]) -> KeyTable:
    """Each key's count of rows, and its rate of each outcome, shrunk toward the overall rate.

    overall: (n_views, n_outcomes + 1), the rows of each. Every view is scaled to the count and the rates of all rows,
    so that a feature means the same in each. An unseen key has no rows, and the overall rates.
    """
    by_view = _with_unseen(totals)
    n_rows, n_overall = reduce(np.add, np.moveaxis(by_view, 2, 0)), overall.sum(axis=1)
    table = np.empty_like(by_view)
    table[:, :, 0] = n_rows * (n_overall[-1] / np.maximum(1, n_overall))
    for outcome in range(1, len(outcomes) + 1):
        rates, n_hits = (overall[:, outcome] + 0.5) / (n_overall + 1), by_view[:, :, outcome]
        prior = _prior_rows(n_rows[:-1, -1].astype(float), n_hits[:-1, -1].astype(float), float(rates[-1]))
        table[:, :, outcome] = np.minimum(1, rates[-1] * ((n_hits / rates + prior) / (n_rows + prior)))
    key = _together(columns)
    names = [f"rows with this {key}", *(f"rate of {outcome} for this {key}" for outcome in outcomes)]
    return KeyTable(list(columns), names, totals.keys, table)


@dataclass(frozen=True)
class AgainstMean(KeyTable):
    """A number over, or less, its mean in the rows with the same key. It is missing for an unseen key."""

    number: str
    is_ratio: bool

    @classmethod
    def of(cls, tally: Tally, totals: Totals, is_ratio: bool) -> Self:
        assert tally.number
        means = tally.means(_with_unseen(totals))
        name = f"{tally.number} {'over' if is_ratio else 'less'} its mean for this {_together(tally.columns)}"
        return cls(list(tally.columns), [name], totals.keys, means[:, :, None], tally.number, is_ratio)

    def transform(self, values: Values, names: Sequence[str]) -> list[Floats]:
        numbers = values.numbers(self.number)
        with np.errstate(all="ignore"):
            return [numbers / means if self.is_ratio else numbers - means for means in super().transform(values, names)]

    def to_onnx(self, g: Graph, values: GraphValues, features: Sequence[Bins]) -> list[str]:
        operator, numbers = "Div" if self.is_ratio else "Sub", values.numbers(self.number)
        return [g(operator, numbers, means) for means in super().to_onnx(g, values, features)]
