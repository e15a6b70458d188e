"""Counts of a column's cells by what they could mean, from which its type is decided."""

from dataclasses import dataclass, field
from typing import Annotated, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import Field

from rarebird.arrays import Codes, Words
from rarebird.io.parsing.cells import Cells
from rarebird.io.parsing.column_types import LOCAL, UTC, Category
from rarebird.io.parsing.date_numbers import DIGITS, from_numbers
from rarebird.io.parsing.spellings import CODE_NUMBER, FEW_VALUES, Spellings
from rarebird.kernels.hashing import SKETCH_SIZE, estimate_distinct, sketch_hashes
from rarebird.kernels.summary import summarise_numbers


@dataclass
class ColumnProfile:
    """A cell is a plain number, a word, a placeholder or missing. The other counts are of some of those."""

    n_numbers: int = 0
    n_infinite: int = 0
    n_fractional: int = 0
    n_padded: int = 0  # Such as 07 and 1.50.
    n_code_numbers: int = 0  # Such as 0389 and 9E3314.
    n_digit_dates: int = 0  # Such as 20240131.
    low: float = np.inf  # Also of those in another style.
    high: float = -np.inf
    narrowest: int | None = None  # Of the numbers that are written as text.
    widest: int = 0

    n_words: int = 0
    n_spaces: int = 0
    n_codes: int = 0
    n_capitals: int = 0  # Such as DE and EMEA.
    n_serial: int = 0  # Whole numbers that are too long for a float.
    n_styled: int = 0  # Numbers such as $1,000 and 5%.
    n_bounds: int = 0
    n_point_only: int = 0  # Such as 1.5.
    n_comma_only: int = 0
    n_marks_in_doubt: int = 0  # Such as 1,500.
    first_word: str | None = None  # In alphabetical order, so that row order does not matter.
    last_word: str | None = None

    n_dates: int = 0  # These three also count stored ones, which are numbers.
    n_times: int = 0
    n_durations: int = 0
    n_dates_in_doubt: int = 0  # Such as 01/02/2024.
    n_dates_day_first: int = 0  # Such as 13/02/2024.
    n_dates_month_first: int = 0
    zone: str | None = None  # As in `Datetime`.

    n_placeholders: int = 0
    n_none: int = 0  # Spelled just so, as is NA.
    n_na: int = 0
    spellings: list[str] = field(default_factory=list)  # Of numbers and words in text; one too many if not few.
    n_distinct: int = 0  # An estimate, exact for very few and within a few per cent for many.
    sketch: Annotated[Codes, Field(exclude=True)] = field(default_factory=lambda: np.zeros(SKETCH_SIZE, np.uint8))

    @classmethod
    def of(cls, cells: Cells, hashes: Words) -> Self:
        profile, spellings = cls(), cells.spellings
        numbers = cells.any_numbers
        summary = summarise_numbers(numbers if spellings and np.isnan(numbers).all() else cells.per_row(numbers))
        profile.n_numbers, profile.n_infinite, profile.n_fractional, profile.low, profile.high = summary
        if spellings:
            profile._count_text(cells, spellings)
        elif cells.are_stored_dates:
            profile.n_dates, profile.zone = profile.n_numbers, _named_zone(cells.stored_zone)
        elif pa.types.is_time(cells.stored.type):
            profile.n_times = profile.n_numbers
        elif pa.types.is_duration(cells.stored.type):
            profile.n_durations = profile.n_numbers
        for written, n_digits in DIGITS.items():
            if 19 * 10 ** (n_digits - 2) <= profile.low <= profile.high < 10**n_digits:
                profile.n_digit_dates = cells.count(~np.isnan(from_numbers(cells.numbers, written)))
        profile.sketch = sketch_hashes(Category().hashes(cells) if profile.n_code_numbers else hashes)
        return profile

    @property
    def n_filled(self) -> int:
        return self.n_numbers + self.n_words

    @property
    def day_first(self) -> bool | None:
        """None if no date shows it."""
        shows_order = self.n_dates_day_first or self.n_dates_month_first
        return self.n_dates_day_first > self.n_dates_month_first if shows_order else None

    @property
    def few_spellings(self) -> list[str]:
        return self.spellings if len(self.spellings) <= FEW_VALUES else []

    def _count_text(self, cells: Cells, spellings: Spellings) -> None:
        self.n_numbers = cells.count(spellings.is_number)
        filled = spellings.texts.take(np.flatnonzero(cells.is_filled)[: 10 * FEW_VALUES])  # Tidying may merge some.
        self.spellings = sorted(set(filled.to_pylist()))[: FEW_VALUES + 1]
        self.n_placeholders = cells.count(spellings.is_placeholder)
        self.n_none, self.n_na = cells.count(spellings.is_none), cells.count(spellings.is_na)
        if self.n_numbers:
            widths = spellings.lengths[spellings.is_number & cells.is_filled]
            self.narrowest, self.widest = widths.min().item(), widths.max().item()
            self.n_padded = cells.count(spellings.is_padded)
            self.n_code_numbers = self.n_padded and cells.count(spellings.is_number & spellings.matches(CODE_NUMBER))
        has_point, has_comma = ~np.isnan(spellings.styled)
        self.n_point_only, self.n_comma_only = cells.count(has_point & ~has_comma), cells.count(has_comma & ~has_point)
        self.n_marks_in_doubt = cells.count(has_point & has_comma & (spellings.styled[0] != spellings.styled[1]))
        if n_words := cells.count(spellings.is_word):
            self.n_words = n_words
            self._count_words(cells, spellings)

    def _count_words(self, cells: Cells, spellings: Spellings) -> None:
        is_word = spellings.is_word & cells.is_filled
        ends = pc.min_max(spellings.words.filter(is_word)).as_py()
        self.first_word, self.last_word = ends["min"], ends["max"]
        self.n_spaces = int((spellings.n_spaces * cells.entry_counts)[is_word].sum())
        self.n_capitals = cells.count(is_word & spellings.is_capitals)
        self.n_codes = cells.count(spellings.is_code & is_word)
        if not spellings.may_hold_quantities:
            return
        self.n_serial = cells.count(spellings.is_serial)
        self.n_styled = cells.count(is_word & ~np.isnan(spellings.styled).all(axis=0)) - self.n_serial
        self.n_bounds = cells.count(spellings.is_bound) if self.n_styled else 0
        self.n_times = cells.count(~np.isnan(spellings.times))
        self.n_durations = cells.count(~np.isnan(spellings.seconds)) - self.n_times
        if (seconds := spellings.seconds[is_word & ~np.isnan(spellings.seconds)]).size:
            self.low, self.high = min(self.low, seconds.min().item()), max(self.high, seconds.max().item())
        (month_first, day_first), offsets = spellings.dates
        fits_month, fits_day = ~np.isnan(spellings.dates.clocks)
        self.n_dates = cells.count(fits_month | fits_day)
        self.n_dates_in_doubt = cells.count(fits_month & fits_day & (month_first != day_first))
        self.n_dates_day_first = cells.count(fits_day & ~fits_month)
        self.n_dates_month_first = cells.count(fits_month & ~fits_day)
        for offset in np.unique(offsets[is_word & ~np.isnan(offsets)]).tolist():
            self.zone = _common_zone(self.zone, _zone_at(offset))

    def merge(self, other: Self) -> None:
        for name in _COUNTS:
            setattr(self, name, getattr(self, name) + getattr(other, name))
        self.low, self.high = min(self.low, other.low), max(self.high, other.high)
        self.narrowest = min(filter(None, (self.narrowest, other.narrowest)), default=None)
        self.widest = max(self.widest, other.widest)
        self.first_word = min(filter(None, (self.first_word, other.first_word)), default=None)
        self.last_word = max(filter(None, (self.last_word, other.last_word)), default=None)
        self.zone = _common_zone(self.zone, other.zone)
        self.spellings = sorted({*self.spellings, *other.spellings})[: FEW_VALUES + 1]
        np.maximum(self.sketch, other.sketch, out=self.sketch)

    def count_distinct(self) -> None:
        """Once all parts are merged."""
        self.n_distinct = min(estimate_distinct(self.sketch), self.n_filled)


_COUNTS = [name for name in ColumnProfile.__dataclass_fields__ if name.startswith("n_")]


def _zone_at(offset: float) -> str:
    hours, minutes = divmod(round(abs(offset) / 60), 60)
    return f"{'-' if offset < 0 else '+'}{hours:02}:{minutes:02}" if offset else UTC


def _named_zone(zone: str | None) -> str | None:
    return UTC if zone in ("Etc/UTC", "+00:00", "GMT") else zone


def _common_zone(a: str | None, b: str | None) -> str | None:
    return LOCAL if a and b and a != b else a or b
