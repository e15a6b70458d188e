"""What a cell means: it is missing, a number or a word.

The meaning depends on the cell alone, not on its column's type or its file's format. So pieces of
a table can be read apart, and scoring reads a value just as training did.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rarebird.arrays import Bools, Floats, Ints, Words
from rarebird.errors import InputError
from rarebird.kernels.hashing import add_column, hash_numbers, hash_texts
from rarebird.storage.dates import parse_dates

TEXT = pa.dictionary(pa.int32(), pa.string())
MISSING_SPELLINGS = ("", "?", "na", "n/a", "#n/a", "nan", "-nan", "null", "<null>", "<na>", "\\n")
_SPREADSHEET_ERRORS = ("#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!")
# Among numbers these stand for a missing value; among words they may well be a category.
PLACEHOLDERS = ("none", "nil", "missing", "-", "--", "\N{EN DASH}", "\N{EM DASH}", ".")
NUMBER = r"^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity)$"
SERIAL_NUMBER = r"^-?\d{17,}$"  # A word, since a float would merge it with its neighbours.

_MISSING, _PLACEHOLDERS = pa.array(MISSING_SPELLINGS + _SPREADSHEET_ERRORS), pa.array(PLACEHOLDERS)
_TRUTHS = pa.array(["true", "false"])
_LONGEST_CODE = 2
_FEW_SPELLINGS = 64
_NO_TEXT = pa.scalar(None, pa.string())
_TICKS_PER_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}


def is_readable(kind: pa.DataType) -> bool:
    return not (pa.types.is_nested(kind) or isinstance(kind, pa.BaseExtensionType))


def hash_strings(strings: pa.Array) -> Words:
    filled = strings.fill_null("").cast(pa.large_string())
    _, offsets, text = filled.buffers()
    ends = np.frombuffer(offsets, np.int64)[filled.offset : filled.offset + len(filled) + 1]
    return hash_texts(np.frombuffer(text or b"", np.uint8), ends)


def as_strings(column: pa.Array) -> pa.Array:
    """Bytes that are not text, such as a UUID's, are spelled in hexadecimal."""
    try:
        return column.cast(pa.string())
    except pa.ArrowInvalid:
        return pa.array([None if cell is None else cell.hex() for cell in column.to_pylist()], pa.string())


def _has_serial_numbers(integers: pa.Array) -> bool:
    ends = pc.min_max(integers).as_py().values() if integers.type.bit_width == 64 else ()
    return any(end and abs(end) >= 10**16 for end in ends)


def _as_floats(column: pa.Array) -> Floats:
    floats = column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False).view()
    floats.flags.writeable = False  # One kind of array for the kernels, so they compile once.
    return floats


def _as_seconds(column: pa.Array) -> Floats:
    if pa.types.is_date(column.type):
        column = column.cast(pa.timestamp("ms"))
    ticks = column.view(pa.int32() if column.type.bit_width == 32 else pa.int64())
    return _as_floats(pc.divide(ticks.cast(pa.float64(), safe=False), _TICKS_PER_SECOND[column.type.unit]))


def _composed(text: pa.Array) -> pa.Array:
    """An accent may be stored with its letter or after it, and a digit or letter typed full-width."""
    return text if pc.all(pc.string_is_ascii(text), min_count=0).as_py() else pc.utf8_normalize(text, "NFKC")


def without_case(words: pa.Array) -> pa.Array:
    """Red and RED are one word. In codes of a letter or two, such as m and M, case may well matter."""
    return pc.if_else(pc.greater(pc.utf8_length(words), _LONGEST_CODE), pc.utf8_lower(words), words)


def _as_mask(flags: pa.Array) -> Bools:
    return flags.fill_null(False).to_numpy(zero_copy_only=False)


def _read(spellings: pa.Array) -> tuple[Floats, pa.Array]:
    """The numbers and the words. One more entry, the last, serves the rows that are null."""
    text = _composed(pc.utf8_trim_whitespace(pa.concat_arrays([spellings, pa.nulls(1, pa.string())])))
    folded = pc.ascii_lower(text)
    is_number = pc.and_not(pc.match_substring_regex(folded, NUMBER), pc.match_substring_regex(folded, SERIAL_NUMBER))
    words = pc.if_else(pc.is_in(folded, _TRUTHS), folded, text)
    words = pc.if_else(pc.or_(is_number, pc.is_in(folded, _MISSING)), _NO_TEXT, words)
    return _as_floats(pc.if_else(is_number, folded, _NO_TEXT)), words


@lru_cache(4096)
def _read_few(*spellings: str | None) -> tuple[Floats, pa.Array]:
    """A column's few categories come again in every batch, and Arrow compiles a pattern for each call."""
    return _read(pa.array(spellings, pa.string()))


