import io
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from sklearn.datasets import dump_svmlight_file

from rarebird.config.data import ReadingOptions
from rarebird.errors import InputError
from rarebird.io.formats import text as text_files
from rarebird.io.parsing.cells import Cells
from rarebird.io.source import open_source
from tests.support import QUICK, learner_bytes, model_bytes, rarebird_process, read_json

ARFF_HEADER = """% A comment
@RELATION cases
@attribute amount real[-9, 9]
@attribute count integer
@attribute 'colour' {red, green, blue}
@attribute noise NUMERIC
@attribute region{N,E,S,W}
@attribute label {no,yes}
@data
"""


def as_arff(table):
    return ARFF_HEADER + table.to_csv(header=False, index=False, na_rep="?")


def as_quoted_arff(table):
    return ARFF_HEADER + "".join(
        ", ".join(map(repr, row)) + " % why\n" for row in table.astype(object).fillna("?").to_numpy().tolist()
    )


def as_sparse_arff(table):
    def line(row):
        return "{" + ", ".join(f"{i} {cell}" for i, cell in enumerate(row) if cell not in (0, "red", "N", "no")) + "}\n"

    return ARFF_HEADER + "".join(map(line, table.astype(object).fillna("?").to_numpy().tolist()))


def as_keel(table):
    return as_arff(table).replace("@data", "@inputs amount\n@outputs label\n@data").replace("?", "<null>")


def as_json_lines(table):
    return "".join(json.dumps(row.dropna().to_dict()) + "\n" for _, row in table.iterrows())


def as_workbook(table):
    with pd.ExcelWriter(content := io.BytesIO()) as book:
        pd.DataFrame({"About": ["Made up"]}).to_excel(book, sheet_name="Notes", index=False)
        table.to_excel(book, sheet_name="Cases", index=False, startrow=2, startcol=1)
        book.sheets["Cases"]["B1"] = "A title"
    return content.getvalue()


WRITERS = [as_arff, as_quoted_arff, as_sparse_arff, as_keel, as_json_lines, as_workbook]


def write(file, content):
    file.write_bytes(content if isinstance(content, bytes) else content.encode())
    return file


def read(file, reject=None):
    source = open_source(str(file), ReadingOptions())
    options = {"reject": reject} if reject else {}
    tables = [table for part in source.parts for table in part.read(source.names, **options)]
    return {name: [cell for table in tables for cell in table[name].to_pylist()] for name in source.names}


@pytest.mark.parametrize("writer", WRITERS)
def test_every_format_gives_the_model_of_the_csv(writer, table, train, tmp_path, monkeypatch):
    monkeypatch.setattr(text_files, "CHUNK_BYTES", 20_000)
    assert model_bytes(train(write(tmp_path / "data", writer(table)))) == model_bytes(train(table))


def test_all_formats_in_one_folder_on_spark(table, train, tmp_path):
    (tmp_path / "mixed").mkdir()
    for i, writer in enumerate(WRITERS):
        write(tmp_path / "mixed" / f"{i}.dat", writer(table[i :: len(WRITERS)]))
    outcome = rarebird_process("run", tmp_path / "mixed", "--out", tmp_path / "run", "--engine", "spark", *QUICK)
    assert outcome.code == 0, outcome.err
    assert model_bytes(tmp_path / "run") == model_bytes(train(table))


def test_libsvm_needs_no_label_and_files_of_different_widths_agree(rarebird, train, tmp_path):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(2000, 8)).round(3) * (rng.random((2000, 8)) < 0.4)
    x[:1000, 6:] = 0
    y = (x[:, 0] + rng.normal(size=2000) > 1.8).astype(int)
    (tmp_path / "in").mkdir()
    for name, rows in {"a": slice(1000), "b": slice(1000, None)}.items():
        dump_svmlight_file(x[rows], y[rows], str(tmp_path / "in" / name), zero_based=False)
    dense = pd.DataFrame(x, columns=[f"f{i}" for i in range(1, 9)]).assign(label=y)
    assert rarebird("run", "in", "--out", "sparse", *QUICK).code == 0
    assert learner_bytes("sparse") == learner_bytes(train(dense))

    dense[:1000].to_csv("dense.csv", index=False)
    rarebird("score", "sparse", "in/a", "--out", "a.csv"), rarebird("score", "sparse", "dense.csv", "--out", "b.csv")
    assert pd.read_csv("a.csv").equals(pd.read_csv("b.csv"))


def test_a_table_with_no_default_label_asks_for_one(rarebird, save, table):
    outcome = rarebird("run", save(table))
    assert (outcome.code, "--label" in outcome.err) == (2, True)


def test_two_sheets_of_data_must_be_told_apart(rarebird, table):
    with pd.ExcelWriter("book.xlsx") as book:
        table[:20].to_excel(book, sheet_name="May", index=False)
        table[:30].to_excel(book, sheet_name="June", index=False)
    assert 'sheets "May", "June"' in rarebird("inspect", "book.xlsx", "--label", "label").err
    assert json.loads(rarebird("inspect", "book.xlsx", "--set", "data.sheet=June", "--json").out)["rows"] == 30


def test_json_is_flattened_and_a_key_may_change_type_or_come_late(tmp_path):
    lines = '{"a": {"b": 1}, "list": [1]}\n\n{"a": {"b": "x"}, "late": true}\n'
    assert read(write(tmp_path / "data", lines)) == {"a.b": ["1", "x"], "late": [None, "True"]}
    with pytest.raises(InputError, match="not one object a line"):
        read(write(tmp_path / "data", '[{"a": 1},\n{"a": 2}]'))


