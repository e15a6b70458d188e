"""Public data sets, where a copy lies beside the checkout."""

import csv
import json

import pandas as pd
import pytest
from sklearn.datasets import load_svmlight_file

from tests.support import QUICK, REAL_DATA, learner_bytes, read_json


def rows_of(file):
    if not file.exists():
        return []
    with file.open() as lines:
        return list(csv.DictReader(lines, delimiter="\t"))


FORMATS = rows_of(REAL_DATA / "formats" / "expected.tsv")
PEERS = rows_of(REAL_DATA / "quality" / "peers.tsv")


@pytest.mark.parametrize("name", sorted({row["set"] for row in PEERS}))
@pytest.mark.slow
def test_the_default_recipe_is_calibrated_and_near_the_best_peer(name, rarebird):
    folder = REAL_DATA / "quality" / name
    arguments = (folder / "train.parquet", "--test", folder / "test.parquet", "--label", "label", "--out", "run")
    outcome = rarebird("run", *arguments)
    assert outcome.code == 0, outcome.err
    test = read_json("run/metrics.json")["test"]
    for key in ("tpr_x_tnr", "average_precision"):
        assert test[key] > max(float(row[key]) for row in PEERS if row["set"] == name) - 0.03
    assert abs(test["mean_probability"] * test["rows"] - test["positives"]) < 3 * test["positives"] ** 0.5


@pytest.mark.parametrize("expected", FORMATS, ids=lambda row: row["file"])
def test_each_format_is_counted_as_other_readers_count_it_and_trains(expected, rarebird):
    file, label = REAL_DATA / "formats" / expected["file"], ["--label", expected["label"]] * bool(expected["label"])
    if file.parent.name == "libsvm":
        # The list's row count for one of these is not that of the file itself.
        expected = expected | {"rows": load_svmlight_file(file)[0].shape[0]}
    inspection = json.loads(rarebird("inspect", file, *label, "--json").out)
    keys = ["rows", "missing_cells", "features", "numeric", "nominal"]
    assert {key: inspection[key] for key in keys} == {key: int(expected[key]) for key in keys}
    if not label:
        return
    classes = inspection["classes"]
    assert classes[expected["positive"]] == int(expected["positive_rows"])
    positive = min((value for value in classes if classes[value] >= 5), key=classes.get, default=None)
    if positive and inspection["rows"] >= 10:
        outcome = rarebird("run", file, *label, "--positive", positive, *QUICK)
        assert outcome.code == 0, outcome.err


@pytest.mark.parametrize("file", sorted(REAL_DATA.glob("raw/*/train.parquet")), ids=lambda file: file.parent.name)
def test_a_raw_table_needs_only_its_label_and_gives_one_model_from_parquet_and_from_csv(file, train, save):
    table = pd.read_parquet(file)
    table = table.sample(min(len(table), 4000), random_state=0)
    assert learner_bytes(train(save(table, ".parquet"))) == learner_bytes(train(save(table)))
