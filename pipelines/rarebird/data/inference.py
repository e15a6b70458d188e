"""Decide a column's type and format from its profile and its name, and say why."""

import re
from dataclasses import dataclass
from typing import Literal, Self

from rarebird.arrays import N_CODES
from rarebird.config.data import TypeName
from rarebird.data.column_profile import ColumnProfile
from rarebird.io.parsing.column_types import UTC, Boolean, Category, ColumnType, Datetime, Number, Seconds, Text
from rarebird.io.parsing.date_numbers import DIGITS, EXCEL, UNIX, format_of_number
from rarebird.io.parsing.spellings import FEW_VALUES, spell_one_number_twice
from rarebird.io.parsing.truths import are_truths

_ID_WORDS = {"id", "uuid", "guid", "key", "index", "nbr"}
_DATE_WORDS = {"date", "datetime", "day", "dt", "dob", "when", "created", "updated", "datum", "fecha"}
_TIME_WORDS = {"time", "timestamp", "ts", "epoch", "unix"}
_FEWEST_ROWS_TO_TELL = 30
_SPACES_IN_TEXT = 3  # Per cell, on average.
_NEARLY_ALL = 0.9  # Four standard errors of the distinct-value sketch below all.
_FEWEST_CODES = 3  # Fewer, among numbers, are likelier slips of the pen.
_EXCEL_1950_TO_2050, _UNIX_2001_TO_2038 = (18_264, 54_789), (1e9, 2**31)


def words_of(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()) or [""]


@dataclass(frozen=True)
class Declared:
    """What the recipe, or a file's own header, says of a column."""

    by: str
    type: TypeName | Literal["nominal"]  # That is, anything but an order or a quantity.
    format: str | None = None


