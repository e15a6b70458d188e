"""Cross-fitting: what is learnt from labels reaches a training row only from other folds, or from earlier rows."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from rarebird.arrays import Bools, Codes, Floats, Ints, Words
from rarebird.data.columns import Column
from rarebird.data.schema import Schema
from rarebird.data.splitting.assigner import keys_by_group
from rarebird.data.splitting.event_time import EventTime
from rarebird.data.splitting.splits import SplitPart
from rarebird.data.table import Table, by_part, read_at
from rarebird.engine import Engine
from rarebird.io.parsing.cells import Cells
from rarebird.io.parsing.column_types import ColumnType
from rarebird.kernels.hashing import rehash

N_FOLDS = 6
ALL_FOLDS = N_FOLDS  # The view of any row that was not learnt from.
_SALT = np.uint64(1)


@dataclass(frozen=True)
class RowFolds:
    """Gives a training row two numbers: its view, which says whose labels it may know, and its own label's fold.

    Folds are periods if the split is by time. Then a label falls in the period in which it became known. Otherwise
    they are random, and copies of a row or the rows of a group share one.
    """

    time: EventTime | None = None
    cuts: Floats = field(default_factory=lambda: np.empty(0))  # Where each period but the first starts.
    gap: float = 0
    group: Column | None = None

    @classmethod
    def fit(cls, schema: Schema, gap: float, sampled: NDArray[Any], table: Table, engine: Engine) -> Self:
        """sampled: the training sample's rows."""
        rule = schema.rule
        if not rule.time:
            return cls(group=next((column for column in schema.columns if column.name == rule.group), None))
        times = read_at(rule.time.in_rows, sampled, table, engine)
        cuts = np.quantile(times, np.arange(1, N_FOLDS) / N_FOLDS, method="inverted_cdf")
        return cls(rule.time, cuts, rule.time.in_own_unit(gap))

    @property
    def columns(self) -> list[Column]:
        if self.time:
            return list(self.time.columns)
        return [self.group] if self.group else []

    def with_types(self, types: Mapping[str, ColumnType]) -> Self:
        """For a table that writes its dates in another order."""
        columns = tuple(replace(column, type=types[column.name]) for column in self.columns)
        if self.time:
            return replace(self, time=EventTime(columns))
        return replace(self, group=columns[0]) if self.group else self

    @property
    def visible(self) -> Bools:
        """(n_views, n_folds): whether the view takes in the fold."""
        views, folds = np.ogrid[: N_FOLDS + 1, :N_FOLDS]
        return folds < views if self.time else folds != views

    def places(self, keys: Words, table: pa.Table) -> Words:
        """What decides each row's fold: the bits of its time, or else its group's key, or else its own."""
        if self.time:
            return (self.time.of(table).astype(np.float64) + 0.0).view(np.uint64)  # Adding zero turns -0.0 into 0.0.
        if self.group:
            return keys_by_group(keys, self.group.type.hashes(Cells.in_table(table, self.group.name)))
        return keys

    def places_in(self, part: SplitPart) -> Words:
        keys, names = part.rows()["key"].copy(), [column.name for column in self.columns]
        if not names:
            return keys
        return np.concatenate([self.places(keys[held], table) for held, table in part.part.read(names)])

    def at(self, places: Words) -> Codes:
        """(n_rows, 2): each row's view and fold."""
        if self.time:
            times = places.view(np.float64)
            return np.searchsorted(self.cuts, np.column_stack([times, times + self.gap]), "right").astype(np.uint8)
        folds = (rehash(places, _SALT) % np.uint64(N_FOLDS)).astype(np.uint8)
        return np.column_stack([folds, folds])

    def in_part(self, part: SplitPart) -> Codes:
        return self.at(self.places_in(part))

    def of_sample(self, sampled: NDArray[Any], parts: list[SplitPart], engine: Engine) -> Codes:
        wanted, order = by_part(sampled, parts)
        return np.concatenate(engine.map(self._in_rows, wanted))[order]

    def _in_rows(self, wanted: tuple[SplitPart, Ints]) -> Codes:
        part, rows = wanted
        return self.in_part(part)[rows]
