"""Work out each row's key, class, bucket and sampling weight."""

import math
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from rarebird.arrays import Floats, Ints
from rarebird.config.data import DataSettings
from rarebird.data.classes import Classes
from rarebird.data.columns import Column
from rarebird.data.profile import hash_column_names
from rarebird.data.schema import Schema
from rarebird.data.splitting.buckets import N_BUCKETS, bucket_of, bucket_of_time
from rarebird.data.table import Part, Table
from rarebird.engine import Engine
from rarebird.errors import GateError, InputError
from rarebird.io.parsing.cells import Cells
from rarebird.kernels.hashing import add_column, hash_numbers, rehash
from rarebird.seeds import derive_seed

ROW = np.dtype([("key", "<u8"), ("label", "<i2"), ("split", "u1"), ("weight", "<f4")])
Rows = NDArray[Any]
_SECONDS_A_DAY = 86_400


def _times(table: pa.Table, column: Column) -> Floats:
    cells = Cells.of(table[column.name])
    return cells.as_seconds(column.name, column.day_first) if column.kind == "date" else cells.as_numbers(column.name)


def read_times(column: Column, part: Part) -> Floats:
    return np.concatenate([_times(table, column) for _, table in part.read([column.name])])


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
        if column.kind not in ("date", "numeric") or column.left_out == "empty":
            raise InputError(f'split.time is "{column.name}", which holds neither dates nor numbers.')
        if (window.window or window.since or window.until) and column.kind != "date":
            raise InputError(f'A window of data needs dates, but split.time is "{column.name}", which holds numbers.')
        line = cls(column, _seconds(window.since, -np.inf), _seconds(window.until, np.inf))
        if isinstance(window.window, float):
            end = line.until if window.until else np.nextafter(line._range(parts, engine)[1], np.inf)
            line = replace(line, since=max(line.since, end - window.window * _SECONDS_A_DAY))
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
        return bucket_of_time(self._within(_times(table, self.column)), self.start, self.bucket_width)

    def n_buckets_in(self, gap: float) -> int:
        """gap: in days, or in a numeric column's own unit."""
        return math.ceil(gap * (_SECONDS_A_DAY if self.column.kind == "date" else 1) / self.bucket_width)


@dataclass(frozen=True)
class SplitAssigner:
    """Puts each row in a bucket: by its time, or else by its group, or else by its key."""

    classes: Classes
    salt: np.uint64
    rehashed: dict[str, tuple[np.uint64, Column | None]]  # With its name's hash, and itself if it is a date.
    weight: str | None
    weight_unit: float
    group: str | None = None
    timeline: Timeline | None = None

    @classmethod
    def of(cls, table: Table, schema: Schema, seed: int, keyed: list[Column] | None = None) -> Self:
        """keyed: the columns that make a row's key, if not the features."""
        features = {column.name: column for column in keyed or schema.features}
        hashes = dict(zip(table.names, hash_column_names(table.names), strict=True))
        as_written = {table.label, *(name for name, column in features.items() if column.kind != "date")}
        rehashed = {name: (hashes[name], features.get(name)) for name in table.names if name not in as_written}
        weights = schema.column_for("data.weight")
        # Weights that are all below 1 were scaled to some total, and count no rows.
        unit = min(1.0, weights.high or 1.0) if weights else 1.0
        return cls(schema.classes, derive_seed(seed, "key"), rehashed, weights.name if weights else None, unit)

    def by(self, group: Column | None, timeline: Timeline | None) -> Self:
        return replace(self, group=group.name if group else None, timeline=timeline)

    def assign(self, part: Part) -> tuple[Rows, Ints]:
        """Returns the rows, with no split yet, and their buckets."""
        hashes = part.hashes.read_array()
        rows, buckets = np.zeros(hashes.size, ROW), np.empty(hashes.size, np.int64)
        others = (self.weight, self.group, self.timeline.column.name if self.timeline else None)
        names = list(dict.fromkeys([self.classes.label, *self.rehashed, *filter(None, others)]))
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
        """Ingest hashed whole rows as they were written. Take out what is no feature, and read dates."""
        written, meant = np.zeros((2, table.num_rows), np.uint64)
        for name, (name_hash, date) in self.rehashed.items():
            add_column(written, Cells.of(table[name]).hashes(), name_hash)
            if date:
                add_column(meant, hash_numbers(_times(table, date)), name_hash)
        return meant - written

    def _weights(self, table: pa.Table) -> Floats:
        if not self.weight:
            return np.ones(table.num_rows)
        return Cells.of(table[self.weight]).as_numbers(self.weight) / self.weight_unit
