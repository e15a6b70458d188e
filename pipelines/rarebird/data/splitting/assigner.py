"""Work out each row's key, class, bucket and sampling weight."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any, Protocol, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from rarebird.arrays import Floats, Ints, Words
from rarebird.config.data import DataSettings
from rarebird.config.section import as_list
from rarebird.data.classes import Classes
from rarebird.data.column_profile import ColumnProfile
from rarebird.data.columns import Column
from rarebird.data.profile import hash_column_names
from rarebird.data.schema import Schema
from rarebird.data.splitting.buckets import N_BUCKETS, bucket_of, bucket_of_time
from rarebird.data.table import Part, Table
from rarebird.engine import Engine
from rarebird.errors import GateError, InputError
from rarebird.io.parsing.cells import Cells
from rarebird.io.parsing.clocks import SECONDS_A_DAY
from rarebird.io.parsing.column_types import Boolean, Category, Datetime, Number, Text
from rarebird.io.parsing.spellings import as_floats
from rarebird.kernels.hashing import add_column, rehash
from rarebird.seeds import derive_seed

ROW = np.dtype([("key", "<u8"), ("label", "<i2"), ("split", "u1"), ("weight", "<f4")])
Rows = NDArray[Any]


class Hasher(Protocol):
    """Gives equal values equal hashes, as a column's type does."""

    def hashes(self, cells: Cells) -> Words: ...


def _hashes_as_written(hasher: Hasher, profile: ColumnProfile) -> bool:
    """Whether ingest's hashes, which know no types, are already right."""
    match hasher:
        case Number() | Boolean():
            return not (profile.n_words or profile.n_placeholders or profile.n_marks_in_doubt)
        case Category():
            return not profile.n_padded
    return isinstance(hasher, Text)


def _numbers(table: pa.Table, column: Column) -> Floats:
    """Of dates, the seconds since 1970 in UTC."""
    if isinstance(column.type, Datetime):
        return column.type.instants(Cells.in_table(table, column.name))
    return as_floats(column.as_written().values(table))


def read_times(column: Column, part: Part) -> Floats:
    return np.concatenate([_numbers(table, column) for _, table in part.read([column.name])])


def _seconds(when: datetime | None, default: float) -> float:
    """A time with no zone is in UTC, as in the table."""
    return default if when is None else when.replace(tzinfo=when.tzinfo or UTC).timestamp()


@dataclass(frozen=True)
class Timeline:
    """The window of time that is used, cut into buckets."""

    column: Column
    since: float = -np.inf
    until: float = np.inf  # Rows at this time are outside.
    start: float = 0
    bucket_width: float = 1

    @classmethod
    def of(cls, column: Column, window: DataSettings, parts: list[Part], engine: Engine) -> Self:
        if not (isinstance(column.type, Datetime) or column.kind == "numeric") or column.left_out == "empty":
            raise InputError(f'split.time is "{column.name}", which holds neither dates nor numbers.')
        if (window.window or window.since or window.until) and not isinstance(column.type, Datetime):
            raise InputError(f'A window of data needs dates, but split.time is "{column.name}", which holds numbers.')
        line = cls(column, _seconds(window.since, -np.inf), _seconds(window.until, np.inf))
        if isinstance(window.window, float):
            end = line.until if window.until else np.nextafter(line._range(parts, engine)[1], np.inf)
            line = replace(line, since=max(line.since, end - window.window * SECONDS_A_DAY))
        start, stop = line._range(parts, engine)
        return replace(line, start=start, bucket_width=(stop - start) / N_BUCKETS if stop > start else 1)

    def _within(self, times: Floats) -> Floats:
        return np.where((times >= self.since) & (times < self.until), times, np.nan)

    def _range(self, parts: list[Part], engine: Engine) -> tuple[float, float]:
        ranges = np.array(engine.map(self._range_in, parts))
        if ranges[:, 0].min() == np.inf:
            name = self.column.name
            raise GateError(f'No row\'s "{name}" lies in the window of data. Add rows, or widen data.window.')
        return ranges[:, 0].min(), ranges[:, 1].max()

    def _range_in(self, part: Part) -> tuple[float, float]:
        times = self._within(read_times(self.column, part))
        times = times[np.isfinite(times)]
        return times.min(initial=np.inf), times.max(initial=-np.inf)

    def buckets(self, table: pa.Table) -> Ints:
        return bucket_of_time(self._within(_numbers(table, self.column)), self.start, self.bucket_width)

    def n_buckets_in(self, gap: float) -> int:
        """gap: in days, or in a numeric column's own unit."""
        return math.ceil(gap * (SECONDS_A_DAY if isinstance(self.column.type, Datetime) else 1) / self.bucket_width)


