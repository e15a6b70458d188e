"""What each column is, and whether it is worth learning from, judged from its profile."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pyarrow as pa

from rarebird.arrays import Ints
from rarebird.config.data import Kind
from rarebird.data.profile import ColumnProfile, TableProfile
from rarebird.data.table import Part
from rarebird.errors import InputError
from rarebird.io.names import UNNAMED
from rarebird.io.parsing.cells import Cells

_IDENTIFIER_NAME = re.compile(r"(?i:(^|[\W_])(id|uuid|guid|key|index))$|[a-z](Id|ID)$|^(?i:unnamed|id[\W_])")
_FEWEST_ROWS_TO_TELL = 30
_SPACES_IN_TEXT = 3  # Per cell, on average.
IDENTIFIER = "identifier"
_MOST_NUMBERED_CATEGORIES = 50
_NEARLY_ALL = 0.9  # Four standard errors of the distinct-value sketch below all.


@dataclass(frozen=True)
class Column:
    """What a column holds, and whether it is learnt from."""

    name: str
    kind: Kind
    n_missing: int = 0
    n_distinct: int = 0
    n_infinite: int = 0
    low: float | None = None
    high: float | None = None
    day_first: bool | None = None  # Of dates, if any shows it.
    left_out: str | None = None  # Why it is not a feature.

    def plain(self, stored: pa.ChunkedArray) -> pa.Array:
        """Its cells as floats, timestamps or text."""
        cells = Cells.of(stored)
        if self.kind == "numeric":
            return pa.array(cells.as_numbers(self.name))
        return cells.as_timestamps(self.name, self.day_first) if self.kind == "date" else cells.as_text()

    @property
    def is_padding(self) -> bool:
        """With neither a name nor a value, it is only a separator at the end of each line."""
        return self.left_out == "empty" and self.name.startswith(UNNAMED)


def _is_identifier(name: str, profile: ColumnProfile, n_rows: int) -> bool:
    if n_rows < _FEWEST_ROWS_TO_TELL or profile.n_distinct < _NEARLY_ALL * n_rows:
        return False
    if profile.n_words:
        return profile.n_words > profile.n_numbers or bool(_IDENTIFIER_NAME.search(name))
    # Amounts can all differ too, but unlike a counter they leave gaps.
    is_counter = profile.high - profile.low < 2 * n_rows
    return not profile.n_fractional and (is_counter or bool(_IDENTIFIER_NAME.search(name)))


def _kind(profile: ColumnProfile, declared: Kind | None) -> Kind:
    if declared == "nominal":
        return declared
    if profile.n_dates > _NEARLY_ALL * (profile.n_numbers + profile.n_words):
        return "date"
    is_varied = profile.n_distinct >= max(_FEWEST_ROWS_TO_TELL, profile.n_words / 4)
    if is_varied and profile.n_spaces >= _SPACES_IN_TEXT * profile.n_words > 0:
        return "text"
    return "nominal" if profile.n_words else "numeric"


def _describe(name: str, profile: ColumnProfile, n_rows: int, kind: Kind) -> Column:
    n_present = profile.n_numbers + profile.n_words + profile.n_placeholders * (kind in ("nominal", "text"))
    has_one_number = profile.n_numbers == n_rows and profile.low == profile.high and not profile.n_infinite
    has_one_word = profile.n_words == n_rows and profile.first_word == profile.last_word
    left_out = None
    if n_present == 0:
        left_out = "empty"
    elif has_one_number or has_one_word:
        left_out = "constant"
    elif kind in ("numeric", "nominal") and _is_identifier(name, profile, n_rows):
        left_out = IDENTIFIER
    low, high = (profile.low, profile.high) if kind == "numeric" and profile.low <= profile.high else (None, None)
    shows_order = profile.n_dates_day_first or profile.n_dates_month_first
    day_first = profile.n_dates_day_first > profile.n_dates_month_first if shows_order else None
    n_missing = n_rows - n_present
    return Column(name, kind, n_missing, profile.n_distinct, profile.n_infinite, low, high, day_first, left_out)


def describe_columns(profile: TableProfile, names: Sequence[str], declared: Mapping[str, Kind]) -> list[Column]:
    """A column's cells decide its kind, unless it is declared to be nominal."""
    profiles = {name: profile.columns.get(name, ColumnProfile()) for name in names}
    return [_describe(name, each, profile.n_rows, _kind(each, declared.get(name))) for name, each in profiles.items()]


def refuse_doubtful(column: Column, profile: ColumnProfile) -> None:
    """Stop where a guess could silently spoil the column."""
    # Taken for categories, many different numbers among fewer words would lose their order.
    is_mostly_numbers = profile.n_numbers > profile.n_words > 0
    if column.kind == "nominal" and is_mostly_numbers and profile.n_distinct > _MOST_NUMBERED_CATEGORIES:
        raise InputError(
            f'Column "{column.name}" holds {profile.n_numbers:,} numbers, but text in {profile.n_words:,} '
            f'row(s), such as "{profile.first_word}". Mend those cells, list the text in data.missing, '
            "or list the column in data.nominal or data.ignore."
        )
    if column.kind == "date" and profile.n_dates_in_doubt and column.day_first is None:
        raise InputError(
            f'The dates in column "{column.name}", such as "{profile.first_word}", could have the day or '
            "the month first. Say which: --set data.day_first=true, or false."
        )


def in_plain_types(table: pa.Table, columns: Sequence[Column]) -> pa.Table:
    return pa.table({column.name: column.plain(table[column.name]) for column in columns})


def read_rows(columns: Sequence[Column], wanted: tuple[Part, Ints]) -> pa.Table:
    """Some of a part's rows, ascending, in plain types."""
    part, rows = wanted
    tables = part.take([column.name for column in columns], rows)
    return pa.concat_tables(in_plain_types(table, columns) for table in tables)
