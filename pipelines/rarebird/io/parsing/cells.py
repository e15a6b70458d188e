"""A column's cells as they are stored, in one form whatever the file or the frame."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rarebird.arrays import Bools, Floats, Ints, Words
from rarebird.errors import InputError, listing
from rarebird.io.parsing.dates import Dates, seconds_of
from rarebird.io.parsing.spellings import Spellings, as_floats
from rarebird.kernels.hashing import add_column, hash_numbers

TEXT = pa.dictionary(pa.int32(), pa.string())
_DECIMAL = b"decimal"


def is_readable(kind: pa.DataType) -> bool:
    return kind == pa.uuid() or not (pa.types.is_nested(kind) or isinstance(kind, pa.BaseExtensionType))


def as_strings(column: pa.Array) -> pa.Array:
    """Bytes that are not text are spelled in hexadecimal."""
    if column.type == pa.uuid():
        return pa.array([cell and str(uuid.UUID(bytes=cell)) for cell in column.storage.to_pylist()], pa.string())
    try:
        return column.cast(pa.string())
    except pa.ArrowInvalid:
        return pa.array([None if cell is None else cell.hex() for cell in column.to_pylist()], pa.string())


def with_decimal_mark(table: pa.Table, mark: str | None) -> pa.Table:
    """Note the mark of the file that the table comes from. It stays with any of the table's rows and columns."""
    return table.replace_schema_metadata({_DECIMAL: mark}) if mark else table


def decimal_mark_of(table: pa.Table) -> str | None:
    return (table.schema.metadata or {}).get(_DECIMAL, b"").decode() or None


def _has_serial_numbers(column: pa.Array) -> bool:
    is_whole = pa.types.is_integer(column.type) or not column.type.scale
    ends = pc.min_max(column).as_py().values() if is_whole and column.type.bit_width >= 64 else ()
    return any(end and abs(end) >= 10**16 for end in ends)


def _stored_numbers(column: pa.Array) -> Floats | None:
    if pa.types.is_temporal(column.type):
        return as_floats(pa.array(seconds_of(column)))
    if pa.types.is_decimal(column.type) and not _has_serial_numbers(column):
        return as_floats(column.cast(pa.string()))  # Cast directly, the last bit may be off.
    if pa.types.is_floating(column.type) or (pa.types.is_integer(column.type) and not _has_serial_numbers(column)):
        return as_floats(column)
    return None


def tell_apart(numbers: Floats) -> tuple[Floats, NDArray[np.intp]]:
    """The distinct numbers as they come, and each one's place among them. Hashing is faster than NumPy's sort."""
    coded = pa.array(numbers).dictionary_encode()
    return coded.dictionary.to_numpy(), coded.indices.to_numpy().astype(np.intp)


def entries_of(texts: pa.Array) -> tuple[pa.Array, NDArray[np.intp]]:
    """The distinct texts, and each row's place among them. A null's is past the last."""
    coded = texts if pa.types.is_dictionary(texts.type) else as_strings(texts).dictionary_encode()
    return as_strings(coded.dictionary), coded.indices.cast(pa.int64()).fill_null(len(coded.dictionary)).to_numpy()


