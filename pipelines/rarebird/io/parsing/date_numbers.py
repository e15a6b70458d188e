"""Dates that are written as numbers."""

import numpy as np
import pyarrow as pa

from rarebird.arrays import Floats
from rarebird.io.parsing.clocks import SECONDS_A_DAY
from rarebird.io.parsing.dates import strptime

EXCEL = "excel"
UNIX = {"unix_s": 1, "unix_ms": 1e3, "unix_us": 1e6, "unix_ns": 1e9}  # Ticks a second.
DIGITS = {"%Y%m%d": 8, "%Y%m%d%H%M%S": 14}
EXCEL_DAYS_TO_1970 = 25_569
_END_OF_9999 = 253_402_300_800
_YEAR = 365.25 * SECONDS_A_DAY
_FROM_1974_TO_2100 = (4 * _YEAR, 130 * _YEAR)  # In this span, no number is a date in two of the formats.
NUMBER_FORMATS = (*DIGITS, EXCEL, *UNIX)


def from_numbers(numbers: Floats, written: str) -> Floats:
    """Seconds since 1970, or NaN for a number that is no date in this format."""
    if written in DIGITS:
        fits = (numbers >= 10 ** (DIGITS[written] - 1)) & (numbers < 10 ** DIGITS[written])
        whole = pa.array(numbers, mask=~fits | (numbers != np.floor(numbers))).cast(pa.int64(), safe=False)
        coded = whole.dictionary_encode(null_encoding="encode")
        return strptime(coded.dictionary.cast(pa.string()), written)[coded.indices.to_numpy()]
    seconds = (numbers - EXCEL_DAYS_TO_1970) * SECONDS_A_DAY if written == EXCEL else numbers / UNIX[written]
    return np.where(np.abs(seconds) < _END_OF_9999, seconds, np.nan)


def format_of_number(number: float) -> str | None:
    """The one in which it is a date of our time."""
    earliest, latest = _FROM_1974_TO_2100
    fitting = (each for each in NUMBER_FORMATS if earliest < from_numbers(np.array([number]), each)[0] < latest)
    return next(fitting, None)