def test_a_libsvm_index_past_the_limit_is_refused(tmp_path):
    with pytest.raises(InputError, match="the limit is 50,000"):
        read(write(tmp_path / "data", "1 3:1 999999999:1\n"))


GOOD = {
    "csv": ("x,label\n", "1,a\n"),
    "arff": ("@relation r\n@attribute x real\n@attribute label {a}\n@data\n", "1,a\n"),
    "libsvm": ("", "1 1:2.5 3:1\n"),
    "jsonl": ("", '{"x": 1, "label": "a"}\n'),
}


@pytest.mark.parametrize(
    ("kind", "bad"),
    [
        *[("csv", "1,a,extra"), ("csv", "1"), ("arff", "1,a,extra"), ("arff", "1,'open"), ("arff", "{7 1}")],
        *[("libsvm", "1 2:x"), ("libsvm", "1 what"), ("libsvm", "2:1"), ("jsonl", '{"x": 1,'), ("jsonl", "7")],
    ],
)
def test_a_malformed_row_is_handed_over_with_its_line(kind, bad, tmp_path, monkeypatch):
    monkeypatch.setattr(text_files, "CHUNK_BYTES", 150)
    header, good = GOOD[kind]
    content, malformed = f"{header}{good * 30}\n{bad}\n{good * 40}{bad}\n{good}", []
    assert len(read(write(tmp_path / "data", content), malformed.append)["label"]) == 71
    lines = [number for number, line in enumerate(content.splitlines(), 1) if line == bad]
    assert [(row.line, row.text) for row in malformed] == [(line, bad) for line in lines]


def test_a_few_malformed_rows_are_set_aside_but_many_stop_the_run_and_any_stops_scoring(attempt, rarebird, save, table):
    file = save(table)
    file.write_text(file.read_text() + "1,2\n" * 3)
    outcome, run = attempt(file)
    assert f"Set aside 3 malformed row(s). The first is {file}, line 3,002: the row has 2 cell(s)" in outcome.out
    set_aside = (run / "stages" / "ingest" / "data" / "set_aside.jsonl").read_text().splitlines()
    assert [json.loads(line)["line"] for line in set_aside] == [3002, 3003, 3004]
    assert sum(map(sum, read_json(run / "metrics.json")["rows"].values())) == 3000
    assert "line 3,002" in rarebird("score", run, file, "--out", "scores.csv").err

    file.write_text(file.read_text() + "1,2\n" * 50)
    outcome, _ = attempt(file)
    assert (outcome.code, "rows are malformed" in outcome.err) == (3, True)


@given(st.lists(st.lists(st.text("ab ,%{}'\"\\\n\té", min_size=1, max_size=6), min_size=2, max_size=2), min_size=1))
def test_any_arff_text_is_read_back_dense_or_sparse(tmp_path_factory, rows):
    def quoted(cell):
        return "'" + cell.replace("\\", "\\\\").replace("'", "\\'").replace("\n", "\\n") + "'"

    for line in ("{} , {}\n", "{{0 {},1 {} }}\n"):
        content = "@relation r\n@attribute x string\n@attribute y string\n@data\n"
        content += "".join(line.format(*map(quoted, row)) for row in rows)
        columns = read(write(tmp_path_factory.getbasetemp() / "round-trip.arff", content))
        assert list(map(list, zip(*columns.values(), strict=True))) == rows


@given(st.lists(st.dictionaries(st.integers(0, 30), st.floats(allow_nan=False), min_size=1), min_size=1))
def test_any_libsvm_numbers_are_read_back(tmp_path_factory, rows):
    content = "".join(f"-1 qid:3 {' '.join(f'{i}:{x!r}' for i, x in row.items())} # note\n" for row in rows)
    columns = read(write(tmp_path_factory.getbasetemp() / "round-trip.svm", content))
    assert columns.pop("label") == ["-1"] * len(rows)
    assert {f"f{i}" for row in rows for i in row} <= columns.keys()
    for name, values in columns.items():
        assert_array_equal(values, [row.get(int(name[1:]), 0) for row in rows])


@pytest.mark.parametrize("kind", ["arff", "libsvm", "jsonl"])
@given(damage=st.lists(st.tuples(st.integers(0, 90), st.binary(max_size=3) | st.sampled_from([b"{", b"'", b":"]))))
def test_damaged_text_is_read_or_refused_but_never_crashes(kind, damage, tmp_path_factory):
    content = bytearray((GOOD[kind][0] + GOOD[kind][1] * 8).encode())
    for place, noise in damage[:4]:
        content[place : place + 1] = noise
    try:
        source = open_source(str(write(tmp_path_factory.getbasetemp() / "damaged", bytes(content))), ReadingOptions())
        for table in (table for part in source.parts for table in part.read(source.names)):
            assert {Cells.of(column).hashes().size for column in table.columns} == {table.num_rows}
    except InputError as error:
        assert "damaged" in str(error)


def test_a_workbook_s_numbers_are_not_changed_by_its_text(rarebird):
    pd.DataFrame({"x": [1.021, 9.991], "choices": ["1,2", "2,3"]}).to_excel("book.xlsx", index=False)
    assert json.loads(rarebird("inspect", "book.xlsx", "--json").out)["columns"][0]["max"] == 9.991
