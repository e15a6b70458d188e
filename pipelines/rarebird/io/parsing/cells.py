"""What a column's cells mean, however they are stored.

The meaning depends on the cell alone, not on its column's type or its file's format. So parts of
a table can be read apart, and scoring reads a value just as training did.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rarebird.arrays import Bools, Floats, Ints, Words
from rarebird.errors import InputError
from rarebird.io.parsing.spellings import Spellings, as_floats
from rarebird.kernels.hashing import add_column, hash_numbers

TEXT = pa.dictionary(pa.int32(), pa.string())
_TICKS_PER_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}


def is_readable(kind: pa.DataType) -> bool:
    return not (pa.types.is_nested(kind) or isinstance(kind, pa.BaseExtensionType))


def as_strings(column: pa.Array) -> pa.Array:
    """Bytes that are not text, such as a UUID's, are spelled in hexadecimal."""
    try:
        return column.cast(pa.string())
    except pa.ArrowInvalid:
        return pa.array([None if cell is None else cell.hex() for cell in column.to_pylist()], pa.string())


def _has_serial_numbers(integers: pa.Array) -> bool:
    ends = pc.min_max(integers).as_py().values() if integers.type.bit_width == 64 else ()
    return any(end and abs(end) >= 10**16 for end in ends)


def _as_seconds(column: pa.Array) -> Floats:
    if pa.types.is_date(column.type):
        column = column.cast(pa.timestamp("ms"))
    ticks = column.view(pa.int32() if column.type.bit_width == 32 else pa.int64())
    return as_floats(pc.divide(ticks.cast(pa.float64(), safe=False), _TICKS_PER_SECOND[column.type.unit]))


def tell_apart(numbers: Floats) -> tuple[Floats, NDArray[np.intp]]:
    """The distinct numbers as they come, and each one's place among them. Hashing is faster than NumPy's sort."""
    coded = pa.array(numbers).dictionary_encode()
    return coded.dictionary.to_numpy(), coded.indices.to_numpy().astype(np.intp)


