"""Public data sets, where a copy lies beside the checkout."""

import csv

import pytest

from tests.support import REAL_DATA, read_json


def rows_of(file):
    if not file.exists():
        return []
    with file.open() as lines:
        return list(csv.DictReader(lines, delimiter="\t"))


PEERS = rows_of(REAL_DATA / "quality" / "peers.tsv")


@pytest.mark.parametrize("name", sorted({row["set"] for row in PEERS}))
def test_the_default_recipe_ranks_about_as_well_as_the_peers(name, rarebird):
    folder = REAL_DATA / "quality" / name
    arguments = (folder / "train.parquet", "--test", folder / "test.parquet", "--label", "label", "--out", "run")
    outcome = rarebird("run", *arguments)
    assert outcome.code == 0, outcome.err
    weakest = min(float(row["roc_auc"]) for row in PEERS if row["set"] == name)
    assert read_json("run/metrics.json")["test"]["roc_auc"] > weakest - 0.01
