import bz2
import contextlib
import csv
import gzip
import io

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rarebird.config.data import ReadingOptions
from rarebird.errors import InputError
from rarebird.io import Location
from rarebird.io.formats import text as text_files
from rarebird.io.parsing.cells import Cells
from rarebird.io.parsing.column_types import Number
from rarebird.io.parsing.unreadable import UnreadableCell
from rarebird.io.source import open_source

CLEAN = "size,town,label\n1.5,Köln,yes\n1200,,no\n,Bonn,no\n-3,Bonn,no\n"
MEANING = {"size": ["1.5", "1200", None, "-3"], "town": ["Köln", None, "Bonn", "Bonn"], "label": ["yes"] + ["no"] * 3}


def meanings(file, known=("label",), **options):
    source = open_source(str(file), ReadingOptions(**options), known)
    columns = {name: [] for name in source.names}
    for part in source.parts:
        for table in part.read(source.names):
            for name, values in columns.items():
                cells = Cells.in_table(table, name)
                with contextlib.suppress(UnreadableCell):
                    is_id = cells.spellings and cells.spellings.is_serial.any()
                    cells = cells if is_id else Cells.of(Number().read(cells))
                spellings, places = cells.meanings()
                values += spellings.take(places).to_pylist()
    return columns


@pytest.fixture
def write(tmp_path):
    def to_file(content):
        (tmp_path / "data").write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / "data"

    return to_file


SAVED_AS = {
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace("1.5", "1,5").replace("1200", "1.200"),
    "thousands and a currency": CLEAN.replace("1200", '"$1,200"'),
    "a negative in brackets": CLEAN.replace("-3", "(3)"),
    "a trailing minus": CLEAN.replace("-3", "3-"),
    "a typeset minus": CLEAN.replace("-3", "\N{MINUS SIGN}3"),
    "a spreadsheet error": CLEAN.replace("\n,", "\n#DIV/0!,"),
    "full-width digits": CLEAN.replace("1200", "\uff11\uff12\uff10\uff10"),
    "single quotes": CLEAN.replace("Bonn", "'Bonn'"),
    "a percentage": CLEAN.replace("1.5", "150%"),
    "Windows line ends": CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "padding": CLEAN.replace(",", " , "),
    "blank lines": "\n" + CLEAN.replace("\n", "\n\n  \n"),
    "a title": "Sales, by town\nExported today\n\n" + CLEAN,
    "a padded title": "Sales,,\n,,\n" + CLEAN,
    "Excel's separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "missing spelled out": CLEAN.replace(",,", ",N/A,").replace("\n,", "\n?,"),
    "accents apart": CLEAN.replace("ö", "o\u0308"),
    "a byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode(), 1),
    "zstd": pa.compress(CLEAN.encode(), "zstd", asbytes=True),
}


@pytest.mark.parametrize("known", [("label",), ()])
@pytest.mark.parametrize("way", SAVED_AS)
def test_a_file_means_the_same_however_it_was_saved(way, known, write):
    assert meanings(write(SAVED_AS[way]), known) == MEANING


def test_a_file_with_no_header_loses_no_row(write):
    assert list(meanings(write(CLEAN.split("\n", 1)[1]), ["3"]).items()) == list(
        zip("123", MEANING.values(), strict=True)
    )


def test_row_names_and_trailing_separators_do_not_shift_columns(write):
    assert meanings(write("x,label\nr1,5,a\nr2,6,b\n"))["x"] == ["5", "6"]
    assert meanings(write("x,label\n5,a,\n6,b,\n"))["x"] == ["5", "6"]


def test_quotes_escaped_as_spark_writes_them(write):
    assert meanings(write('x,label\n"say \\"a,b\\" twice",y\n'))["x"] == ['say "a,b" twice']


def test_quotes_that_are_only_text_swallow_no_rows(write):
    texts = ['"Keep calm', "fine", 'she said "ok then']
    assert meanings(write("x\tlabel\n" + "".join(f"{text}\tham\n" for text in texts)))["x"] == texts
    texts = ["'90s'", "'80s'", "'til dawn", "rock", "'70s'"]
    assert meanings(write("x,label\n" + "".join(f"{text},a\n" for text in texts)))["x"] == texts


def test_a_header_is_found_among_values_that_look_like_it(write):
    assert meanings(write(",spam\n1.5,spam\n2.5,ham\n"), ["spam"])["spam"] == ["spam", "ham"]
    assert meanings(write("2021,2022\n5,6\n"), ["2022", "2021"]) == {"2021": ["5"], "2022": ["6"]}


def test_a_decimal_comma_in_one_file_holds_for_those_beside_it(tmp_path):
    (tmp_path / "a.csv").write_text("x;label\n8.500;a\n")
    (tmp_path / "b.csv").write_text("x;label\n1,5;a\n")
    assert meanings(tmp_path)["x"] == ["8500", "1.5"]


def test_long_serial_numbers_stay_distinct(write):
    serials = ["1234567890123456789", "1234567890123456788"]
    assert meanings(write("x,label\n" + "".join(f"{serial},a\n" for serial in serials)))["x"] == serials


