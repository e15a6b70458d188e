"""Dates as people write them. Whether 01/02 has the day first is for its whole column to say."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rarebird.arrays import Floats

_MONTHS = [
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
]
_MONTH_NAMES = pa.array([*_MONTHS, *(month[:3] for month in _MONTHS), *[""] * 8, "sept"])
_DATE = (
    r"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    r"(?P<a>\d{1,4}|[a-z]{3,9})(?P<mark>[-/. ]+)(?P<b>\d{1,2}|[a-z]{3,9})(?:st|nd|rd|th)?(?:[-/., ]+(?P<c>\d{1,4}))?"
    r"(?:(?:t|,? +)(?P<hour>\d{1,2}):(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d+)?))? ?(?P<half>am|pm)?"
    r" ?(?:z|utc|gmt|(?P<zone_hours>[+-]\d\d):?(?P<zone_minutes>\d\d)?)?)?$"
)
_SHORTEST_DATE = 6  # As in 1/2/24.
_NEWEST_SHORT_YEAR = 68  # As in POSIX: 68 is 2068, and 69 is 1969.


def _numbers(text: pa.Array, absent: float = np.nan) -> Floats:
    is_number = pc.match_substring_regex(text, r"\d")
    numbers = pc.if_else(is_number, text, pa.scalar(None, text.type)).cast(pa.float64())
    return numbers.fill_null(absent).to_numpy()


def _month_numbers(text: pa.Array) -> Floats:
    return pc.index_in(text, _MONTH_NAMES).cast(pa.float64()).to_numpy(zero_copy_only=False) % 12 + 1


def _days(year: Floats, month: Floats, day: Floats) -> Floats:
    """Since 1970; NaN for a day that does not exist."""
    exists = (year >= 1000) & (month >= 1) & (month <= 12) & (day >= 1)
    months = np.where(exists, (year - 1970) * 12 + month - 1, 0).astype(np.int64).astype("datetime64[M]")
    first, after = (each.astype("datetime64[D]").astype(np.float64) for each in (months, months + 1))
    return np.where(exists & (first + day <= after), first + day - 1, np.nan)


def _seconds_into_day(parts: dict[str, pa.Array]) -> Floats:
    hour, minute, second = (_numbers(parts[name], 0) for name in ("hour", "minute", "second"))
    zone_hours, zone_minutes = _numbers(parts["zone_hours"], 0), _numbers(parts["zone_minutes"], 0)
    is_am, is_pm = (np.asarray(pc.equal(parts["half"], half)) for half in ("am", "pm"))
    exists = (hour < 24) & (minute < 60) & (second < 61)
    hour = np.where(is_am | is_pm, hour % 12 + 12 * is_pm, hour)
    minutes = (hour - zone_hours) * 60 + minute - np.copysign(zone_minutes, zone_hours)
    return np.where(exists, minutes * 60 + second, np.nan)


def parse_dates(words: pa.Array) -> Floats:
    """Seconds since 1970 in UTC, as (2, n): read with the month first, and with the day first.

    NaN where a word is no date in that reading. The two agree where its spelling leaves no doubt.
    """
    seconds = np.full((2, len(words)), np.nan)
    if not pc.any(pc.greater_equal(pc.binary_length(words), _SHORTEST_DATE)).as_py():
        return seconds  # Compiling the pattern takes longer than the rest of a small column's profile.
    found = pc.extract_regex(pc.ascii_lower(words), _DATE)
    if found.null_count == len(found):
        return seconds
    parts = dict(zip(found.type.names, found.drop_null().flatten(), strict=True))
    a, b, c = (_numbers(parts[name]) for name in "abc")
    a_month, b_month = _month_numbers(parts["a"]), _month_numbers(parts["b"])
    n_a, n_b, n_c = (np.asarray(pc.binary_length(parts[name])) for name in "abc")
    is_dotted = np.asarray(pc.starts_with(parts["mark"], "."))
    is_slashed = np.asarray(pc.equal(parts["mark"], "/"))
    is_named, year_first = ~np.isnan(a_month) | ~np.isnan(b_month), (n_a == 4) & ~np.isnan(a)

    # A short year needs more than dots or dashes, or versions and codes such as 1.2.10 would be dates.
    is_short = (n_c == 2) & (is_slashed | is_named | ((n_a == 2) & (n_b == 2) & is_dotted))
    year = np.where(is_short, c + np.where(c <= _NEWEST_SHORT_YEAR, 2000, 1900), c)
    day_first = _days(year, np.fmax(b, b_month), a)
    month_first = _days(year, np.fmax(a, a_month), b)
    is_month_alone = (n_c == 0) & (n_b == 2) & (a >= 1900) & (a <= 2100)
    only = np.where(year_first, _days(a, np.fmax(b, b_month), np.where(is_month_alone, 1, c)), day_first)
    only = np.where(np.isnan(a_month), only, month_first)
    days = np.where(year_first | is_named | is_dotted, only, [month_first, day_first])
    seconds[:, np.asarray(found.is_valid())] = days * 86_400 + _seconds_into_day(parts)
    return seconds