@dataclass(frozen=True)
class SplitAssigner:
    """Puts each row in a bucket: by its time, or else by its group, or else by its key."""

    classes: Classes
    salt: np.uint64
    rehashed: dict[str, tuple[np.uint64, Hasher | None]]  # With its name's hash, and its type if it counts.
    weight: Column | None
    weight_unit: float
    group: str | None = None
    timeline: Timeline | None = None

    @classmethod
    def of(cls, table: Table, schema: Schema, seed: int, keyed: Mapping[str, Hasher] | None = None) -> Self:
        """keyed: the columns that make a row's key, if not the features."""
        keyed, profiles = keyed or {column.name: column.type for column in schema.features}, table.profile.columns
        hashes = dict(zip(table.names, hash_column_names(table.names), strict=True))
        as_written = {table.label, *(name for name in keyed if _hashes_as_written(keyed[name], profiles[name]))}
        rehashed = {name: (hashes[name], keyed.get(name)) for name in table.names if name not in as_written}
        weights = schema.column_for("data.weight")
        # Weights that are all below 1 were scaled to some total, and count no rows.
        unit = min(1.0, weights.high or 1.0) if weights else 1.0
        return cls(schema.classes, derive_seed(seed, "key"), rehashed, weights, unit)

    def by(self, group: Column | None, timeline: Timeline | None) -> Self:
        return replace(self, group=group.name if group else None, timeline=timeline)

    def assign(self, part: Part) -> tuple[Rows, Ints]:
        """Returns the rows, with no split yet, and their buckets."""
        hashes = part.hashes.read_array()
        rows, buckets = np.zeros(hashes.size, ROW), np.empty(hashes.size, np.int64)
        others = (self.weight, self.timeline.column if self.timeline else None)
        also = [*(column.name for column in others if column), *as_list(self.group)]
        names = list(dict.fromkeys([self.classes.label, *self.rehashed, *also]))
        for held, table in part.read(names, verbatim=[self.classes.label]):
            keys = rehash(hashes[held] + self._correction(table), self.salt)
            rows["key"][held], rows["label"][held] = keys, self.classes.codes(table[self.classes.label])
            rows["weight"][held] = self._weights(table)
            if self.group:
                # A row with no group is a group of its own.
                groups = Cells.of(table[self.group]).hashes()
                keys = np.where(groups == 0, keys, rehash(groups, self.salt))
            buckets[held] = self.timeline.buckets(table) if self.timeline else bucket_of(keys)
        return rows, buckets

    def _correction(self, table: pa.Table) -> np.ndarray:
        """Ingest hashed whole rows as they were written. Take out what is no feature, and hash the others' values."""
        written, meant = np.zeros((2, table.num_rows), np.uint64)
        for name, (name_hash, hasher) in self.rehashed.items():
            cells = Cells.in_table(table, name)
            add_column(written, cells.hashes(), name_hash)
            if hasher:
                add_column(meant, hasher.hashes(cells), name_hash)
        return meant - written

    def _weights(self, table: pa.Table) -> Floats:
        if not self.weight:
            return np.ones(table.num_rows)
        return _numbers(table, self.weight) / self.weight_unit
