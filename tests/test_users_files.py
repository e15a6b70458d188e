"""rarebird replaces or removes only what it wrote, and changes a run or a registry wholly or not at all."""

import json
import os
import resource
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import rarebird as package
from rarebird.config.recipe import Recipe
from rarebird.errors import InputError
from rarebird.io import Location
from rarebird.learners.trees.forest import Forest
from rarebird.model import scoring
from rarebird.pipeline.pruning import prune
from tests.support import QUICK, SMALL_BENCH, model_bytes, read_json, shown

MINE = b"id,probability,prediction\n1,0.5,rain\n"


@pytest.fixture
def data(table, tmp_path):
    table.to_csv(tmp_path / "data.csv", index=False)
    return "data.csv"


@pytest.fixture
def run_again(rarebird, data):
    return lambda *arguments: rarebird("run", data, "--label", "label", "--out", "run", *QUICK, *arguments)


@pytest.fixture
def run(run_again):
    assert run_again().code == 0
    return Path("run")


@pytest.mark.parametrize(
    ("command", "file"),
    [
        (("score", "run", "data.csv", "--out", "mine.csv", "--reasons", 2, "--keep", "colour"), "mine.csv"),
        (("score", "run", "data.csv", "--out", "mine.parquet"), "mine.parquet"),
        (("export", "run", "--onnx", "mine.onnx"), "mine.onnx"),
        (("structure", "data.csv", "--out", "g.json"), "g.json"),
        (("structure", "data.csv", "--out", "g.json"), "g.svg"),
        (("compare", "data.csv", "--label", "label", "--folds", 2, *QUICK, "--out", "."), "comparison.json"),
        (("compare", "data.csv", "--label", "label", "--folds", 2, *QUICK, "--out", "."), "comparison.html"),
        (("bench", *SMALL_BENCH, "--out", "."), "bench.json"),
    ],
    ids=lambda value: value if isinstance(value, str) else value[0],
)
def test_an_output_replaces_an_earlier_one_but_never_the_user_s_file(command, file, run, rarebird):
    Path(file).write_bytes(MINE)
    before, outcome = shown("."), rarebird(*command)
    assert (outcome.code, file in outcome.err, shown(".")) == (2, True, before)
    Path(file).unlink()
    assert [rarebird(*command).code, rarebird(*command).code] == [0, 0]


@pytest.mark.parametrize("name", ["other.parquet", "scores.parquet", "scores.csv"])
def test_another_table_or_scores_with_a_column_added_are_not_overwritten(name, run, rarebird, table):
    rarebird("score", run, "data.csv", "--out", "first.parquet")
    frame = pd.read_parquet("first.parquet").assign(reviewed="no") if "scores" in name else table
    frame.to_parquet(name) if name.endswith(".parquet") else frame.to_csv(name, index=False, quoting=1)
    before = Path(name).read_bytes()
    assert (rarebird("score", run, "data.csv", "--out", name).code, Path(name).read_bytes()) == (2, before)


def test_nothing_is_put_among_a_run_s_working_files(run, rarebird):
    outcome = rarebird("score", run, "data.csv", "--out", "run/stages/evaluate/scores.csv")
    assert (outcome.code, "working files" in outcome.err) == (2, True)


def test_files_in_the_model_folder_outlive_the_model_and_stay_out_of_the_registry(run, rarebird, run_again):
    assert rarebird("export", run, "--onnx", "run/model/model.onnx").code == 0
    assert rarebird("score", run, "data.csv", "--out", "run/model/forest/scores.csv").code == 0
    added = {name: content for name, content in shown(run).items() if name.endswith((".onnx", ".csv"))}
    assert rarebird("models", "promote", "models", run).code == 0
    assert not [name for name in shown("models") if name.endswith((".onnx", ".csv"))]
    assert rarebird("decide", run, "f_beta").code == 0
    assert run_again("--set", "train.learners=nb").code == 0
    assert added.items() <= shown(run).items()
    assert run_again("--set", "train.learners=none").code == 0
    assert {name: content for name, content in shown(run).items() if name.startswith("model")} == added


