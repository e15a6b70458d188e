"""`Datetime.read` as part of an ONNX graph, for dates in ISO 8601 or in training's own format of numbers."""

import re
from collections.abc import Sequence
from functools import partial, reduce

import numpy as np

from rarebird.io.onnx_graph import DOUBLE, INT64, Graph
from rarebird.io.parsing.clocks import SECONDS_A_DAY
from rarebird.io.parsing.column_types import LOCAL, UTC, Datetime
from rarebird.io.parsing.date_numbers import DIGITS, EXCEL, EXCEL_DAYS_TO_1970, NUMBER_FORMATS, UNIX
from rarebird.io.parsing.spellings import MISSING_SPELLINGS, PLACEHOLDERS

_DAY = r"\d{4}-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])"
_ISO = rf"{_DAY}([ T]\d\d:\d\d(:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)?)?)?"
_IN_UTC = r".*(Z|[+-]00:00)"
_CYCLE_MONTHS, _CYCLE_DAYS = 4800, 146_097  # In 400 years, after which the calendar repeats.
_N_FIELDS = 8  # From the year to the offset's minutes.


def _text(text: str) -> np.ndarray:
    return np.array(text, object)


def _split(g: Graph, texts: str, mark: str, padding: str, n_pieces: int) -> list[str]:
    """The first pieces. With no mark, runs of spaces part them."""
    pieces = g("StringSplit", g("StringConcat", texts, _text(padding * n_pieces)), n_outputs=2, delimiter=mark)
    return [g("Gather", pieces, i, axis=2) for i in range(n_pieces)]


def _iso_fields(g: Graph, texts: str) -> list[str]:
    for mark, most in (("-", 3), (":", 3), ("T", 1), ("Z", 1), ("+", 1)):
        pieces = _split(g, texts, mark, mark, most + 1)
        texts = reduce(lambda a, b: g("StringConcat", g("StringConcat", a, _text(" ")), b), pieces)
    return list(map(g.as_doubles, _split(g, texts, "", " 0", _N_FIELDS)))


def _sum(g: Graph, terms: Sequence[str], factors: Sequence[float]) -> str:
    return reduce(partial(g, "Add"), map(partial(g, "Mul"), terms, map(float, factors), strict=True))


def _seconds(g: Graph, year: str, month: str, day: str, *clock: str) -> str:
    months = g("Sub", _sum(g, [year, month], [12, 1]), 1970 * 12 + 1.0)
    starts = np.arange(_CYCLE_MONTHS).astype("datetime64[M]").astype("datetime64[D]").astype(float)
    start = g("Gather", starts - 1, g("Mod", g("Cast", months, to=INT64), _CYCLE_MONTHS))
    days = _sum(g, [g("Floor", g("Div", months, float(_CYCLE_MONTHS))), start, day], [_CYCLE_DAYS, 1, 1])
    return _sum(g, [days, *clock], [SECONDS_A_DAY, 3600, 60, 1][: 1 + len(clock)])


def _from_numbers(g: Graph, numbers: str, written: str) -> str:
    if written == EXCEL:
        return g("Mul", g("Sub", numbers, float(EXCEL_DAYS_TO_1970)), float(SECONDS_A_DAY))
    if written in UNIX:
        return g("Div", numbers, float(UNIX[written]))
    year, *others = (g("Floor", g("Div", numbers, 10.0**place)) for place in range(DIGITS[written] - 4, -1, -2))
    return _seconds(g, year, *(g("Mod", field, 100.0, fmod=1) for field in others))


def read_dates(g: Graph, name: str, column_type: Datetime, missing: Sequence[str]) -> str:
    """Milliseconds since 1970 on the local clock. A graph cannot warn, so any other text makes it fail."""

    def matches(pattern: str) -> str:
        return g("RegexFullMatch", name, pattern=pattern)

    blanks = [*MISSING_SPELLINGS, *PLACEHOLDERS, *missing]
    is_missing = matches(rf"(?i)\s*({'|'.join(map(re.escape, blanks))})\s*")
    is_iso = matches(_ISO)
    if column_type.zone not in (None, LOCAL, UTC):  # A graph knows no time zones to move to.
        is_iso = g("And", is_iso, g("Not", matches(_IN_UTC)))
    *fields, zone_hours, zone_minutes = _iso_fields(g, g("Where", is_iso, name, _text("1970-01-01")))
    seconds, is_read = _seconds(g, *fields), g("Or", is_iso, is_missing)
    if column_type.zone == UTC:
        sign = g("Where", matches(r".*-\d\d:\d\d"), -1.0, 1.0)
        seconds = g("Sub", seconds, g("Mul", sign, _sum(g, [zone_hours, zone_minutes], [3600, 60])))
    if column_type.format in NUMBER_FORMATS:
        is_number = matches(r"-?\d+(\.\d*)?(e\+\d\d)?")
        numbers = _from_numbers(g, g.as_doubles(g("Where", is_number, name, _text("0"))), column_type.format)
        seconds, is_read = g("Where", is_number, numbers, seconds), g("Or", is_read, is_number)
    # The runtime's error names the node that fails.
    zero = g("Cast", g("Where", is_read, _text("0"), _text("?")), to=DOUBLE, name=f"{name} must be in ISO 8601")
    return g("Where", is_missing, np.nan, g("Round", g("Mul", g("Add", seconds, zero), 1000.0)))
