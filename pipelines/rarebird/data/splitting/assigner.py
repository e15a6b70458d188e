"""Work out each row's key, class, bucket and sampling weight."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Protocol, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from rarebird.arrays import Floats, Ints, Words
from rarebird.config.section import as_list
from rarebird.data.classes import Classes
from rarebird.data.column_profile import ColumnProfile
from rarebird.data.columns import Column
from rarebird.data.profile import hash_column_names
from rarebird.data.schema import Schema
from rarebird.data.splitting.buckets import bucket_of
from rarebird.data.splitting.timeline import Timeline
from rarebird.data.table import Part, Table
from rarebird.engine import Engine
from rarebird.io.parsing.cells import Cells
from rarebird.io.parsing.column_types import Boolean, Category, Number, Text
from rarebird.io.parsing.spellings import as_floats
from rarebird.kernels.hashing import add_column, rehash
from rarebird.seeds import derive_seed

ROW = np.dtype([("key", "<u8"), ("label", "<i2"), ("split", "u1"), ("weight", "<f4")])
Rows = NDArray[Any]
_MOST_DIFFERENT_ROWS = 20_000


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


def _with_class(rows: Rows) -> Words:
    return rows["key"] + rows["label"].astype(np.uint64)


def _copy_numbers(keys: Words) -> Ints:
    """How many equal keys come before each."""
    order, numbers = np.argsort(keys, kind="stable"), np.empty(keys.size, np.int64)
    numbers[order] = np.arange(keys.size) - np.searchsorted(keys[order], keys[order])
    return numbers


def keys_by_group(keys: Words, groups: Words, salt: np.uint64 | None = None) -> Words:
    """Give the rows of a group one key. groups: hashes. A row with no group is a group of its own."""
    return np.where(groups == 0, keys, groups if salt is None else rehash(groups, salt))


@dataclass(frozen=True)
class RowKeys:
    """Gives a row of any table the key that `SplitAssigner` gives its equal, if that keeps copies together."""

    name_hashes: dict[str, np.uint64]  # Of the features' columns.
    salt: np.uint64

    @classmethod
    def of(cls, table: Table, schema: Schema, seed: int) -> Self:
        hashes = dict(zip(table.names, hash_column_names(table.names), strict=True))
        return cls({column.name: hashes[column.name] for column in schema.features}, derive_seed(seed, "key"))

    def in_table(self, table: pa.Table, types: Mapping[str, Hasher]) -> Words:
        hashes = np.zeros(table.num_rows, np.uint64)
        for name, name_hash in self.name_hashes.items():
            add_column(hashes, types[name].hashes(Cells.in_table(table, name)), name_hash)
        return rehash(hashes, self.salt)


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
    # If copies are parted: the different rows, and by part how many copies of each come before it.
    copies: tuple[Words, dict[str, Ints]] | None = None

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

    def by(self, group: str | None, timeline: Timeline | None) -> Self:
        return replace(self, group=group, timeline=timeline)

    def parting_copies(self, parts: list[Part], engine: Engine) -> Self:
        """Number the equal rows of each class. They are alike, so which gets which number changes nothing."""
        by_part = engine.map(self._count_copies, parts)
        distinct = np.unique(np.concatenate([keys for keys, _ in by_part]))
        if distinct.size > _MOST_DIFFERENT_ROWS:
            return self  # Among so many, it matters little that each stays whole.
        counts = np.zeros((len(parts), distinct.size), np.int64)
        for of_part, (keys, sizes) in zip(counts, by_part, strict=True):
            of_part[np.searchsorted(distinct, keys)] = sizes
        before = dict(zip((part.name for part in parts), np.cumsum(counts, axis=0) - counts, strict=True))
        return replace(self, copies=(distinct, before))

    def _count_copies(self, part: Part) -> tuple[Words, Ints]:
        keys, sizes = np.unique(_with_class(self.assign(part)[0]), return_counts=True)
        return keys[: _MOST_DIFFERENT_ROWS + 1], sizes[: _MOST_DIFFERENT_ROWS + 1]

    def assign(self, part: Part) -> tuple[Rows, Ints]:
        """Returns the rows, with no split yet, and their buckets."""
        hashes = part.hashes.read_array()
        rows, buckets = np.zeros(hashes.size, ROW), np.empty(hashes.size, np.int64)
        also = [*as_list(self.weight and self.weight.name), *as_list(self.group)]
        also += self.timeline.time.names if self.timeline else []
        names = list(dict.fromkeys([self.classes.label, *self.rehashed, *also]))
        for held, table in part.read(names, verbatim=[self.classes.label]):
            keys = rehash(hashes[held] + self._correction(table), self.salt)
            rows["key"][held], rows["label"][held] = keys, self.classes.codes(table[self.classes.label])
            rows["weight"][held] = self._weights(table)
            if self.group:
                keys = keys_by_group(keys, Cells.of(table[self.group]).hashes(), self.salt)
            buckets[held] = self.timeline.buckets(table) if self.timeline else bucket_of(keys)
        if self.copies:
            distinct, before = self.copies
            keys = _with_class(rows)
            numbers = before[part.name][np.searchsorted(distinct, keys)] + _copy_numbers(keys)
            rows["key"] = rehash(keys + rehash(numbers.astype(np.uint64), self.salt), self.salt)
            return rows, bucket_of(rows["key"])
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
        return as_floats(self.weight.as_written().values(table)) / self.weight_unit
