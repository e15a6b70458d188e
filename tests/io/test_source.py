import datetime
import decimal
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest


@pytest.fixture
def inspect(rarebird):
    def call(*arguments):
        outcome = rarebird("inspect", *arguments, "--label", "label", "--json")
        assert outcome.code == 0, outcome.err
        return json.loads(outcome.out)

    return call


def test_a_file_a_folder_and_a_glob_give_one_table(inspect, table, save, tmp_path):
    folder = tmp_path / "parts [2024]"
    (folder / "inner").mkdir(parents=True)
    table[:1000].to_csv(folder / "a.csv", index=False)
    table[1000:][table.columns[::-1]].to_parquet(folder / "inner" / "b.parquet")
    for name in ("_SUCCESS", ".a.csv.crc", "README.md"):
        (folder / name).write_text("not a table")
    assert inspect(folder) == inspect(tmp_path / "parts*") == inspect(save(table))


def test_partition_folders_are_columns(inspect, table, save, tmp_path):
    table.to_parquet(tmp_path / "hive", partition_cols=["label", "count"])
    parted, whole = inspect(tmp_path / "hive"), inspect(save(table))
    assert parted["classes"] == whole["classes"]
    assert sorted(parted["columns"], key=str) == sorted(whole["columns"], key=str)


def test_files_with_other_columns_are_refused_by_name(rarebird, table, save, tmp_path):
    save(table), save(table.drop(columns="noise"))
    outcome = rarebird("inspect", tmp_path / "*.csv")
    assert outcome.code == 2
    assert 'only one has "noise"' in outcome.err


def test_a_delta_table_is_not_taken_for_parquet(rarebird, table, save, tmp_path):
    save(table, ".parquet")
    (tmp_path / "_delta_log").mkdir()
    assert "Delta" in rarebird("inspect", tmp_path).err


def test_a_spreadsheet_s_empty_rows_and_columns_are_not_data(inspect, tmp_path):
    (tmp_path / "sheet.csv").write_text("x,label,,\n1,a,,\n,,,\n2,b,,\n,,,\n")
    inspection = inspect(tmp_path / "sheet.csv")
    assert (inspection["rows"], inspection["features"], inspection["missing_cells"]) == (2, 1, 0)


def test_parquet_types_become_numbers_or_categories(inspect, tmp_path):
    columns = {
        "nested": [{"a": 1, "b": [2]}, None],
        "money": [decimal.Decimal("1.25"), None],
        "half": pa.array([1.5, None], pa.float16()),
        "huge": pa.array([2**64 - 1, None], pa.uint64()),
        "day": [datetime.date(1970, 1, 2), None],
        "uuid": pa.array([b"\xff" * 16, None], pa.binary(16)),
        "flag": [True, None],
        "kind": pa.array(["a", None]).dictionary_encode(),
        "digits": ["12", "NA"],
        "label": [1.0, float("nan")],
    }
    pq.write_table(pa.table(columns), tmp_path / "types.parquet")
    inspection = inspect(tmp_path / "types.parquet")
    assert {column["name"]: (column["kind"], column["max"], column["missing"]) for column in inspection["columns"]} == {
        "money": ("numeric", 1.25, 1),
        "half": ("numeric", 1.5, 1),
        "huge": ("nominal", None, 1),
        "uuid": ("nominal", None, 1),
        "day": ("date", None, 1),
        "flag": ("nominal", None, 1),
        "kind": ("nominal", None, 1),
        "digits": ("numeric", 12, 1),
    }
    assert inspection["classes"] == {"1.0": 1}


def test_parquet_text_that_is_not_utf8_is_refused_by_name(rarebird, tmp_path):
    pq.write_table(pa.table({"town": pa.array([b"K\xf6ln", b"Bonn"]).view(pa.string())}), tmp_path / "towns.parquet")
    outcome = rarebird("inspect", tmp_path / "towns.parquet")
    assert outcome.code == 2
    assert "towns.parquet cannot be read as Parquet" in outcome.err
