"""What other programs write is given the right type, and read as it was meant, in a column and alone."""

from datetime import UTC, datetime

import numpy as np
import pyarrow as pa
import pytest

from rarebird.data.column_profile import ColumnProfile
from rarebird.data.inference import Evidence
from rarebird.io.parsing.cells import Cells


def read(values, name="x"):
    cells = Cells.of(pa.array(values), name)
    profile = ColumnProfile.of(cells, cells.hashes())
    profile.count_distinct()
    return Evidence(name, profile, len(values)).decide()[0], cells


@pytest.mark.parametrize(
    ("text", "offset"),
    [
        ("2023-05-06 14:53:42 EDT", -4),
        ("2023-05-06 14:53:42 CEST", 2),
        ("2023-05-06 14:53:42 -0700 PDT", -7),
        ("2023/05/06 2:53:42 PM GMT+1", 1),
        ("2023-05-06 14:53:42,000", 0),
        ("20230506T145342Z", 0),
        ("Sat May  6 14:53:42 2023", 0),
        ("Sat May 06 14:53:42 +0530 2023", 5.5),
        ("May 6, 2023 at 2:53:42 PM", 0),
        ("06MAY23:14:53:42", 0),
        ("2023年5月6日 14:53:42", 0),
    ],
)
def test_dates_keep_their_clock_and_their_instant(text, offset):
    kind, cells = read([text])
    clock = datetime(2023, 5, 6, 14, 53, 42)
    assert kind.read(cells).to_pylist() == [clock]
    assert kind.instants(cells).tolist() == [clock.replace(tzinfo=UTC).timestamp() - offset * 3600]


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("INTERVAL '1 02:00:00.5' DAY TO SECOND", 93_600.5),
        ("INTERVAL '-1 02:00:00' DAY TO SECOND", -93_600),
        ("INTERVAL '-0 02:00:00' DAY TO SECOND", -7200),
        ("1 02:00:00", 93_600),
        ("1.02:00:00", 93_600),
        ("-1.02:00:00", -93_600),
        ("26:00", 93_600),
        ("P-1DT22H0M0S", -7200),
        ("-1 day, 22:00:00", -7200),
        ("2 Days", 172_800),
        ("2 Hrs 1 Min", 7260),
        ("1 second", 1),
        ("5 seconds", 5),
    ],
)
def test_durations_are_seconds(text, seconds):
    kind, cells = read([text])
    assert (kind.name, kind.read(cells).to_pylist()) == ("duration", [seconds])


@pytest.mark.parametrize(
    ("text", "number"),
    [
        (" $ (1,436.54)", -1436.54),
        (" $    36.54 ", 36.54),
        (" $-   ", 0),
        (" -   € ", 0),
        ("(5.0%)", -0.05),
        ("(5.5 €)", -5.5),
        ("R$ 1.436,54", 1436.54),
        ("US$1,436.54", 1436.54),
        ("1 436,54 kr", 1436.54),
        ("₩1,436,000", 1_436_000),
    ],
)
def test_amounts_are_numbers(text, number):
    kind, cells = read([text, "7"])
    assert kind.read(cells).to_pylist() == [number, 7]


@pytest.mark.parametrize("blank", ["(null)", "[NULL]", "(blank)", "..", "---", "n.d.", "undefined", "Not Available"])
def test_a_placeholder_among_numbers_is_missing(blank):
    kind, cells = read([blank, *map(str, np.arange(100) / 4)])
    assert np.isnan(kind.read(cells)[0].as_py())


@pytest.mark.parametrize(
    "values",
    [["09:00-12:00", "09:00-17:00"], [*map(str, range(10_000, 90_000, 800)), "12345-6789", "22345-6789", "32345-678"]],
    ids=["spans of time", "postcodes"],
)
def test_codes_that_start_as_quantities_are_categories(values):
    assert read(values * 2)[0].name == "category"


@pytest.mark.parametrize(
    ("name", "expected"), [("balance_at_start", "number"), ("sales_per_day", "number"), ("paid_at", "datetime")]
)
def test_only_the_name_of_a_date_makes_one_of_a_number(name, expected):
    assert read(list(range(30_000, 50_000, 100)), name)[0].name == expected