def test_an_edited_suite_stays_where_the_recipe_reads_it(run, run_again):
    suite = read_json(run / "suite.json")
    (run / "suite.json").write_text(edited := json.dumps(suite | {"expectations": suite["expectations"][:3]}))
    assert run_again("--set", "gate.suites=run/suite.json", "--set", "seed=1").code == 0
    assert (run / "suite.json").read_text() == edited
    (run / "data_docs" / "notes.txt").write_bytes(MINE)
    assert run_again("--set", "seed=1").code == 0
    assert list(shown(run / "data_docs")) == ["notes.txt"]


@pytest.mark.parametrize("name", ["suite.json", "report.html", "recipe.yaml"])
def test_any_other_edited_file_is_kept_under_another_name(name, run, run_again):
    edits = []
    for seed in (1, 2):
        (run / name).write_text(edited := (run / name).read_text() + " " * seed)
        edits.append(edited)
        assert run_again("--set", f"seed={seed}").code == 0
    assert [file.read_text() for file in sorted(run.glob("*.edited*"))] == edits


@pytest.mark.parametrize("content", ['{"id": 7}', '{"format": 1, "inputs": {}, "tool": "other"}', "[1]", "no JSON"])
def test_another_tool_s_run_is_neither_taken_over_nor_pruned(content, run_again, rarebird, tmp_path):
    (tmp_path / "run" / "model").mkdir(parents=True)
    for name in ("run.json", "model/weights.bin", "report.html", "recipe.yaml", "promotion.json"):
        Path("run", name).write_text(content)
    before = shown("run")
    assert [run_again().code, rarebird("decide", "run", "f_beta").code, rarebird("stage", "gate", "run").code] == [
        2
    ] * 3
    assert (prune(Location.of(tmp_path), 0, Location("/")), shown("run")) == ([], before)


@pytest.mark.parametrize("kept", [[], ["model/model.onnx", "notes.txt", "suite.json"]])
def test_pruning_removes_all_that_a_run_wrote_and_nothing_else(kept, run, tmp_path):
    for name in kept:
        (run / name).write_bytes(MINE)
    os.utime(run / "run.json", (0, 0))
    assert len(prune(Location.of(tmp_path), 0, Location("/"))) == 1
    assert sorted(str(file.relative_to(run)) for file in run.rglob("*") if file.is_file()) == kept
    assert run.exists() == bool(kept)


def test_a_job_keeps_the_model_that_it_began_with(run, rarebird, table, monkeypatch):
    Path("new").mkdir()
    for number in range(6):
        table.to_csv(f"new/{number}.csv", index=False)
    other = shutil.copytree(run, "other")
    assert rarebird("decide", other, "min_recall", "recall=1").code == 0
    expected, score_part = package.load(run).score(table)["prediction"].tolist(), scoring._score_part

    def replacing_the_model(*arguments):
        tallies = score_part(*arguments)
        shutil.copytree("other/model", "run/model", dirs_exist_ok=True)
        return tallies

    monkeypatch.setattr(scoring, "_score_part", replacing_the_model)
    assert rarebird("score", run, "new", "--out", "scores.csv", "--cores", 1).code == 0
    assert pd.read_csv("scores.csv")["prediction"].tolist() == expected * 6
    assert package.load(run).score(table)["prediction"].tolist() != expected


def test_decide_keeps_the_time_of_training_and_a_rerun_says_that_it_undoes_the_goal(run, rarebird, run_again):
    marker = run / "stages" / "train-forest" / "done.json"
    marker.write_text(json.dumps(read_json(marker) | {"finished": "2020-02-02T02:02:02Z"}))
    assert rarebird("decide", run, "f_beta", "beta=2").code == 0
    times = {read_json(run / name)["trained"] for name in ("metrics.json", "model/provenance.json")}
    assert times == {"2020-02-02T02:02:02+00:00"}
    assert "was f_beta beta=2, and is now tpr_x_tnr" in run_again().out
    with pytest.warns(UserWarning, match="was tpr_x_tnr, and is now g_mean"):
        package.run(recipe=run / "recipe.yaml", settings={"decide.goal": "g_mean"}, out=run)


@pytest.mark.parametrize(
    "mistake", [("--label", "lable"), ("--set", "data.ignore=absent"), ("--set", "seed=1")], ids=str
)
def test_a_rerun_that_is_refused_leaves_the_finished_run_as_it_was(mistake, run, run_again, monkeypatch):
    def refuse(*_):
        raise InputError("A learner's limit is passed.")

    monkeypatch.setattr(Forest, "fit", refuse)
    before = shown(run)
    assert (run_again(*mistake).code, shown(run)) == (2, before)
    assert " s\n" not in run_again().err