def test_an_ambiguous_comma_is_not_guessed(write):
    file = write("x;label\n1,234;a\n5,678;b\n")
    with pytest.raises(InputError, match=r"data\.decimal"):
        meanings(file)
    assert meanings(file, decimal=",")["x"] == ["1.234", "5.678"]
    assert meanings(file, decimal=".")["x"] == ["1234", "5678"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN + '7,"Bonn, old,no\n8,Bonn,no\n', "line 6: this row does not end"),
        (CLEAN + '7,"Bonn, old,no\n8,"Bonn,no\n', "line 6: this row does not end"),
        ('a,b,label\n1.021,"1,2",x\n', 'the mark in "1.021"'),
        ("label\n1,5\n0,2\n", "line 2: the row has 2"),
        ("1.5\n0.1,0.2\n2,0.3\n", "line 1: the row has 1"),
        ("a,a,label\n1,2,x\n", 'more than one column named "a"'),
        ("", "is empty"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0", "neither"),
        (b"PAR1 and then nothing", "cannot be read as Parquet"),
        (gzip.compress(CLEAN.encode() * 99)[:-30], "cannot be read"),
    ],
)
def test_damage_is_named(content, message, write):
    with pytest.raises(InputError, match=message):
        meanings(write(content))


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_a_ragged_row_is_named_by_its_line(end, write, monkeypatch):
    monkeypatch.setattr(text_files, "CHUNK_BYTES", 101)
    with pytest.raises(InputError, match=r"line 1,203: the row has 2 cell\(s\), but the table has 3"):
        meanings(write(("a,b,label\n\n" + '1,"two\nlines",x\n' * 600 + "1,2\n1,2,x\n").replace("\n", end)))


@given(
    rows=st.lists(st.lists(st.text('ab ,;"\n\té', max_size=6), min_size=2, max_size=2), min_size=1, max_size=25),
    separator=st.sampled_from(",;\t|"),
    quoting=st.sampled_from([csv.QUOTE_ALL, csv.QUOTE_MINIMAL]),
    chunk_bytes=st.integers(1, 200),
)
def test_any_text_written_is_read_back_wherever_parts_are_cut(rows, separator, quoting, chunk_bytes, tmp_path_factory):
    text, file = io.StringIO(), tmp_path_factory.getbasetemp() / "round-trip.csv"
    rows = [[*row, str(i)] for i, row in enumerate(rows)]
    csv.writer(text, delimiter=separator, quoting=quoting).writerows([["x", "y", "label"], *rows])
    file.write_bytes(text.getvalue().encode())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(text_files, "CHUNK_BYTES", chunk_bytes)
        source = open_source(str(file), ReadingOptions(), ["label"])
    tables = [table for part in source.parts for table in part.read(source.names, verbatim=source.names)]
    assert [list(row.values()) for table in tables for row in table.to_pylist()] == rows


@given(st.lists(st.floats(allow_nan=False), min_size=1), st.sampled_from(["{!r}", " {!r} ", "{:+.17e}", '"{!r}"']))
def test_numbers_are_the_same_by_the_fast_and_the_general_way(tmp_path_factory, numbers, style):
    file = tmp_path_factory.getbasetemp() / "numbers.csv"
    file.write_text("x,label\n" + "".join(f"{style.format(number)},a\n" for number in numbers))
    [part] = open_source(str(file), ReadingOptions(), ["label"]).parts
    for verbatim in ((), ["x"]):
        [table] = part.read(["x"], verbatim)
        np.testing.assert_array_equal(Number().read(Cells.of(table["x"])), numbers)


@given(st.lists(st.tuples(st.integers(0, 55), st.binary(max_size=3)), max_size=5))
def test_damaged_text_is_read_or_refused_but_never_crashes(tmp_path_factory, damage):
    content, file = bytearray(CLEAN.encode()), tmp_path_factory.getbasetemp() / "damaged.csv"
    for place, noise in damage:
        content[place : place + 1] = noise
    file.write_bytes(content)
    try:
        lengths = set(map(len, meanings(file).values()))
    except InputError as error:
        assert "damaged.csv" in str(error)
    else:
        assert len(lengths) == 1


@pytest.mark.parametrize("n_before", range(4))
def test_utf_8_whose_first_unusual_character_is_cut_by_the_end_of_the_head_is_utf_8(n_before, write, monkeypatch):
    monkeypatch.setattr(text_files, "HEAD_BYTES", len("town,label\nBonn,no\n") + n_before)
    assert meanings(write("town,label\nBonn,no\n日本,yes\n"))["town"] == ["Bonn", "日本"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-32", "cp1252"])
@pytest.mark.parametrize("n_head_bytes", range(60, 120, 4))
def test_the_encoding_is_found_wherever_the_head_ends(encoding, n_head_bytes, write, monkeypatch):
    monkeypatch.setattr(text_files, "HEAD_BYTES", n_head_bytes)
    file = write(("town,label\n" + "Köln€€,yes\n" * 50).encode(encoding))
    assert text_files.TextFile.in_its_encoding(Location.of(file)).encoding == encoding


def test_utf_8_is_that_whatever_encoding_a_cell_names(write):
    assert meanings(write("town,label\n<meta charset=cp1252>,no\nKöln,yes\n"))["town"][1] == "Köln"