def decoded(values: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    return values.cast(values.type.value_type) if pa.types.is_dictionary(values.type) else values


def in_one_piece(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    if not isinstance(column, pa.ChunkedArray):
        return column
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


@dataclass(frozen=True)
class Cells:
    """A column's cells, as a list of entries and each row's place in it.

    A column that is stored as numbers or times has no spellings, and an entry per row.
    """

    stored: pa.Array
    numbers: Floats  # Plain ones. A stored time is its seconds.
    spellings: Spellings | None = None
    places: NDArray[np.intp] | None = None
    name: str = ""
    decimal: str | None = None  # The mark of a text file.

    @classmethod
    def of(cls, column: pa.Array | pa.ChunkedArray, name: str = "", decimal: str | None = None) -> Self:
        column = in_one_piece(column)
        if pa.types.is_nested(column.type):
            raise InputError(
                f"{listing([name]) if name else 'A column'} holds lists or records. Give one value a cell."
            )
        if (numbers := _stored_numbers(column)) is not None:
            return cls(column, numbers, name=name)
        texts, places = entries_of(column)
        spellings = Spellings.of(texts)
        return cls(column, spellings.numbers, spellings, places, name, decimal)

    @classmethod
    def in_table(cls, table: pa.Table, name: str) -> Self:
        return cls.of(table[name], name, decimal_mark_of(table))

    @property
    def are_stored_dates(self) -> bool:
        return pa.types.is_date(self.stored.type) or pa.types.is_timestamp(self.stored.type)

    @property
    def are_stored_numbers(self) -> bool:
        return not self.spellings and not pa.types.is_temporal(self.stored.type)

    @property
    def stored_zone(self) -> str | None:
        return getattr(self.stored.type, "tz", None)

    def per_row(self, entries: NDArray[Any]) -> NDArray[Any]:
        return entries if self.places is None else entries.take(self.places)

    @cached_property
    def entry_counts(self) -> Ints:
        if self.places is None:
            return np.ones(self.numbers.size, np.int64)
        return np.bincount(self.places, minlength=self.numbers.size)

    def count(self, entries: Bools) -> int:
        """The rows that hold one of these."""
        return int(self.entry_counts[entries].sum()) if entries.any() else 0

    @cached_property
    def is_filled(self) -> Bools:
        """Per entry: neither missing nor a placeholder, and held by some row."""
        if not self.spellings:
            return ~np.isnan(self.numbers)
        return (self.spellings.is_number | self.spellings.is_word) & (self.entry_counts > 0)

    @property
    def any_numbers(self) -> Floats:
        """Per entry, in whatever style it is written. A long id is none."""
        if not self.spellings:
            return self.numbers
        numbers, otherwise = self.spellings.styled[:: -1 if self.decimal == "," else 1]
        return np.where(self.spellings.is_serial, np.nan, np.where(np.isnan(numbers), otherwise, numbers))

    @property
    def file_numbers(self) -> Floats:
        """Per entry: plain numbers, also with the decimal comma of their file."""
        return self.any_numbers if self.decimal == "," else self.numbers

    @cached_property
    def dates(self) -> Dates:
        """Per entry, of those that are stored or spelled as dates."""
        if self.spellings:
            return self.spellings.dates
        dates = Dates.none(self.numbers.size)
        if self.stored_zone:
            dates.clocks[:] = seconds_of(pc.local_timestamp(self.stored))
            dates.offsets[:] = np.round(dates.clocks[0] - self.numbers)
        elif self.are_stored_dates:
            dates.clocks[:] = self.numbers
        return dates

    def hashes(self) -> Words:
        """Per row, whatever the column's type: 7, 7.0 and "007" are one. 0 for a missing cell, a dash or the like."""
        hashes = hash_numbers(self.numbers)
        if self.spellings:
            hashes = np.where(self.spellings.says_something, self.spellings.text_hashes, hashes)
        return self.per_row(hashes)

    def meanings(self) -> tuple[pa.Array, NDArray[np.intp]]:
        """Each entry's word or number as text, null where missing, and each row's entry. 1 and 1.0 are one."""
        if self.spellings is None or self.places is None:
            numbers, places = tell_apart(self.numbers + 0.0)
            return _spell(numbers), places
        return pc.coalesce(self.spellings.words, _spell(self.numbers)), self.places

    def spelled(self) -> Cells:
        """The same cells as text. A whole number has no point, and a 32-bit float no more digits than it needs."""
        if self.spellings:
            return self
        if not self.are_stored_numbers:
            return Cells.of(_spell(self.numbers), self.name)
        numbers, places = tell_apart(self.numbers + 0.0)
        is_whole = (numbers == np.floor(numbers)) & (np.abs(numbers) < 1e16)
        whole = pa.array(np.where(is_whole, numbers, 0).astype(np.int64)).cast(pa.string())
        others = _spell(numbers.astype(np.float32) if self.stored.type == pa.float32() else numbers)
        spellings = Spellings.of(pc.if_else(is_whole, whole, others))
        return Cells(self.stored, spellings.numbers, spellings, places, self.name)


def blank_missing(
    column: pa.Array | pa.ChunkedArray, spellings: Sequence[str], decimal: str | None = None
) -> pa.Array | pa.ChunkedArray:
    """Empty the cells that mean what one of the user's own spellings of a missing value does."""
    if not spellings:
        return column
    cells, missing = Cells.of(column), Spellings.of(pa.array(spellings))
    is_missing = np.isin(cells.numbers, missing.numbers)
    if cells.spellings:
        is_missing |= np.isin(cells.spellings.styled[int(decimal == ",")], missing.numbers)
        given = missing.texts.filter(~missing.is_number).drop_null()
        is_missing |= np.asarray(pc.is_in(cells.spellings.texts, given))
    return column.take(pa.array(np.arange(len(column)), mask=cells.per_row(is_missing)))


def missing_numbers(spellings: Sequence[str]) -> list[float]:
    """Those of the user's spellings of a missing value that are numbers."""
    return [number for number in Cells.of(pa.array(spellings, pa.string())).numbers.tolist() if not np.isnan(number)]


def _spell(numbers: NDArray[np.floating]) -> pa.Array:
    return pa.array(numbers + 0.0, from_pandas=True).cast(pa.string())


def hash_rows(by_column: Sequence[Words]) -> Words:
    """From `Cells.hashes` and the columns' order, so that 7 in one table finds "7" in another."""
    hashes = np.zeros(by_column[0].size, np.uint64)
    for number, cell_hashes in enumerate(by_column):
        add_column(hashes, cell_hashes, np.uint64(number))
    return hashes
