"""Times of day and durations, as seconds."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rarebird.arrays import Floats

SECONDS_A_DAY = 86_400
CLOCK = (
    r"(?P<hour>\d{1,2}):(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d+)?))? ?(?P<half>[ap]\.?m\.?)?"
    r" ?(?P<utc>z|utc|gmt)?(?:(?P<zone_hours>[+-]\d\d):?(?P<zone_minutes>\d\d)?)?(?:\[[\w/]+\])?"
)
# Units are in lower case, or codes such as 3D and 12H would be durations.
_UNITS = r"(?:days?|d|hours?|hrs?|h|minutes?|mins?|m|seconds?|secs?|s|ms)"
_DURATION = (
    rf"^-?(?:(?:\d+(?:\.\d+)? ?{_UNITS},? ?)+"
    r"|(?:\d+ days?,? \+?)?\d+:[0-5]\d:[0-5]\d(?:\.\d+)?"
    r"|P\d+D|P(?:\d+D)?T(?:\d+[HM]|\d+(?:\.\d+)?S)+)$"
)


def _numbers(text: pa.Array) -> Floats:
    """0 for a part that is left out."""
    return pc.if_else(pc.equal(text, ""), "0", text).cast(pa.float64()).to_numpy()


def read_clock(parts: pa.StructArray) -> tuple[Floats, Floats]:
    """From what `CLOCK` captures: the seconds since midnight, and the offset from UTC. NaN for none."""
    hour, minute, second = (_numbers(parts.field(name)) for name in ("hour", "minute", "second"))
    exists = (hour < 24) & (minute < 60) & (second < 61)
    is_am, is_pm = (np.asarray(pc.starts_with(parts.field("half"), half)) for half in "ap")
    hour = np.where(is_am | is_pm, hour % 12 + 12 * is_pm, hour)
    zone_hours, zone_minutes = _numbers(parts.field("zone_hours")), _numbers(parts.field("zone_minutes"))
    offsets = (zone_hours * 60 + np.copysign(zone_minutes, zone_hours)) * 60
    has_zone = np.asarray(pc.or_(pc.not_equal(parts.field("utc"), ""), pc.not_equal(parts.field("zone_hours"), "")))
    return np.where(exists, (hour * 60 + minute) * 60 + second, np.nan), np.where(has_zone, offsets, np.nan)


def parse_times(words: pa.Array) -> Floats:
    """NaN where a word is no time of day."""
    seconds = np.full(len(words), np.nan)
    if pc.any(pc.match_substring(words, ":")).as_py():
        found = pc.extract_regex(pc.ascii_lower(words), f"^{CLOCK}$")
        seconds[np.asarray(found.is_valid())] = read_clock(found.drop_null())[0]
    return seconds


def parse_durations(words: pa.Array) -> Floats:
    """As pandas, Python or ISO 8601 write them, or as in 1h 30m. NaN where a word is none."""
    seconds = np.full(len(words), np.nan)
    is_duration = pc.match_substring_regex(words, _DURATION).fill_null(False)
    if is_duration.true_count:
        import pandas as pd

        spelled = pc.replace_substring_regex(words.filter(is_duration), r"(hr|min|sec)s", r"\1")
        spelled = pc.replace_substring_regex(spelled, r"d([^a]|$)", r"D\1")
        seconds[np.asarray(is_duration)] = pd.to_timedelta(spelled.to_pylist(), errors="coerce").total_seconds()
    return seconds
