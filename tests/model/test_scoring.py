import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.metrics import roc_auc_score

from rarebird.io.formats import text as text_files
from tests.support import QUICK, make_table, rarebird_process


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scoring")
    make_table().to_csv(folder / "data.csv", index=False)
    assert rarebird_process("run", folder / "data.csv", "--label", "label", "--out", folder / "run", *QUICK).code == 0
    return shutil.move(folder / "run" / "model", folder / "moved")


@pytest.fixture
def new():
    return make_table(500, seed=1)


@pytest.fixture
def score(rarebird, model, save):
    def call(data, *arguments, model=model):
        file = save(data) if isinstance(data, pd.DataFrame) else data
        outcome = rarebird("score", model, file, "--out", "scores.parquet", *arguments)
        assert outcome.code == 0, outcome.err
        return pd.read_parquet("scores.parquet")

    return call


def test_columns_are_matched_by_name(score, new, save):
    expected = score(new)
    assert list(expected) == ["probability", "prediction"]
    assert score(new[new.columns[::-1]].drop(columns="label").assign(extra="x")).equals(expected)
    assert score(new.rename(columns=str.upper)).equals(expected)
    assert score(save(new, ".parquet")).equals(expected)
    assert score(save(new, sep=";", decimal=","), "--keep", "amount")["probability"].equals(expected["probability"])


def test_a_row_scores_the_same_alone(score, new):
    assert_array_equal([score(new[i : i + 1])["probability"][0] for i in range(8)], score(new)["probability"][:8])


def test_rows_come_out_in_order_of_file_then_row(score, new, tmp_path, monkeypatch):
    expected = score(new)
    monkeypatch.setattr(text_files, "CHUNK_BYTES", 300)
    (tmp_path / "in").mkdir()
    new = new.assign(id=[f"{i:04}" for i in range(500)])
    new[250:].to_parquet(tmp_path / "in" / "b.parquet")
    new[:250].to_csv(tmp_path / "in" / "a.csv", index=False)
    scores = score(tmp_path / "in", "--keep", "id", "--keep", "count")
    assert scores["id"].equals(new["id"])
    assert scores["probability"].equals(expected["probability"])


def test_a_row_with_nothing_in_it_keeps_its_place_and_no_rows_give_no_scores(score, new):
    new.loc[3] = None
    assert np.isfinite(score(new)["probability"]).sum() == 500
    assert score(new.head(0), "--keep", "colour").shape == (0, 3)


def test_unseen_categories_are_scored_as_missing_and_counted(score, new, rarebird, model, save):
    assert score(new.assign(colour="pink")).equals(score(new.assign(colour=None)))
    outcome = rarebird("score", model, save(new.assign(colour="pink")), "--out", "o.csv")
    assert 'unknown categories as missing: 500 cell(s) in "colour"' in outcome.out


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda new: new.drop(columns="amount"), 'lacks the model\'s feature(s) "amount"'),
        (
            lambda new: new.assign(amount=["1"] * 499 + ["lots"]),
            'Column "amount" holds numbers, but row 500 has "lots"',
        ),
    ],
)
def test_bad_input_is_refused_by_name_and_earlier_scores_stay(spoil, message, rarebird, model, new, save, tmp_path):
    assert rarebird("score", model, save(new), "--out", "o.csv").code == 0
    earlier = (tmp_path / "o.csv").read_text()
    outcome = rarebird("score", model, save(spoil(new)), "--out", "o.csv")
    assert outcome.code == 2
    assert message in outcome.err
    assert (tmp_path / "o.csv").read_text() == earlier
    assert not list(tmp_path.glob(".temporary*"))


def test_the_output_cannot_replace_the_input_or_other_files(rarebird, model, new, save, tmp_path):
    file = save(new)
    (tmp_path / "papers").mkdir()
    (tmp_path / "papers" / "thesis.txt").touch()
    for out in (file, tmp_path, "papers", "scores.xlsx"):
        assert rarebird("score", model, file, "--out", out).code == 2
    assert len(pd.read_csv(file).columns) == 6
    assert (tmp_path / "papers" / "thesis.txt").exists()


