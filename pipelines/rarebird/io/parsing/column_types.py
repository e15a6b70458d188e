"""A column's type and format, which turn its cells into values in the same way wherever they come from.

A value is a float, a timestamp on the local clock, or text.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import Field

from rarebird.arrays import Bools, Floats, Words
from rarebird.io.parsing.cells import Cells
from rarebird.io.parsing.date_numbers import NUMBER_FORMATS, UNIX, format_of_number, from_numbers
from rarebird.io.parsing.dates import Dates, as_timestamps, parse_with_format, seconds_of
from rarebird.io.parsing.notices import Notice
from rarebird.io.parsing.spellings import as_floats
from rarebird.io.parsing.truths import TRUTHS
from rarebird.io.parsing.unreadable import UnreadableCell, disguised
from rarebird.kernels.hashing import hash_numbers

UTC, LOCAL = "UTC", "local"
_MEND = "Mend that cell, list its text in data.missing, or train with another type for it in data.types."
_TRUTH_SPELLINGS, _TRUTH_VALUES = pa.array(TRUTHS.keys()), pa.array(TRUTHS.values())


def _refuse(cells: Cells, strays: Bools, holds: str, remedy: str = _MEND) -> None:
    """strays: per entry."""
    if strays.any() and (rows := np.flatnonzero(cells.per_row(strays & cells.is_filled))).size:
        cell = Category().read(Cells.of(cells.stored.slice(rows[0], 1)))[0].as_py()
        raise UnreadableCell(cells.name, int(rows[0]), holds, disguised(cell), remedy)


def _holds_times(cells: Cells) -> bool:
    """Also as a frame's categories."""
    return bool(pa.types.is_temporal(getattr(cells.stored.type, "value_type", cells.stored.type)))


def _are_in_utc(cells: Cells) -> bool:
    """Not so +00:00, which is also London's own time in winter."""
    if cells.spellings:
        return bool(cells.spellings.matches("(Z|UTC)$")[cells.is_filled].all())
    return cells.stored_zone in (UTC, "Etc/UTC")


class _Quantity(ABC):
    """A type whose values are floats, with NaN for a missing one."""

    @abstractmethod
    def _entries(self, cells: Cells) -> Floats: ...

    def read(self, cells: Cells) -> pa.Array:
        return pa.array(cells.per_row(self._entries(cells)))

    def hashes(self, cells: Cells) -> Words:
        return hash_numbers(as_floats(self.read(cells)))


@dataclass(frozen=True)
class Number(_Quantity):
    """Plain, or with grouped thousands, a currency, a per cent sign, or a bound as in <0.2."""

    decimal: str = "."  # For text that does not come from a file with a mark of its own.
    name: Literal["number"] = "number"

    def _entries(self, cells: Cells) -> Floats:
        if not cells.spellings:
            return cells.numbers
        has_comma = (cells.decimal or self.decimal) == ","
        numbers, otherwise = cells.spellings.styled[:: -1 if has_comma else 1]
        if (is_otherwise := np.isnan(numbers) & ~np.isnan(otherwise) & cells.is_filled).any():
            remedy = "Write all its numbers with one decimal mark, and name that in data.decimal."
            _refuse(cells, np.abs(numbers - otherwise) > 0, "numbers with either decimal mark", remedy)
        numbers = np.where(is_otherwise, otherwise, numbers)
        _refuse(cells, np.isnan(numbers), "numbers")
        return numbers

    def notices(self, cells: Cells) -> dict[Notice, int]:
        if pa.types.is_temporal(cells.stored.type):
            return {Notice.TIME_AS_NUMBER: cells.count(cells.is_filled)}
        return {Notice.BOUND: cells.count(cells.spellings.is_bound)} if cells.spellings else {}


