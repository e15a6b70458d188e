"""Sheets with cells far from their table."""

import json

import openpyxl
import pytest
from openpyxl.styles import Font

from tests.support import rarebird_process


@pytest.fixture
def book():
    book = openpyxl.Workbook()
    for row in [("x", "label"), *((number, "ab"[number % 2]) for number in range(20))]:
        book.active.append(row)
    return book


@pytest.mark.parametrize(("cell", "value"), [("XFD5000", "note"), ("XFD1048576", 1), ("C1048576", True), ("XFD1", 1)])
def test_a_stray_cell_is_refused_by_its_address(cell, value, book, tmp_path):
    book.active[cell] = value
    book.save(tmp_path / "book.xlsx")
    outcome = rarebird_process("inspect", tmp_path / "book.xlsx")  # Out of memory, calamine would end this process.
    assert (outcome.code, f"43 values, but reaches as far as {cell}" in outcome.err) == (2, True), outcome.err


def test_a_far_cell_that_is_only_formatted_or_on_another_sheet_does_no_harm(book, rarebird):
    book.active["XFD5000"].font = Font(bold=True)
    book.create_sheet("Notes")["XFD5000"] = "note"
    book["Notes"]["A1"] = "note"
    book.save("book.xlsx")
    assert 'Sheet "Notes"' in rarebird("inspect", "book.xlsx").err
    assert json.loads(rarebird("inspect", "book.xlsx", "--set", "data.sheet=Sheet", "--json").out)["rows"] == 20
