"""The quick ways to read one cell give what a table's reader does."""

from types import SimpleNamespace

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from rarebird.features.history.events import EventLayout
from rarebird.features.values import ColumnValues
from rarebird.io.parsing.cells import Cells
from rarebird.io.parsing.column_types import UTC, Category, Datetime, Number
from rarebird.io.parsing.spellings import hash_of_plain
from rarebird.model.row_cells import RowCells

LAYOUT = EventLayout(["time"], True, ["who", "x"], ["x"], ["who", "x"])
IDS = st.text("0123456789aeEfZ-_.:@", min_size=1, max_size=20) | st.sampled_from(["1e5", "-12", "0000-00-00", "007"])


@given(IDS)
def test_a_plain_id_has_the_hash_that_it_has_in_a_column(text):
    if (hashes := hash_of_plain(text)) is not None:
        assert_array_equal(hashes, Cells.of(pa.array([text])).hashes())


@pytest.mark.parametrize("zone", [None, UTC, "Europe/Oslo"])
@given(
    time=st.datetimes().filter(lambda each: 1800 < each.year < 2200),
    written=st.sampled_from([str, lambda each: each, lambda each: f"{each.isoformat()}Z"]),
    who=IDS | st.integers(-(10**18), 10**18),
    x=st.floats(-1e9, 1e9) | st.integers(0, 10**6) | st.sampled_from(["04109", "12.5", None]),
)
def test_a_row_is_the_event_that_it_is_in_a_table(zone, time, written, who, x):
    types, row = (
        {"time": Datetime(zone=zone), "who": Category("id"), "x": Number()},
        {"time": written(time), "who": who, "x": x},
    )
    encoding = SimpleNamespace(types=types, names=[], history=SimpleNamespace(layout=LAYOUT), notices=lambda _: {})
    cells = RowCells(SimpleNamespace(encoding=encoding, missing=(), decimal="."))
    table = pa.Table.from_pylist([row])
    assert_array_equal(cells.event(row), LAYOUT.read(table, types))
    assert cells.read("time", row["time"])[0].values == ColumnValues(table["time"], types["time"]).values