@dataclass(frozen=True)
class Seconds(_Quantity):
    """A time of day, as the seconds since midnight on the local clock, or a duration."""

    name: Literal["time", "duration"]

    def read(self, cells: Cells) -> pa.Array:
        if pa.types.is_dictionary(cells.stored.type) and _holds_times(cells):
            cells = Cells.of(cells.stored.dictionary_decode(), cells.name)  # As text, a duration is its ticks.
        return super().read(cells)

    def _entries(self, cells: Cells) -> Floats:
        seconds = np.fmax(cells.file_numbers, cells.spellings.seconds) if cells.spellings else cells.numbers
        holds = "times of day" if self.name == "time" else "durations"
        _refuse(cells, np.isnan(seconds) | cells.are_stored_dates, holds)
        return np.round(seconds, 6)  # Or text and ticks could differ in the last bit.

    def notices(self, cells: Cells) -> dict[Notice, int]:
        return {} if _holds_times(cells) else {Notice.NUMBER_AS_SECONDS: cells.count(np.abs(cells.file_numbers) > 0)}


@dataclass(frozen=True)
class Boolean(_Quantity):
    """True and false in any usual spelling, as 1 and 0."""

    as_numbers: bool = False  # If training spelled them so, other numbers are read too: a count may later reach 2.
    name: Literal["boolean"] = "boolean"

    def _entries(self, cells: Cells) -> Floats:
        numbers = cells.file_numbers
        if not self.as_numbers:
            numbers = np.where((numbers == 0) | (numbers == 1), numbers, np.nan)
        if cells.spellings:
            places = pc.index_in(pc.ascii_lower(cells.spellings.texts), _TRUTH_SPELLINGS)
            numbers = np.fmax(numbers, as_floats(_TRUTH_VALUES.take(places)))
        return numbers

    def notices(self, cells: Cells) -> dict[Notice, int]:
        if self.as_numbers and not cells.spellings:
            return {}
        return {Notice.NOT_BOOLEAN: cells.count(cells.is_filled & np.isnan(self._entries(cells)))}


@dataclass(frozen=True)
class Category:
    """Text as it is written. An id is a category with many values."""

    name: Literal["category", "id"] = "category"
    keeps_na: bool = False  # NA is Namibia, or North America.
    # pandas reads NA and None as missing. If nothing else ever was, a missing cell is taken for that word.
    blank: str | None = None

    def read(self, cells: Cells) -> pa.Array:
        cells = cells.spelled()
        spellings = cells.spellings
        assert spellings
        is_value = spellings.is_number | np.asarray(spellings.words.is_valid())
        if self.keeps_na:
            is_value = is_value | spellings.is_na
        texts = spellings.written if self.blank is None else pc.if_else(is_value, spellings.written, self.blank)
        places = pa.array(cells.places, mask=None if self.blank else ~cells.per_row(is_value))
        return pa.DictionaryArray.from_arrays(places, texts.fill_null(""), safe=False)

    def hashes(self, cells: Cells) -> Words:
        if not cells.spellings:
            return cells.hashes()
        return np.where(
            cells.per_row(cells.spellings.is_padded), cells.per_row(cells.spellings.text_hashes), cells.hashes()
        )

    def notices(self, cells: Cells) -> dict[Notice, int]:
        return {}


@dataclass(frozen=True)
class Text:
    """Free text."""

    name: Literal["text"] = "text"

    def read(self, cells: Cells) -> pa.Array:
        texts, places = cells.meanings()
        return texts.take(places)

    def hashes(self, cells: Cells) -> Words:
        return cells.hashes()

    def notices(self, cells: Cells) -> dict[Notice, int]:
        return {}


