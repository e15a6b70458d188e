"""Dates as people write them. Whether 01/02 has the day first is for its whole column to say."""

import contextlib
import re
from datetime import UTC, datetime
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rarebird.arrays import Floats
from rarebird.io.parsing.clocks import CLOCK, read_clock, rewritten

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
_DAY, _GAP = r"\d{1,2}(?:st|nd|rd|th)?", "[-/., ]+"
# By how a day is written, its format for strptime, or its formats with the month and with the day first.
# A short year needs more than dots or dashes, or versions and codes such as 1.2.10 would be dates.
_FORMATS = {
    rf"\d{{4}}{_GAP}\d{{1,2}}{_GAP}\d{{1,2}}": ["%Y %m %d"],
    rf"\d{{4}}{_GAP}{_MONTH}{_GAP}{_DAY}": ["%Y %b %d"],
    r"\d{8}": ["%Y%m%d"],
    rf"{_DAY}[-/., ]*{_MONTH}[-/., ]*\d{{4}}": ["%d %b %Y"],
    rf"(?:{_DAY}{_GAP}{_MONTH}{_GAP}|\d\d{_MONTH})\d\d": ["%d %b %y"],
    rf"{_MONTH}{_GAP}{_DAY}{_GAP}\d{{4}}": ["%b %d %Y"],
    rf"{_MONTH}{_GAP}{_DAY}{_GAP}\d\d": ["%b %d %y"],
    r"\d{1,2}\. ?\d{1,2}\. ?\d{4}": ["%d %m %Y"],
    r"\d\d\.\d\d\.\d\d": ["%d %m %y"],
    rf"\d{{1,2}}[-/ ]+\d{{1,2}}{_GAP}\d{{4}}": ["%m %d %Y", "%d %m %Y"],
    r"\d{1,2}/\d{1,2}/\d\d": ["%m %d %y", "%d %m %y"],
    rf"(?:19|20)\d\d{_GAP}\d\d": ["%Y %m"],
    rf"(?:19|20)\d\d{_GAP}{_MONTH}": ["%Y %b"],
    rf"{_MONTH}[-/., ]*(?:19|20)\d\d": ["%b %Y"],
    r"\d\d[-/](?:19|20)\d\d": ["%m %Y"],
}
_ANY_DAY = re.compile("|".join(f"({written})" for written in _FORMATS))
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_DATE = rf"^{_WEEKDAY}(?P<day>{'|'.join(_FORMATS)})(?:(?:t|:|,? +(?:at )?){CLOCK})?$"
_RESPELLINGS = {
    r"^(\d{8})t(\d\d)(\d\d)(\d\d)": r"\1t\2:\3:\4",  # ISO 8601's basic format.
    rf"^{_WEEKDAY}({_MONTH} +\d\d?) (\d\d:\d\d:\d\d.*) (\d{{4}})$": r"\1 \3 \2",  # As ctime and `date` write it.
    r"^(\d{4})年(\d\d?)月(\d\d?)日": r"\1-\2-\3",
}
_PLAIN_ISO = r"^\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d(\.\d{1,6})?)?)?$"
_SHORTEST_DATE = 6  # As in 1/2/24.


class Dates(NamedTuple):
    """NaN stands for no date, and for no offset."""

    clocks: Floats  # (2, n): seconds since 1970 on the local clock, with the month first and with the day first.
    offsets: Floats  # From UTC, in seconds.

    @classmethod
    def none(cls, n: int) -> Dates:
        return cls(np.full((2, n), np.nan), np.full(n, np.nan))


def seconds_of(times: pa.Array) -> Floats:
    """Of Arrow's dates, timestamps, times or durations."""
    if pa.types.is_date(times.type):
        times = times.cast(pa.timestamp("ms"))
    ticks = times.view(pa.int32() if times.type.bit_width == 32 else pa.int64()).cast(pa.float64(), safe=False)
    return ticks.to_numpy(zero_copy_only=False) / {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}[times.type.unit]


def as_timestamps(seconds: Floats, zone: str | None = None) -> pa.Array:
    milliseconds = pa.array(np.round(seconds * 1000), from_pandas=True)
    return milliseconds.cast(pa.int64(), safe=False).cast(pa.timestamp("ms", zone))


def strptime(texts: pa.Array, pattern: str) -> Floats:
    return seconds_of(pc.strptime(texts, pattern, "s", error_is_null=True))


@lru_cache(1 << 16)
def _recognise(day: str) -> tuple[str, str, str]:
    """The day as strptime reads it, and its formats with the month first and with the day first."""
    found = _ANY_DAY.fullmatch(day)
    assert found and found.lastindex
    formats = list(_FORMATS.values())[found.lastindex - 1]
    plain = re.sub(rf"(?<=\d)(st|nd|rd|th)|(?<=sep)t\b|{_GAP}", " ", day)
    return plain, formats[0], formats[-1]


def _parse_days(days: pa.Array) -> Floats:
    """(2, n). A table has far fewer different days than rows."""
    coded = days.dictionary_encode()
    texts, *readings = map(np.array, zip(*map(_recognise, coded.dictionary.to_pylist()), strict=True))
    seconds = np.empty((2, texts.size))
    for reading, formats in zip(seconds, readings, strict=True):
        for pattern in set(formats.tolist()):
            reading[formats == pattern] = strptime(pa.array(texts[formats == pattern]), pattern)
    return seconds[:, coded.indices.to_numpy()]


def parse_dates(words: pa.Array) -> Dates:
    """The two readings agree where a word's spelling leaves no doubt."""
    dates = Dates.none(len(words))
    if not pc.any(pc.greater_equal(pc.binary_length(words), _SHORTEST_DATE)).as_py():
        return dates  # Compiling the patterns takes longer than the rest of a small column's profile.
    if pc.all(pc.match_substring_regex(words, _PLAIN_ISO)).as_py():
        with contextlib.suppress(pa.ArrowInvalid):  # One of the days does not exist.
            dates.clocks[:] = seconds_of(words.cast(pa.timestamp("us")))
            return dates
    found = pc.extract_regex(lower := pc.ascii_lower(words), _DATE)
    if found.null_count > words.null_count and (respelled := rewritten(lower, _RESPELLINGS)) is not lower:
        found = pc.extract_regex(respelled, _DATE)
    if found.null_count < len(found):
        is_date, parts = np.asarray(found.is_valid()), found.drop_null()
        seconds, dates.offsets[is_date] = read_clock(parts)
        dates.clocks[:, is_date] = _parse_days(parts.field("day")) + seconds
    return dates


def parse_with_format(texts: pa.Array, pattern: str) -> Dates:
    """By Python's strptime, which unlike Arrow's reads fractions of a second and keeps an offset."""
    dates = Dates.none(len(texts))
    for i, text in enumerate(texts.to_pylist()):
        with contextlib.suppress(ValueError):
            moment = datetime.strptime(text or "", pattern)
            dates.clocks[:, i] = moment.replace(tzinfo=UTC).timestamp()
            if (offset := moment.utcoffset()) is not None:
                dates.offsets[i] = offset.total_seconds()
    return dates
