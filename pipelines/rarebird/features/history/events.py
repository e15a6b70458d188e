"""Rows as events: the few words of each that history features read. See `kernels.history.ordering`."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from rarebird.arrays import Floats, Words
from rarebird.data.classes import Classes
from rarebird.data.splitting.event_time import times_of
from rarebird.features.values import Values, key_factor
from rarebird.io.parsing.cells import Cells
from rarebird.io.parsing.column_types import ColumnType
from rarebird.kernels.history.ordering import CONTENT, LABEL_BITS, N_FIXED_WORDS, ROW_ID, TAG, TIME


def times_in(events: Words) -> Floats:
    return events.view(np.float64)[:, TIME]


def ranked(events: Words, rank: int) -> Words:
    """In place, for events whose tags hold only labels."""
    events[:, TAG] |= np.uint64(rank << LABEL_BITS)
    return events


@dataclass(frozen=True)
class EventLayout:
    """Which columns make an event. An event is known again by its time and its content, and by any row id."""

    time: list[str]  # As in `EventTime`.
    is_date: bool
    keys: list[str]
    numbers: list[str]
    content: list[str]  # Those two, and others that tell rows apart.
    row_id: str | None = None  # A table may lack it.
    classes: Classes | None = None  # If any feature reads labels.

    @property
    def columns(self) -> list[str]:
        """Those that a table must have."""
        return list(dict.fromkeys([*self.time, *self.content]))

    @property
    def verbatim(self) -> list[str]:
        """The label, which no spelling of a missing value touches."""
        return [self.classes.label] if self.classes else []

    @property
    def optional_columns(self) -> list[str]:
        return [*([self.row_id] if self.row_id else []), *self.verbatim]

    def columns_in(self, names: Collection[str]) -> list[str]:
        """Those to read of a table that has these."""
        return list(dict.fromkeys([*self.columns, *(name for name in self.optional_columns if name in names)]))

    @property
    def tolerance(self) -> float:
        """By how much two tables may differ on an event's time: one may have only whole seconds."""
        return 1.0 if self.is_date else 0.0

    @property
    def n_words(self) -> int:
        return N_FIXED_WORDS + len(self.keys) + len(self.numbers)

    def word_of_key(self, column: str) -> int:
        return N_FIXED_WORDS + self.keys.index(column)

    def word_of_number(self, column: str) -> int:
        return N_FIXED_WORDS + len(self.keys) + self.numbers.index(column)

    def no_events(self) -> Words:
        return np.empty((0, self.n_words), np.uint64)

    @cached_property
    def _factors(self) -> list[np.uint64]:
        return list(map(key_factor, range(len(self.content))))

    def of_values(self, values: Values, times: Floats) -> Words:
        """With no row ids and no labels."""
        events = np.zeros((times.size, self.n_words), np.uint64)
        floats, content = events.view(np.float64), np.zeros(times.size, np.uint64)
        if self.is_date:  # To the millisecond, since the last bits depend on how a file stores its times.
            times = np.rint(times * 1e6) // 1e3 / 1e3
        floats[:, TIME] = np.where(np.isfinite(times), times, np.nan)
        for name, factor in zip(self.content, self._factors, strict=True):
            content += values.columns[name].rough_hashes * factor
        events[:, CONTENT] = content
        for name in self.keys:
            events[:, self.word_of_key(name)] = values.columns[name].hashes
        for name in self.numbers:
            floats[:, self.word_of_number(name)] = values.numbers(name)
        return events

    def read(self, table: pa.Table, types: Mapping[str, ColumnType]) -> Words:
        """From cells as they are stored. The row id and the label are read if the table has them."""
        values, names = Values.of(table.select(self.columns), types), table.column_names
        events = self.of_values(values, times_of([(types[name], values.columns[name].cells) for name in self.time]))
        if self.row_id in names:
            events[:, ROW_ID] = Cells.of(table[self.row_id]).hashes()
        if self.classes and self.classes.label in names:
            events[:, TAG] = self.classes.codes(table[self.classes.label]) + 1
        return events