def test_an_edit_outlives_a_rerun_that_is_refused_and_the_next_one(run, run_again):
    (run / "suite.json").write_text(edited := (run / "suite.json").read_text() + " ")
    assert (run_again("--label", "lable").code, (run / "suite.json").read_text()) == (2, edited)
    assert run_again("--set", "seed=1").code == 0
    assert (run / "suite.edited.json").read_text() == edited


@pytest.mark.parametrize("command", [("stage", "evaluate", "run"), ("decide", "run", "tpr_x_tnr")], ids=str)
def test_after_an_interrupted_rerun_the_folder_is_the_finished_run(command, run, run_again, rarebird, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(Forest, "fit", interrupt)
    before = shown(run)
    assert (run_again("--set", "seed=1").code, shown(run)) == (130, before)
    assert (rarebird(*command).code, shown(run)["model/manifest.json"]) == (0, before["model/manifest.json"])


def test_after_a_rerun_that_the_gate_stopped_the_finished_run_can_still_be_decided(run, run_again, rarebird):
    before = model_bytes(run)
    assert run_again("--set", "data.missing=-1", "--set", "gate.min_rows=1000000").code == 3
    assert not read_json(run / "stages" / "gate" / "validation.json")["success"]
    assert rarebird("decide", run, "tpr_x_tnr").code == 0
    assert model_bytes(run) == before


@pytest.mark.parametrize("command", [("models", "promote", "models", "run"), ("decide", "run", "f_beta")], ids=str)
def test_a_limit_on_file_size_fails_with_its_cause_and_changes_nothing(command, run_again):
    assert run_again("--set", "train.learners=nb").code == 0
    before = shown(".")
    done = subprocess.run(
        [sys.executable, "-m", "rarebird", *command],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20_480, 20_480)),
    )
    assert (done.returncode, "File too large" in done.stderr, shown(".")) == (1, True, before), done.stderr


@pytest.mark.parametrize(
    "command",
    [("score", "run", "data.csv", "--out", "o.csv"), ("inspect", "data.csv"), ("structure", "data.csv")],
    ids=lambda command: command[0],
)
def test_a_setting_that_a_command_does_not_use_is_refused(command, run, rarebird):
    for unused in ("decide.goal=f_beta", "seed=1", "data={positive: a}"):
        outcome = rarebird(*command, "--set", unused)
        assert (outcome.code, "does not use" in outcome.err) == (2, True)
    assert rarebird(*command, "--set", "data={missing: '-1'}", "--set", "spark.conf.spark.a=1").code == 0


@pytest.mark.parametrize(
    ("key", "value", "is_secret"),
    [
        ("data.path", "s3://b/signup_date=2024-01-01/", False),
        ("data.path", "s3://b/t/hour=10:00/key=7/token=a/*.parquet", False),
        ("data.path", "s3://b/t.csv?X-Amz-Signature=abc", True),
        ("data.path", "jdbc:sqlserver://h;user=me;password=abc#select 1", True),
        ("data.path", "jdbc:postgresql://h/db?user=me&sslpassword=abc#select 1", True),
        ("data.path", "jdbc:mysql://(host=h,password=abc)/db#select 1", True),
        ("data.path", "jdbc:oracle:thin:me/abc@h:1521#select 1", True),
        ("spark.conf.spark.kubernetes.executor.secretKeyRef.AWS_SECRET_ACCESS_KEY", "lake:key", False),
        ("spark.conf.spark.kubernetes.driver.secrets.lake", "/etc/lake", False),
        ("spark.conf.spark.authenticate.secret.file", "/etc/spark/secret", False),
        ("spark.conf.spark.jars", "/opt/tokenizer.jar", False),
        ("spark.conf.spark.authenticate.secret", "abc", True),
        ("spark.conf.spark.executorEnv.AWS_SECRET_ACCESS_KEY", "abc", True),
        ("spark.conf.spark.driver.extraJavaOptions", "-Djavax.net.ssl.trustStorePassword=abc", True),
    ],
)
def test_a_secret_is_refused_but_not_a_name_that_only_looks_like_one(key, value, is_secret):
    if is_secret:
        with pytest.raises(InputError, match=r"credentials|secret"):
            Recipe().changed({key: value})
    else:
        assert value in Recipe().changed({key: value}).to_short_yaml()