@dataclass(frozen=True)
class Datetime:
    """A date, with or without a time. Whatever its format, a cell in any other plain spelling is read too.

    zone: of training's offsets. If it is UTC, every time is moved there. If it is another, only a time in UTC is,
    since Spark and Polars keep no other. `LOCAL` stands for several offsets, and None for no offset.
    """

    day_first: bool | None = None
    zone: str | None = None
    format: str | None = None  # For strptime, or one of `NUMBER_FORMATS`.
    name: Literal["datetime"] = "datetime"

    def _numbers(self, cells: Cells) -> tuple[Floats, str | None]:
        """Per entry, with their format. A number among written dates is a stray, unless training had such."""
        numbers = cells.file_numbers
        if cells.spellings and (is_long := cells.spellings.is_serial).any():
            numbers = np.where(is_long, cells.spellings.styled[0], numbers)
        if pa.types.is_temporal(cells.stored.type) or not (is_number := cells.is_filled & ~np.isnan(numbers)).any():
            return numbers, None
        if self.format in NUMBER_FORMATS:
            return numbers, self.format
        are_all_numbers = np.array_equal(is_number, cells.is_filled)
        return numbers, format_of_number(np.median(numbers[is_number])) if are_all_numbers else None

    def _readings(self, cells: Cells) -> Dates:
        dates, found, (numbers, written) = cells.dates, None, self._numbers(cells)
        if self.format and self.format not in NUMBER_FORMATS and not cells.are_stored_dates:
            texts = cells.spellings.texts if cells.spellings else Category().read(cells)
            found = parse_with_format(texts, self.format)
        elif written:
            seconds = from_numbers(numbers, written)
            found = Dates(np.array([seconds, seconds]), np.full(seconds.size, 0.0 if written in UNIX else np.nan))
        if found is None:
            return dates
        is_found = ~np.isnan(found.clocks[0])
        return Dates(np.where(is_found, found.clocks, dates.clocks), np.where(is_found, found.offsets, dates.offsets))

    def _entries(self, cells: Cells) -> tuple[Floats, Floats]:
        """The local clock, and its offset."""
        clocks, offsets = self._readings(cells)
        if self.day_first is None:
            remedy = "Say which comes first with data.day_first, or write the dates as 2024-12-31."
            _refuse(cells, np.abs(clocks[0] - clocks[1]) > 0, "dates that may have the day or the month first", remedy)
        seconds = np.fmax(*clocks) if self.day_first is None else clocks[int(self.day_first)]
        _refuse(cells, np.isnan(clocks).all(axis=0), "dates")
        holds = f"dates with the {'day' if self.day_first else 'month'} first"
        _refuse(cells, np.isnan(seconds), holds, "Mend that cell, or give the order with data.day_first.")
        return seconds, offsets

    def instants(self, cells: Cells) -> Floats:
        """Per row, the seconds since 1970 in UTC. A time with no offset is taken to be in UTC."""
        seconds, offsets = self._entries(cells)
        return cells.per_row(seconds - np.nan_to_num(offsets))

    def read(self, cells: Cells) -> pa.Array:
        seconds, offsets = self._entries(cells)
        if self.zone == UTC:
            seconds = seconds - np.nan_to_num(offsets)
        elif self.zone not in (None, LOCAL) and (offsets == 0).any():
            moved = seconds_of(pc.local_timestamp(as_timestamps(seconds, self.zone)))
            seconds = np.where(offsets == 0, moved, seconds)
        return as_timestamps(cells.per_row(seconds))

    def hashes(self, cells: Cells) -> Words:
        return hash_numbers(self.instants(cells))

    def notices(self, cells: Cells) -> dict[Notice, int]:
        guessed = None if self.format else self._numbers(cells)[1]
        lost_its_zone = self.zone == LOCAL and (_are_in_utc(cells) or guessed in UNIX)
        holding = {Notice.NUMBER_AS_DATE: guessed, Notice.NO_LOCAL_HOUR: lost_its_zone}
        return {notice: cells.count(cells.is_filled) for notice, holds in holding.items() if holds}


ColumnType = Annotated[Number | Seconds | Boolean | Category | Text | Datetime, Field(discriminator="name")]


def reads_any_number(column_type: ColumnType) -> bool:
    """Whether a number is its own value, however it is written."""
    return isinstance(column_type, Number) or column_type == Boolean(as_numbers=True)
