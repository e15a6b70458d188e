"""Times of day and durations, as seconds."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rarebird.arrays import Floats

SECONDS_A_DAY = 86_400
# Hours from UTC. CST and BST are those of America and Britain, and IST is too ambiguous to read.
_ZONES = {"z": 0, "utc": 0, "gmt": 0, "bst": 1, "cet": 1, "cest": 2, "eet": 2, "eest": 3, "jst": 9}
_ZONES |= {"est": -5, "edt": -4, "cst": -6, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7}
CLOCK = (
    r"(?P<hour>\d{1,2}):(?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d+)?))? ?(?P<half>[ap]\.?m\.?)?"
    rf" ?(?P<zone>{'|'.join(_ZONES)})?(?:(?P<zone_hours>[+-]\d\d?):?(?P<zone_minutes>\d\d)?(?: [a-z]{{3,4}})?)?"
    r"(?:\[[\w/]+\])?"
)
_SPAN = r"^\d+:\d\d ?-"  # 09:00-17:00 has no offset.
# Letters are in lower case, or codes such as 3D and 12H would be durations.
_UNITS = r"(?:(?i:days?|hours?|hrs?|minutes?|mins?|seconds?|secs?)|d|h|m|s|ms)"
_DURATION = (
    rf"^-?(?:(?:\d+(?:\.\d+)? ?{_UNITS},? ?)+"
    r"|(?:\d+(?: days?,? \+?|[ .]))?\d+:[0-5]\d:[0-5]\d(?:\.\d+)?|\d+:[0-5]\d"
    r"|INTERVAL '-?\d+ [\d:.]+' DAY TO SECOND"
    r"|P\d+D|P(?:-?\d+D)?T(?:\d+[HM]|\d+(?:\.\d+)?S)+)$"
)
_FOR_PANDAS = {
    r"^INTERVAL '(-?\d+) (.*)'.*": r"\1.\2",
    r"^(-?\d+)\.(\d+):(\d+):(.*)": r"\1d \2h \3m \4s",  # The sign is that of the whole...
    r"^(-?\d+) (\d+:)": r"\1 days \2",  # ...and here of the days alone.
    r"^(-?\d+:\d\d)$": r"\1:00",
    r"((?i:hr|min|sec))[sS]": r"\1",
    r"d([^a]|$)": r"D\1",
}


def _numbers(text: pa.Array) -> Floats:
    """0 for a part that is left out."""
    return pc.if_else(pc.equal(text, ""), "0", text).cast(pa.float64()).to_numpy()


def rewritten(words: pa.Array, replacements: Mapping[str, str]) -> pa.Array:
    """replacements: by pattern. Looking for one is far faster than replacing it."""
    if pc.any(pc.match_substring_regex(words, "|".join(replacements))).as_py():
        for pattern, replacement in replacements.items():
            words = pc.replace_substring_regex(words, pattern, replacement)
    return words


def read_clock(parts: pa.StructArray) -> tuple[Floats, Floats]:
    """From what `CLOCK` captures: the seconds since midnight, and the offset from UTC. NaN for none."""
    hour, minute = _numbers(parts.field("hour")), _numbers(parts.field("minute"))
    second = _numbers(pc.replace_substring(parts.field("second"), ",", "."))
    exists = (hour < 24) & (minute < 60) & (second < 61)
    is_am, is_pm = (np.asarray(pc.starts_with(parts.field("half"), half)) for half in "ap")
    hour = np.where(is_am | is_pm, hour % 12 + 12 * is_pm, hour)
    zone_hours, zone_minutes = _numbers(parts.field("zone_hours")), _numbers(parts.field("zone_minutes"))
    named = pa.array(_ZONES.values(), pa.float64()).take(pc.index_in(parts.field("zone"), pa.array(_ZONES.keys())))
    has_offset = np.asarray(pc.not_equal(parts.field("zone_hours"), ""))
    offsets = (zone_hours * 60 + np.copysign(zone_minutes, zone_hours)) * 60
    offsets = np.where(has_offset, offsets, named.to_numpy(zero_copy_only=False) * 3600)
    return np.where(exists, (hour * 60 + minute) * 60 + second, np.nan), offsets


def parse_times(words: pa.Array) -> Floats:
    """NaN where a word is no time of day."""
    seconds = np.full(len(words), np.nan)
    if pc.any(pc.match_substring(words, ":")).as_py():
        found = pc.extract_regex(pc.ascii_lower(words), f"^{CLOCK}$")
        seconds[np.asarray(found.is_valid())] = read_clock(found.drop_null())[0]
        seconds[np.asarray(pc.match_substring_regex(words, _SPAN).fill_null(False))] = np.nan
    return seconds


def parse_durations(words: pa.Array) -> Floats:
    """As pandas, Python, Spark, .NET or ISO 8601 write them, or as in 1h 30m. NaN where a word is none."""
    seconds = np.full(len(words), np.nan)
    is_duration = pc.match_substring_regex(words, _DURATION).fill_null(False)
    if is_duration.true_count:
        import pandas as pd

        spelled = rewritten(words.filter(is_duration), _FOR_PANDAS)
        seconds[np.asarray(is_duration)] = pd.to_timedelta(spelled.to_pylist(), errors="coerce").total_seconds()
    return seconds