@dataclass(frozen=True)
class Evidence:
    """All that a column's type is decided from."""

    name: str
    profile: ColumnProfile
    n_rows: int
    is_time: bool = False  # The recipe says that it orders the rows.
    is_quantity: bool = False  # The recipe uses it in a way that no id can serve.

    @classmethod
    def unnamed(cls, profile: ColumnProfile, n_rows: int) -> Self:
        return cls("", profile, n_rows, is_quantity=True)

    @property
    def _name_words(self) -> list[str]:
        return words_of(self.name)

    @property
    def is_named_as_id(self) -> bool:
        words = self._name_words
        return words[-1] in _ID_WORDS or words[0] in ("id", "unnamed")

    @property
    def _is_named_as_date(self) -> bool:
        """As is paid_at, but not balance_at_start or sales_per_day."""
        words = self._name_words
        return "per" not in words and (words[-1] in ("at", "on") or not _DATE_WORDS.isdisjoint(words))

    @property
    def _are_whole_numbers(self) -> bool:
        profile = self.profile
        return profile.n_numbers > 0 and not (profile.n_words or profile.n_fractional or profile.n_infinite)

    @property
    def _spells_truths(self) -> bool:
        profile = self.profile
        are_bits = not profile.n_numbers or (not profile.n_fractional and 0 <= profile.low <= profile.high <= 1)
        if profile.n_placeholders and len(profile.spellings) == 1:
            return False  # Beside "yes" alone, "none" is no missing value.
        return profile.n_words > 0 and are_bits and are_truths(profile.few_spellings)

    @property
    def _is_counter(self) -> bool:
        """Amounts can all differ too, but unlike a counter they leave gaps."""
        return self._are_whole_numbers and self.profile.high - self.profile.low < 2 * self.n_rows

    @property
    def names_each_row(self) -> bool:
        profile = self.profile
        if self.n_rows < _FEWEST_ROWS_TO_TELL or profile.n_distinct < _NEARLY_ALL * self.n_rows:
            return False
        if profile.n_words or profile.n_code_numbers:
            return profile.n_words + profile.n_code_numbers > profile.n_numbers or self.is_named_as_id
        return self._is_counter or (self._are_whole_numbers and self.is_named_as_id)

    @property
    def is_saved_index(self) -> bool:
        """As pandas saves it. After `concat` it repeats, and tells which frame a row came from."""
        has_its_name = re.fullmatch(r"unnamed 1|Unnamed: 0(\.\d+)?|index|level_0|_c0", self.name) is not None
        return (
            has_its_name
            and self._are_whole_numbers
            and self.profile.n_distinct >= min(_FEWEST_ROWS_TO_TELL, self.n_rows / 3)
            and self.profile.low >= 0
        )

    def _mostly(self, n_cells: int) -> bool:
        return n_cells > _NEARLY_ALL * self.profile.n_filled

    def _size_format(self) -> str | None:
        """The format of dates in which both its least and its greatest number are of our time."""
        profile = self.profile
        if profile.n_serial == profile.n_filled and profile.first_word and profile.last_word:
            low, high = float(profile.first_word), float(profile.last_word)
        elif profile.n_numbers > profile.n_words and profile.low <= profile.high:
            low, high = profile.low, profile.high
        else:
            return None
        if profile.n_digit_dates == profile.n_numbers > 0:
            return next(written for written, n_digits in DIGITS.items() if low < 10**n_digits)
        if _EXCEL_1950_TO_2050[0] <= low <= high <= _EXCEL_1950_TO_2050[1]:
            return EXCEL
        written = format_of_number(low)
        return written if written in UNIX and written == format_of_number(high) else None

    def _dates_as_numbers(self) -> str | None:
        """Their format. The more a format looks like any other number, the more the name must say."""
        profile, words = self.profile, set(self._name_words)
        if profile.n_words > profile.n_serial + profile.n_dates or (self.is_named_as_id and not self.is_time):
            return None
        written, is_named = self._size_format(), self.is_time or self._is_named_as_date
        if written is None or is_named:
            return written
        if written in UNIX and words & _TIME_WORDS:
            return written
        if written in DIGITS:
            return written if profile.n_distinct > 2 else None
        if written == EXCEL:
            return written if "timestamp" in words else None
        is_recent = (
            _UNIX_2001_TO_2038[0] <= profile.low / UNIX[written] <= profile.high / UNIX[written] < _UNIX_2001_TO_2038[1]
        )
        return written if is_recent and profile.n_distinct > FEW_VALUES and not self._is_counter else None

    def _number(self) -> Number:
        return Number("," if self.profile.n_comma_only > self.profile.n_point_only else ".")

    def _datetime(self, written: str | None) -> Datetime:
        order = self.profile.day_first
        if written and (fields := re.fullmatch(r"%([dm])\W*%[dm]\W*%[yY].*", written)):
            order = fields[1] == "d"
        return Datetime(order, UTC if written in UNIX else self.profile.zone, written)

    def _category(self, name: TypeName | None = None) -> Category:
        profile = self.profile
        keeps_na = profile.n_na > 0 and profile.n_capitals > _NEARLY_ALL * profile.n_filled
        n_missing = self.n_rows - profile.n_filled - profile.n_placeholders - profile.n_na * keeps_na
        blank = None if n_missing else "NA" if keeps_na else "None" if profile.n_none else None
        is_id = name == "id" if name else profile.n_distinct >= N_CODES
        return Category("id" if is_id else "category", keeps_na, blank)

    def _as_declared(self, declared: Declared) -> ColumnType:
        match declared.type:
            case "number":
                return self._number()
            case "boolean":
                return Boolean(as_numbers=not self.profile.n_words)
            case "nominal":
                return Boolean() if self._spells_truths else self._category()
            case "category" | "id":
                return self._category(declared.type)
            case "datetime":
                is_written = self._mostly(self.profile.n_dates)
                return self._datetime(declared.format or (None if is_written else self._size_format()))
            case "time" | "duration":
                return Seconds(declared.type)
            case "text":
                return Text()

    def _of_time(self) -> tuple[ColumnType, str] | None:
        profile = self.profile
        if self._mostly(profile.n_dates):
            return self._datetime(None), "its values are dates"
        if self._mostly(profile.n_times + profile.n_durations):
            if profile.n_times + profile.n_durations < profile.n_filled and profile.n_distinct <= FEW_VALUES:
                return None  # Such as 1h, 4h and "never".
            if profile.n_durations:
                return Seconds("duration"), "its values are lengths of time"
            return Seconds("time"), "its values are times of day"
        if written := self._dates_as_numbers():
            return self._datetime(written), "its numbers fit that format of dates"
        return None

    def _of_numbers(self) -> tuple[ColumnType, str] | None:
        """For a column with more numbers than anything else."""
        profile = self.profile
        n_numbers = profile.n_numbers + profile.n_styled
        n_others, is_varied = profile.n_filled - n_numbers, profile.n_distinct > FEW_VALUES
        if n_others > n_numbers or profile.n_bounds == n_numbers > 0 or (n_others and not is_varied):
            return None
        if n_others and profile.n_codes + profile.n_serial >= max(_FEWEST_CODES, _NEARLY_ALL * n_others):
            return self._category(), "some of its values are codes, so its numbers are too"
        # Padded to one width, as times such as 0930 are, many numbers stay apart and keep their order.
        is_padded = profile.n_distinct >= N_CODES and profile.narrowest == profile.widest and not profile.n_infinite
        is_measured = is_padded or (is_varied and profile.n_fractional > profile.n_numbers / 10)
        if (profile.n_code_numbers and not is_measured) or spell_one_number_twice(profile.few_spellings):
            return self._category(), "its numbers are written as codes are, as in 0389"
        if n_others:
            return self._number(), f"its values are numbers, but for {n_others:,} cell(s) that must be mended"
        if self.is_quantity or profile.n_styled:
            return self._number(), "its values are numbers"
        if self.names_each_row or self.is_saved_index:
            return self._category("id"), "it numbers the rows"
        if self._are_whole_numbers and self.is_named_as_id and is_varied:
            return self._category("id"), "it has many whole numbers, and the name of an id"
        return self._number(), "its values are numbers"

    def decide(self, declared: Declared | None = None) -> tuple[ColumnType, str]:
        profile = self.profile
        if declared:
            return self._as_declared(declared), f"{declared.by} says so"
        if of_time := self._of_time():
            return of_time
        if self._spells_truths:
            return Boolean(), "its values spell true and false"
        if self._are_whole_numbers and 0 <= profile.low <= profile.high == 1:
            return Boolean(as_numbers=True), "its values are 1 and 0"
        if of_numbers := self._of_numbers():
            return of_numbers
        is_varied = profile.n_distinct >= max(_FEWEST_ROWS_TO_TELL, profile.n_words / 4)
        if is_varied and profile.n_spaces >= _SPACES_IN_TEXT * profile.n_words > 0:
            return Text(), "its values are varied, and have several words each"
        category = self._category()
        return category, f"it has {'many' if category.name == 'id' else 'few'} values, and not all are numbers"
