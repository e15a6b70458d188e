import re
import shutil

import pytest

from rarebird.io.location import Location
from rarebird.learners.base import Learner
from rarebird.pipeline.runner import claim_run
from rarebird.recipe import load_recipe
from tests.support import QUICK, make_table, model_bytes, rarebird_process, read_json

STEPS = [
    *("ingest", "schema", "gate", "preflight", "split", "duplicates", "sample", "suite", "features", "search"),
    *("windows", "build"),
    *("select", "encode", "rebalance", "train-forest", "baseline"),
    *("validate", "calibrate", "predict", "refit", "vocabularies", "evaluate"),
]
JUDGING = STEPS[-6:]


def steps_run(outcome):
    assert outcome.code == 0, outcome.err
    return re.findall(r"^(\S+) +[\d.]+ s$", outcome.err, re.MULTILINE)


@pytest.fixture
def data(save, table):
    return save(table)


@pytest.fixture
def run_again(rarebird, data):
    return lambda *arguments: rarebird("run", data, "--label", "label", "--out", "run", *QUICK, *arguments)


def test_a_run_leaves_the_documented_files(run_again, tmp_path):
    assert steps_run(run_again()) == STEPS
    run = tmp_path / "run"
    assert load_recipe(run / "recipe.yaml").train.forest.trees == 20
    assert read_json(run / "features.json")["kept"][0] == "amount"
    assert list(read_json(run / "metrics.json")["seconds"]) == [step.split("-")[0] for step in STEPS]
    assert {file.suffix for file in (run / "model").rglob("*.*")} == {".json", ".npy"}
    assert not list(run.rglob(".temporary*"))


@pytest.mark.parametrize(
    ("change", "redone"),
    [
        ("seed=0", []),
        ("gate.min_rows=11", ["gate", "evaluate"]),
        ("gate.max_duplicates=0.5", ["duplicates", "evaluate"]),
        ("train.learners=[forest,aode]", ["train-aode", *JUDGING]),
        ("train.combine=best", ["calibrate", "predict", "refit", "vocabularies", "evaluate"]),
        ("train.knn.neighbours=3", []),
        ("rebalance.method=rus", ["rebalance", "train-forest", *JUDGING]),
        ("select.keep=2", STEPS[12:]),
        ("split.folds=2", ["crossvalidate", "evaluate"]),
        ("decide.goal=f_beta", ["preflight", "evaluate"]),
        ("data.ignore=noise", STEPS[1:]),
    ],
)
def test_a_rerun_redoes_only_what_a_change_touches_and_equals_a_fresh_run(change, redone, run_again, train, data):
    run_again()
    assert steps_run(run_again("--set", change)) == redone
    assert model_bytes("run") == model_bytes(train(data, "--set", change))


def test_a_suite_that_is_added_or_edited_trains_nothing_again(run_again, tmp_path):
    run_again()
    suite = shutil.copy("run/suite.json", tmp_path / "mine.json")
    for _ in range(2):
        assert steps_run(run_again("--set", f"gate.suites={suite}")) == ["gate", "evaluate"]
        suite.write_text(suite.read_text() + "\n")


def test_changed_data_or_a_deleted_result_is_noticed(run_again, data, tmp_path):
    run_again()
    (tmp_path / "run" / "report.html").unlink()
    assert steps_run(run_again()) == ["evaluate"]
    make_table(seed=5).to_csv(data, index=False)
    assert steps_run(run_again()) == STEPS


def test_a_stage_cut_short_is_redone_and_the_earlier_model_outlives_it(run_again, monkeypatch, train, data):
    run_again()
    before, save = model_bytes("run"), Learner.save

    def fill_the_disk(learner, folder):
        save(learner, folder)
        raise OSError("No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(Learner, "save", fill_the_disk)
        outcome = run_again("--set", "seed=3")
    assert (outcome.code, model_bytes("run")) == (1, before)
    assert steps_run(run_again("--set", "seed=3")) == STEPS[15:]
    assert model_bytes("run") == model_bytes(train(data, "--set", "seed=3"))


def test_stages_run_one_by_one_on_either_engine_give_the_same_model(run_again, rarebird, tmp_path):
    run_again()
    before = model_bytes("run")
    shutil.move("run", "moved")
    shutil.rmtree("moved/stages")
    shutil.rmtree("moved/model")
    assert steps_run(rarebird("stage", "ingest", "moved")) == ["ingest"]
    assert steps_run(rarebird("stage", "select", "moved")) == STEPS[1:13]
    assert steps_run(rarebird_process("stage", "evaluate", tmp_path / "moved", "--engine", "spark")) == STEPS[13:]
    assert model_bytes("moved") == before


def test_parquet_is_read_in_place_and_a_change_to_it_midway_is_refused(train, rarebird, save, table):
    file = save(table, ".parquet")
    run = train(file)
    assert not list(run.rglob("*.parquet"))
    table.head(2000).to_parquet(file)
    shutil.rmtree(run / "stages" / "encode")
    outcome = rarebird("stage", "encode", run)
    assert outcome.code == 2
    assert "changed while it was in use" in outcome.err


def test_every_method_can_be_none(run_again, tmp_path):
    outcome = run_again("--set", "select.method=none", "--set", "rebalance.method=none")
    metrics = read_json("run/metrics.json")
    assert outcome.code == 0
    assert metrics["rebalanced"]["weights"] == metrics["rows"]["train"]
    assert len(read_json("run/features.json")["kept"]) == 5
    assert "no model was trained" in run_again("--set", "train.learners=none").out
    assert not (tmp_path / "run" / "model").exists()


def test_a_folder_with_other_files_is_left_alone(run_again, tmp_path):
    (tmp_path / "run" / "model").mkdir(parents=True)
    assert run_again().code == 2
    assert [path.name for path in (tmp_path / "run").rglob("*")] == ["model"]


def test_two_runs_cannot_share_a_folder(run_again, data, tmp_path):
    recipe = load_recipe().changed({"data.path": str(data), "data.label": "label"})
    with claim_run(Location.of(tmp_path / "run"), recipe):
        outcome = run_again()
    assert outcome.code == 2
    assert "Another run is using" in outcome.err


def test_a_run_of_a_newer_format_is_refused(run_again, rarebird, tmp_path):
    run_again()
    (tmp_path / "run" / "run.json").write_text('{"format": 99}')
    for outcome in (run_again(), rarebird("stage", "train", "run")):
        assert outcome.code == 2
        assert "format 99" in outcome.err