def test_spark_writes_the_same_scores_to_a_folder_of_parts(score, model, new, save, tmp_path):
    outcome = rarebird_process("score", model, save(new), "--out", tmp_path / "parts", "--engine", "spark")
    assert outcome.code == 0, outcome.err
    assert pd.read_parquet(tmp_path / "parts").equals(score(new))


def test_kept_text_is_no_formula_in_csv(rarebird, model, new, save):
    notes = ["=1+1", "@cmd", "-5", "007", "+x"]
    rarebird("score", model, save(new.head(5).assign(note=notes)), "--keep", "note", "--out", "o.csv")
    assert pd.read_csv("o.csv")["note"].tolist() == ["'=1+1", "'@cmd", "-5", "007", "'+x"]


def test_files_with_no_header_score_with_or_without_the_label(train, score, new, save):
    label_first = ["label", *new.columns[:-1]]
    run = train(save(make_table()[label_first], header=False), label="1")
    with_label = score(save(new[label_first], header=False), model=run)
    assert score(save(new[label_first[1:]], header=False), model=run).equals(with_label)
    assert roc_auc_score(new["label"] == "yes", with_label["probability"]) > 0.7


@pytest.mark.parametrize("name", ["model.json", "forest/nodes.npy", "manifest.json"])
def test_a_damaged_model_is_refused_by_name(name, rarebird, model, new, save):
    file = Path(shutil.copytree(model, "copy"), name)
    file.write_bytes(file.read_bytes()[:-9])
    outcome = rarebird("score", "copy", save(new), "--out", "o.csv")
    assert outcome.code == 2
    assert f"{name} is missing or damaged" in outcome.err


def test_a_model_of_a_newer_format_is_refused(rarebird, model, new, save):
    Path(shutil.copytree(model, "copy"), "manifest.json").write_text(json.dumps({"format": 99}))
    assert "format 99" in rarebird("score", "copy", save(new), "--out", "o.csv").err


def test_scoring_loads_neither_spark_nor_airflow(model, new, save, tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "rarebird", "score", model, save(new), "--out", "o.csv"]
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, check=True)
    loaded = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "numba" in loaded
    assert not loaded & {"pyspark", "airflow", "great_expectations"}


def test_scoring_reads_numbers_as_training_did(train, score, save, table, tmp_path):
    run = train(save(table.assign(amount=table["amount"] * 3000 + 0.5), sep=";", decimal=","))
    (tmp_path / "new.csv").write_text("amount;count;colour;noise;region\n8.500;3;red;0;N\n8500;3;red;0;N\n")
    assert score(tmp_path / "new.csv", model=run)["probability"].nunique() == 1


def test_an_order_of_dates_that_training_never_saw_must_be_given(train, score, rarebird, save):
    days = pd.date_range("2020-01-01", periods=1500)
    run = train(pd.DataFrame({"day": days, "label": days.month == 12}))
    file = save(pd.DataFrame({"day": ["03/12/2021"], "id": [1]}))
    assert "data.day_first" in rarebird("score", run, file, "--out", "o.csv").err
    flags = [score(file, "--set", f"data.day_first={first}", model=run)["prediction"][0] for first in (True, False)]
    assert flags == ["True", "False"]


def test_kept_cells_and_labels_are_not_reinterpreted(train, score, table, new, tmp_path):
    run = train(table.assign(label=np.where(table["label"] == "yes", 1, -1)), "--set", "data.missing=[-1]")
    kept = {"id": ["-1", "18446744073709551557"], "day": ["2024-01-05"] * 2}
    rows = new.head(2).assign(id=[-1, 18446744073709551557], day=kept["day"]).to_dict("records")
    (tmp_path / "new.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    scores = score(tmp_path / "new.jsonl", "--keep", "id", "--keep", "day", model=run)
    assert scores[["id", "day"]].to_dict("list") == kept
