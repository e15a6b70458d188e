"""Neither the engine, nor its size, nor the order or the files of the rows changes the model."""

import numpy as np
import pandas as pd
import pytest

from rarebird.io.formats import text as text_files
from tests.support import QUICK, learner_bytes, make_table, model_bytes, rarebird_process, read_json, settings

SETTINGS = (*QUICK, "--set", "train.learners=[forest,aode]", "--set", "encode.block_rows=2000")


@pytest.fixture(scope="module")
def table():
    table = make_table(14_000)
    copies = table.head(400).assign(label=np.resize(["no", "no", "yes"], 400))  # Some with the other label.
    return pd.concat([table, copies], ignore_index=True)


@pytest.fixture(scope="module")
def reference(table, tmp_path_factory):
    folder = tmp_path_factory.mktemp("reference")
    table.to_csv(folder / "data.csv", index=False)
    outcome = rarebird_process("run", folder / "data.csv", "--label", "label", "--out", folder / "run", *SETTINGS)
    assert outcome.code == 0, outcome.err
    return folder / "run"


def assert_same(run, reference):
    assert model_bytes(run) == model_bytes(reference)
    assert learner_bytes(run) == learner_bytes(reference) != {}
    assert read_json(run / "features.json")["weights"] == read_json(reference / "features.json")["weights"]
    assert read_json(run / "metrics.json")["test"] == read_json(reference / "metrics.json")["test"]


def scatter(table, folder, n_files):
    folder.mkdir()
    shuffled = table.sample(frac=1, random_state=n_files)
    for i in range(n_files):
        shuffled[i::n_files].to_csv(folder / f"{i}.csv", index=False)
    return folder


@pytest.mark.parametrize(
    "change",
    [
        lambda table: table.sample(frac=1, random_state=0),
        lambda table: table.sort_values("label"),
        lambda table: table[table.columns[::-1]],
        lambda table: table.assign(row_id=np.arange(len(table)), site="same"),
    ],
    ids=["shuffled", "sorted by label", "columns reversed", "an identifier and a constant added"],
)
def test_on_rearranged_rows(change, table, reference, train):
    assert_same(train(change(table), *SETTINGS), reference)


@pytest.mark.parametrize("n_cores", [1, 2, 5])
def test_on_any_number_of_cores_and_pieces(n_cores, table, reference, train, monkeypatch):
    monkeypatch.setattr(text_files, "CHUNK_BYTES", 30_000 * n_cores)
    assert_same(train(table, *SETTINGS, "--cores", n_cores), reference)


def test_from_parquet(table, reference, train, save):
    assert_same(train(save(table, ".parquet", row_group_size=999), *SETTINGS), reference)


@pytest.mark.parametrize(("master", "n_files"), [("local[1]", 1), ("local[2]", 7), ("local-cluster[2,1,1024]", 3)])
def test_on_spark(master, n_files, table, reference, tmp_path):
    data, run = scatter(table, tmp_path / "data", n_files), tmp_path / "run"
    outcome = rarebird_process("run", data, "--label", "label", "--out", run, *SETTINGS, "--master", master)
    assert outcome.code == 0, outcome.err
    assert_same(run, reference)
    assert "WARN" not in outcome.out + outcome.err
    assert "WARN" in (run / "spark.log").read_text()


@pytest.mark.parametrize("rebalancing", ["ros", "rus"])
def test_global_learners_in_any_number_of_blocks(rebalancing, table, train):
    common = {
        "train.learners": "[forest,tree,tan,aode]",
        "train.forest.mode": "global",
        "rebalance.method": rebalancing,
    }
    one, many = (train(table, *settings(common | {"encode.block_rows": n_rows})) for n_rows in (20_000, 600))
    assert_same(many, one)


@pytest.mark.slow
def test_mllib_starts_spark_under_the_local_engine_and_its_model_scores_without_java(table, save, tmp_path):
    changes = settings({"train.learners": "logistic", "rebalance.method": "cluster"})
    outcome = rarebird_process("run", file := save(table), "--label", "label", "--out", tmp_path / "run", *changes)
    assert outcome.code == 0, outcome.err
    assert read_json(tmp_path / "run" / "metrics.json")["test"]["roc_auc"] > 0.8
    scored = rarebird_process(
        "score", tmp_path / "run", file, "--out", tmp_path / "out.csv", PATH="", JAVA_HOME="absent"
    )
    assert scored.code == 0, scored.err


def test_but_the_seed_does(table, reference, train):
    assert model_bytes(train(table, *SETTINGS, "--set", "seed=1")) != model_bytes(reference)


def test_fifty_rows_in_sixty_four_files_finish_on_spark(tmp_path):
    table = make_table(50).assign(label=np.resize(["no", "no", "yes"], 50))
    data = scatter(table, tmp_path / "data", 64)
    outcome = rarebird_process("run", data, "--label", "label", "--out", tmp_path / "run", "--engine", "spark")
    assert outcome.code == 0, outcome.err
    assert sum(map(sum, read_json(tmp_path / "run" / "metrics.json")["rows"].values())) == 50
