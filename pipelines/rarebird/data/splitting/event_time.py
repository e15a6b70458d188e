"""When each row happened, and which of a table's columns could say so."""

import calendar
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rarebird.arrays import Floats, Ints
from rarebird.data.columns import Column
from rarebird.data.inference import words_of
from rarebird.data.table import Part
from rarebird.io.parsing.cells import Cells
from rarebird.io.parsing.clocks import SECONDS_A_DAY
from rarebird.io.parsing.column_types import ColumnType, Datetime, Number, Seconds
from rarebird.io.parsing.spellings import as_floats

# Such dates describe a person or a thing, and say nothing of when the row came about.
_ATTRIBUTE_WORDS = {"birth", "birthday", "birthdate", "born", "dob", "bday", "geburtsdatum", "naissance", "nacimiento"}
_ATTRIBUTE_WORDS |= {"exp", "expiry", "expires", "expiration", "maturity", "built", "manufactured", "manufacture"}
_ATTRIBUTE_WORDS |= {"since", "last", "first", "previous", "prev", "next", "due", "hire", "hired", "founded"}
_LESSER_WORDS = {"updated", "modified", "closed", "end", "signup", "opened", "joined", "registered", "registration"}
_BARE_NAMES = {"date", "time", "datetime", "timestamp", "day", "ts"}
_MOST_MISSING, _FEWEST_TIMES, _LONGEST_YEARS = 0.05, 5, 25
_MONTHS = pa.array([name.lower() for name in calendar.month_abbr[1:]])


@dataclass(frozen=True)
class EventTime:
    """One column of dates or numbers; or a year, a month and perhaps a day."""

    columns: tuple[Column, ...]

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def is_date(self) -> bool:
        return len(self.columns) > 1 or isinstance(self.columns[0].type, Datetime)

    def in_own_unit(self, days: float) -> float:
        """A length of time in the unit of `of`. For a column of numbers, it is given in that unit already."""
        return days * SECONDS_A_DAY if self.is_date else days

    def of(self, table: pa.Table) -> Floats:
        """Of dates, the seconds since 1970 in UTC. NaN for a row with no time."""
        return times_of([(column.type, Cells.in_table(table, column.name)) for column in self.columns])

    def in_part(self, part: Part) -> Floats:
        return np.concatenate([self.of(table) for _, table in part.read(self.names)])

    def in_rows(self, wanted: tuple[Part, Ints]) -> Floats:
        part, rows = wanted
        return np.concatenate([self.of(table) for table in part.take(self.names, rows)])


def times_of(columns: Sequence[tuple[ColumnType, Cells]]) -> Floats:
    """`EventTime.of`, from each of its columns' type and cells."""
    (kind, cells), *others = columns
    if isinstance(kind, Datetime):
        return kind.instants(cells)
    if not others:
        return as_floats((kind if isinstance(kind, Number | Seconds) else Number()).read(cells))
    year, month, *day = (_calendar_numbers(cells) for _, cells in columns)
    months = (year - 1970) * 12 + month - 1
    days = np.nan_to_num(months).astype(np.int64).astype("datetime64[M]").astype("datetime64[D]").astype(float)
    return np.where(np.isnan(months), np.nan, days + (day[0] - 1 if day else 0)) * SECONDS_A_DAY


def _calendar_numbers(cells: Cells) -> Floats:
    """A month may go by its name."""
    if not cells.spellings:
        return cells.numbers
    months = pc.index_in(pc.utf8_slice_codeunits(pc.ascii_lower(cells.spellings.texts), 0, 3), _MONTHS)
    return cells.per_row(np.fmax(cells.numbers, as_floats(months) + 1))


def _is_within(column: Column, low: int, high: int) -> bool:
    return column.low is not None and column.high is not None and low <= column.low <= column.high <= high


def _calendar_parts(columns: Sequence[Column]) -> Iterator[EventTime]:
    """Such as arrival_year, arrival_month and arrival_day_of_month."""
    by_stem = defaultdict[tuple[str, ...], dict[str, Column]](dict)
    for column in columns:
        words = words_of(column.name)
        part = next((word for word in words if word in ("year", "month", "day")), None)
        stem = tuple(word for word in words if word not in ("year", "month", "day", "dayof", "of", "date"))
        is_month = _is_within(column, 1, 12) or (column.kind == "nominal" and column.n_distinct <= 12)
        fits = {"year": _is_within(column, 1900, 2100), "month": is_month, "day": _is_within(column, 1, 31)}
        if part and fits[part]:
            by_stem[stem].setdefault("day" if "dayof" in words else part, column)
    for parts in by_stem.values():
        if "year" in parts and "month" in parts:
            yield EventTime(tuple(parts[part] for part in ("year", "month", "day") if part in parts))


def possible_times(columns: Sequence[Column], n_rows: int) -> list[EventTime]:
    """Those that their names and counts allow."""
    usable = [
        column
        for column in columns
        if column.n_missing <= _MOST_MISSING * n_rows and not _ATTRIBUTE_WORDS.intersection(words_of(column.name))
    ]
    dates = [each for each in usable if isinstance(each.type, Datetime) and each.n_distinct >= _FEWEST_TIMES]
    return [*(EventTime((column,)) for column in dates), *_calendar_parts(usable)]


def is_a_lifetime(time: EventTime, seconds: float) -> bool:
    """Dates that spread so far are those of births or the like, unless the column is simply called the date."""
    is_bare = all(set(words_of(name)) <= _BARE_NAMES | {"year", "month"} for name in time.names)
    return seconds > _LONGEST_YEARS * 365 * SECONDS_A_DAY and not is_bare


def preference(time: EventTime, seconds: float) -> tuple[bool, bool, int, int]:
    """Lowest is best. An event's dates span less than those of the accounts or the things that it concerns."""
    is_lesser = bool(_LESSER_WORDS.intersection(words_of(time.names[0])))
    return is_lesser, len(time.columns) > 1, round(np.log2(seconds)), -time.columns[0].n_distinct