@dataclass(frozen=True)
class Cells:
    """A column's cells, as a list of entries and each row's place in it.

    A column stored as numbers has no spellings, and an entry per row.
    """

    numbers: Floats
    spellings: Spellings | None = None
    places: NDArray[np.intp] | None = None
    are_times: bool = False  # The numbers are stored dates, as seconds since 1970.

    @classmethod
    def of(cls, column: pa.Array | pa.ChunkedArray) -> Cells:
        if isinstance(column, pa.ChunkedArray):
            column = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
        kind = column.type
        if pa.types.is_temporal(kind):
            return cls(_as_seconds(column), are_times=pa.types.is_date(kind) or pa.types.is_timestamp(kind))
        if pa.types.is_decimal(kind):
            return cls(as_floats(column.cast(pa.string())))  # Cast directly, the last bit may be off.
        if pa.types.is_floating(kind) or (pa.types.is_integer(kind) and not _has_serial_numbers(column)):
            return cls(as_floats(column))
        if not pa.types.is_dictionary(kind):
            column = as_strings(column).dictionary_encode()
        spellings = Spellings.of(as_strings(column.dictionary))
        places = column.indices.cast(pa.int64()).fill_null(len(column.dictionary)).to_numpy()
        return cls(spellings.numbers, spellings, places)

    @property
    def words(self) -> pa.Array | None:
        return self.spellings and self.spellings.words

    def per_row(self, entries: NDArray[Any]) -> NDArray[Any]:
        return entries if self.places is None else entries.take(self.places)

    @cached_property
    def entry_counts(self) -> Ints:
        if self.places is None:
            return np.ones(self.numbers.size, np.int64)
        return np.bincount(self.places, minlength=self.numbers.size)

    @property
    def is_placeholder(self) -> Bools:
        return self.spellings.is_placeholder if self.spellings else np.zeros(self.numbers.size, bool)

    @cached_property
    def is_word(self) -> Bools:
        """Per entry: a word, other than a placeholder, that some row holds."""
        return self.spellings.is_word & (self.entry_counts > 0) if self.spellings else np.zeros(self.numbers.size, bool)

    def hashes(self) -> Words:
        """Per row; 0 for a missing cell or a placeholder."""
        hashes = hash_numbers(self.numbers)
        if self.spellings:
            hashes = np.where(self.spellings.is_word, self.spellings.word_hashes, hashes)
        return self.per_row(hashes)

    def as_numbers(self, name: str) -> Floats:
        """Per row, NaN where missing. `name` is the column's, for the error."""
        if self.words is None:
            return self.numbers
        if self.is_word.any():
            word = self.words[self.is_word.argmax()]
            raise InputError(f'Column "{name}" holds numbers, but also "{word}". Mend that cell, or leave it empty.')
        return as_floats(pa.array(self.per_row(self.numbers)))

    def as_seconds(self, name: str, day_first: bool | None) -> Floats:
        """Of a column of dates: per row, the seconds since 1970, NaN where missing."""
        if self.are_times:
            return self.numbers
        readings = self.spellings.dates if self.spellings else np.full((2, self.numbers.size), np.nan)
        seconds = np.fmax(*readings) if day_first is None else readings[int(day_first)]
        is_unread = np.isnan(seconds) | ((day_first is None) & (seconds != np.fmin(*readings)))
        if (strays := np.flatnonzero(self.per_row(is_unread & (self.is_word | ~np.isnan(self.numbers))))).size:
            order = {None: "in no known order", True: "with the day first", False: "with the month first"}[day_first]
            remedy = "Mend that cell, leave it empty, or give its order with data.day_first."
            raise InputError(f'Column "{name}" holds dates {order}, but also "{self.as_text()[strays[0]]}". {remedy}')
        return self.per_row(seconds)

    def as_timestamps(self, name: str, day_first: bool | None) -> pa.Array:
        milliseconds = pa.array(np.round(self.as_seconds(name, day_first) * 1000), from_pandas=True)
        return milliseconds.cast(pa.int64(), safe=False).cast(pa.timestamp("ms"))

    def as_text(self) -> pa.Array:
        spellings, places = self.as_categories()
        return spellings.take(places)

    def as_categories(self) -> tuple[pa.Array, NDArray[np.intp]]:
        """Each entry's spelling, null where missing, and each row's entry. 1 and 1.0 are one."""
        if self.words is None or self.places is None:
            numbers, places = tell_apart(self.numbers + 0.0)
            return _spell(numbers), places
        return pc.coalesce(self.words, _spell(self.numbers)), self.places


def blank_missing(column: pa.Array | pa.ChunkedArray, spellings: Sequence[str]) -> pa.Array | pa.ChunkedArray:
    """Empty the cells that mean what one of the user's own spellings of a missing value does."""
    if not spellings:
        return column
    cells, missing = Cells.of(column), Cells.of(pa.array(spellings))
    is_missing = np.isin(cells.numbers, missing.numbers)
    if cells.words is not None and missing.words is not None:
        is_missing |= np.asarray(pc.is_in(cells.words, missing.words.drop_null()))
    return column.take(pa.array(np.arange(len(column)), mask=cells.per_row(is_missing)))


def missing_numbers(spellings: Sequence[str]) -> list[float]:
    """Those of the user's spellings of a missing value that are numbers."""
    return [number for number in Cells.of(pa.array(spellings, pa.string())).numbers.tolist() if not np.isnan(number)]


def _spell(numbers: Floats) -> pa.Array:
    return pa.array(numbers + 0.0, from_pandas=True).cast(pa.string())


def hash_rows(by_column: Sequence[Words]) -> Words:
    """From `Cells.hashes` and the columns' order, so that 7 in one table finds "7" in another."""
    hashes = np.zeros(by_column[0].size, np.uint64)
    for number, cell_hashes in enumerate(by_column):
        add_column(hashes, cell_hashes, np.uint64(number))
    return hashes
