from datetime import UTC, datetime

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rarebird.io.parsing.dates import parse_dates

UNAMBIGUOUS = ["%Y-%m-%dT%H:%M:%SZ", "%Y/%m/%d %H:%M:%S", "%d.%m.%Y %H:%M:%S", "%d-%b-%y %I:%M:%S %p"]
UNAMBIGUOUS += ["%A, %B %d, %Y %H:%M:%S", "%a, %d %b %Y %H:%M:%S GMT"]


@given(st.datetimes(datetime(1970, 1, 1), datetime(2068, 1, 1)))
def test_any_time_is_read_back_in_every_spelling(moment):
    seconds = moment.replace(microsecond=0, tzinfo=UTC).timestamp()
    assert (parse_dates(pa.array([moment.strftime(style) for style in UNAMBIGUOUS])).clocks == seconds).all()
    either = parse_dates(pa.array([f"{moment:%m/%d/%Y %H:%M:%S}", f"{moment:%d-%m-%Y %H:%M:%S}"])).clocks
    assert either.diagonal().tolist() == [seconds, seconds]


@pytest.mark.parametrize("text", ["2024-03-01T05:30:00.25+05:30", "2024-02-29 20:30-03:30", "2024-03-01 01:00:00+01"])
def test_the_clock_and_its_offset_are_kept_apart(text):
    (clocks, offsets), moment = parse_dates(pa.array([text])), datetime.fromisoformat(text)
    assert (clocks[0, 0], offsets[0]) == (moment.replace(tzinfo=UTC).timestamp(), moment.utcoffset().total_seconds())


def test_codes_and_impossible_days_are_not_dates():
    words = ["1.2.10", "10-12", "30-39", "2023-02-29", "13/13/2024", "2024-01-01 25:00", "may", "abc-12-2020", None]
    assert np.isnan(parse_dates(pa.array(words)).clocks).all()