def tell_apart(numbers: Floats) -> tuple[Floats, NDArray[np.intp]]:
    """The distinct numbers as they come, and each one's place among them. Hashing is faster than NumPy's sort."""
    coded = pa.array(numbers).dictionary_encode()
    return coded.dictionary.to_numpy(), coded.indices.to_numpy().astype(np.intp)


@dataclass(frozen=True)
class Cells:
    """A column's cells, as a list of entries and each row's place in it.

    Entry i is the number numbers[i], or else (NaN) the word words[i], or else (null) missing.
    A column stored as numbers has no words, and an entry per row.
    """

    numbers: Floats
    words: pa.Array | None = None
    places: NDArray[np.intp] | None = None
    are_times: bool = False  # The numbers are stored dates, as seconds since 1970.

    @classmethod
    def of(cls, column: pa.Array | pa.ChunkedArray) -> "Cells":
        if isinstance(column, pa.ChunkedArray):
            column = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
        kind = column.type
        if pa.types.is_temporal(kind):
            return cls(_as_seconds(column), are_times=pa.types.is_date(kind) or pa.types.is_timestamp(kind))
        if pa.types.is_decimal(kind):
            return cls(_as_floats(column.cast(pa.string())))  # Cast directly, the last bit may be off.
        if pa.types.is_floating(kind) or (pa.types.is_integer(kind) and not _has_serial_numbers(column)):
            return cls(_as_floats(column))
        if not pa.types.is_dictionary(kind):
            column = as_strings(column).dictionary_encode()
        spellings = as_strings(column.dictionary)
        places = column.indices.cast(pa.int64()).fill_null(len(spellings)).to_numpy()
        is_short = len(spellings) <= _FEW_SPELLINGS and spellings.nbytes <= _FEW_SPELLINGS**2
        return cls(*(_read_few(*spellings.to_pylist()) if is_short else _read(spellings)), places)

    def per_row(self, entries: NDArray[Any]) -> NDArray[Any]:
        return entries if self.places is None else entries[self.places]

    @cached_property
    def entry_counts(self) -> Ints:
        if self.places is None:
            return np.ones(self.numbers.size, np.int64)
        return np.bincount(self.places, minlength=self.numbers.size)

    @cached_property
    def is_placeholder(self) -> Bools:
        if self.words is None:
            return np.zeros(self.numbers.size, bool)
        return _as_mask(pc.is_in(pc.ascii_lower(self.words), _PLACEHOLDERS))

    @cached_property
    def is_word(self) -> Bools:
        """Per entry: a word, other than a placeholder, that some row holds."""
        if self.words is None:
            return np.zeros(self.numbers.size, bool)
        return _as_mask(self.words.is_valid()) & ~self.is_placeholder & (self.entry_counts > 0)

    def hashes(self) -> Words:
        """Per row; 0 for a missing cell or a placeholder."""
        hashes = hash_numbers(self.numbers)
        if self.words is not None:
            hashes = np.where(self.is_word, hash_strings(without_case(self.words)), hashes)
        return self.per_row(hashes)

    def as_numbers(self, name: str) -> Floats:
        """Per row, NaN where missing. `name` is the column's, for the error."""
        if self.words is None:
            return self.numbers
        if self.is_word.any():
            raise InputError(
                f'Column "{name}" holds numbers, but also "{self.words[self.is_word.argmax()]}". '
                "Mend that cell, or leave it empty."
            )
        return _as_floats(pa.array(self.per_row(self.numbers)))

    def as_seconds(self, name: str, day_first: bool | None) -> Floats:
        """Of a column of dates: per row, the seconds since 1970, NaN where missing."""
        if self.are_times:
            return self.numbers
        readings = np.full((2, self.numbers.size), np.nan) if self.words is None else parse_dates(self.words)
        seconds = np.fmax(*readings) if day_first is None else readings[int(day_first)]
        is_unread = np.isnan(seconds) | ((day_first is None) & (seconds != np.fmin(*readings)))
        if (strays := np.flatnonzero(self.per_row(is_unread & (self.is_word | ~np.isnan(self.numbers))))).size:
            order = {None: "in no known order", True: "with the day first", False: "with the month first"}[day_first]
            raise InputError(
                f'Column "{name}" holds dates {order}, but also "{self.as_text()[strays[0]]}". '
                "Mend that cell, leave it empty, or give its order with data.day_first."
            )
        return self.per_row(seconds)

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


def _spell(numbers: Floats) -> pa.Array:
    return pa.array(numbers + 0.0, from_pandas=True).cast(pa.string())


def hash_rows(table: pa.Table) -> Words:
    """By what the cells mean and their columns' order, so that 7 in one table finds "7" in another."""
    hashes = np.zeros(table.num_rows, np.uint64)
    for number, column in enumerate(table.columns):
        add_column(hashes, Cells.of(column).hashes(), np.uint64(number))
    return hashes
