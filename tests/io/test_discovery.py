"""Folders whose files are not simply a table's rows."""

from pathlib import Path

import pytest

from rarebird.errors import InputError
from rarebird.io.discovery import find_files
from rarebird.io.location import Location

FILE = "lake/cases/data/year=2024/00000-0.parquet"


@pytest.fixture
def lake(table, rarebird):
    Location.of(FILE).write_bytes(table.to_parquet())
    return Location.of("lake")


@pytest.mark.parametrize("metadata", ["v1.metadata.json", "00001-9c1f.gz.metadata.json", "v2.metadata.json.gz"])
@pytest.mark.parametrize(
    "path",
    [
        *("lake", "lake/cases", "lake/cases/data", "lake/cases/data/year=2024"),
        *("lake/**/*.parquet", "lake/*/data", "lake/cases/data/*/*.parquet", "lake/cases/data/year=2024/*"),
    ],
)
def test_an_iceberg_table_is_not_taken_for_parquet(path, metadata, lake, rarebird):
    (lake / "cases/metadata" / metadata).write_text("{}")
    outcome = rarebird("inspect", path)
    assert (outcome.code, f"{lake}/cases is an Iceberg table" in outcome.err) == (2, True)


def test_an_iceberg_table_on_s3_is_not_either(s3):
    for name in (FILE, "lake/cases/metadata/v1.metadata.json"):
        Location.of(f"{s3}/{name}").write_text("{}")
    with pytest.raises(InputError, match="Iceberg"):
        find_files(f"{s3}/lake/cases/data/*/*.parquet")


def test_a_delta_table_s_partition_is_refused_too(lake):
    Path("lake/cases/data/_delta_log").mkdir()
    with pytest.raises(InputError, match="Delta"):
        find_files("lake/cases/data/year=2024")


def test_other_metadata_is_no_sign_of_iceberg_and_one_file_can_always_be_named(lake):
    (lake / "cases/metadata/columns.json").write_text("{}")
    assert find_files("lake/cases") == find_files("lake/cases/data") == [Location.of(FILE)]
    (lake / "cases/metadata/v1.metadata.json").write_text("{}")
    assert find_files(FILE) == [Location.of(FILE)]
