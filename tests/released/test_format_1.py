"""What the first release stored opens, and scores as it did then. `write_archive.py` made the archive."""

import json
import os
import re
import shutil
import tarfile
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq
import pytest
import yaml

import rarebird as package
from rarebird.evaluation.comparison import Comparison
from rarebird.evaluation.results import Metrics, Selection
from rarebird.io.location import Location
from rarebird.model.folder import Provenance
from rarebird.model.promotion import Promotion
from rarebird.monitoring.ledger import Ledger
from rarebird.pipeline.artifacts import Encoded
from rarebird.pipeline.pruning import prune
from rarebird.recipe import load_recipe
from tests.released.write_archive import LEARNERS as RELEASED_LEARNERS
from tests.support import read_json

WRITTEN_IN = "/claims"
DECIDE = ("cost", "miss_cost=amount", "false_alarm_cost=10", "--segment", "channel")
OF_THE_MOMENT = ("seconds", "megabytes", "trained", "versions")
AS_RELEASED = ("--set", "split.time=none", "--set", "features.method=none")  # The changelog's upgrade steps.


@pytest.fixture(autouse=True)
def unpacked(rarebird, tmp_path):
    with tarfile.open(Path(__file__).with_name("format-1.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")


def assert_scores_as_released(outcome, expected):
    assert outcome.code == 0, outcome.err
    pd.testing.assert_frame_equal(
        pd.read_parquet("scores.parquet"), pd.read_parquet(f"expected/{expected}.parquet"), rtol=1e-6
    )


def flattened(saved):
    if isinstance(saved, dict | list):
        items = saved.items() if isinstance(saved, dict) else enumerate(saved)
        return {f"{key}/{inner}": leaf for key, value in items for inner, leaf in flattened(value).items()}
    return {"": saved}


def lasting(metrics):
    """The scores themselves. How far they can be trusted is worked out anew."""
    kept = flattened({key: value for key, value in metrics.items() if key not in OF_THE_MOMENT})
    return {
        key: value
        for key, value in kept.items()
        if not re.search("splitting|verdict|intervals|holds|new_entities", key)
    }


@pytest.mark.parametrize("name", [*RELEASED_LEARNERS, "three-classes"])
def test_a_model_with_dates_and_text_scores_files_frames_and_rows_as_it_did(name, rarebird):
    outcome = rarebird("score", f"models/{name}", "later.csv", "--reasons", 2, "--out", "scores.parquet")
    assert_scores_as_released(outcome, name)
    model, later, expected = package.load(f"models/{name}"), pd.read_csv("later.csv"), pd.read_parquet("scores.parquet")
    assert {"filed", "note"} <= set(model.columns)
    pd.testing.assert_frame_equal(model.score(later, reasons=2), expected)
    first = pq.read_table("scores.parquet").to_pylist()[0]
    assert model.score(later.iloc[0].to_dict(), reasons=2) == pytest.approx(first)


def test_a_resolved_recipe_keeps_every_setting():
    written = flattened(yaml.safe_load(Path("runs/second/recipe.yaml").read_text()))
    assert written.items() <= flattened(load_recipe("runs/second/recipe.yaml").to_dict()).items()


def test_a_recipe_trains_a_model_that_scores_as_it_did(rarebird):
    assert (
        rarebird("run", "--recipe", "claims.yaml", "--set", "train.learners=aode", *AS_RELEASED, "--out", "again").code
        == 0
    )
    assert_scores_as_released(
        rarebird("score", "again", "later.csv", "--reasons", 2, "--out", "scores.parquet"), "aode"
    )


def move_parquet_input(run, folder):
    """Parquet is read in place, so this run must be told where its file is now."""
    file, parts = folder / "claims.parquet", run / "stages" / "ingest" / "data" / "parts.json"
    listed = read_json(parts)
    listed["parts"][0] |= {"file": str(file), "stamp": Location.of(file).stamp()}
    parts.write_text(json.dumps(listed))


@pytest.mark.parametrize("name", ["second", "auto"])
def test_a_run_folder_takes_another_goal_without_training(name, rarebird, tmp_path, monkeypatch):
    run = Path("runs", name)
    if name == "auto":
        move_parquet_input(run, tmp_path)
    monkeypatch.setattr(Encoded, "training_set", None)  # Whatever trains needs it.
    outcome = rarebird("decide", run, *DECIDE)
    assert outcome.code == 0, outcome.err
    assert lasting(read_json(run / "metrics.json")) == pytest.approx(
        lasting(read_json(f"expected/{name}-decided.json"))
    )
    assert_scores_as_released(rarebird("score", run, "later.csv", "--out", "scores.parquet"), f"{name}-decided")


def test_a_run_folder_s_working_files_serve_the_stages_that_are_redone(rarebird):
    before, recipe = read_json("runs/second/metrics.json"), Path("runs/second/recipe.yaml")
    assert "unchanged" in rarebird("stage", "split", "runs/second").err
    recipe.write_text(recipe.read_text().replace("neighbours: 5", "neighbours: 4"))
    assert "rebalance          unchanged" not in rarebird("stage", "evaluate", "runs/second").err
    recipe.write_text(recipe.read_text().replace("neighbours: 4", "neighbours: 5"))
    assert "encode             unchanged" in rarebird("stage", "evaluate", "runs/second").err
    assert lasting(read_json("runs/second/metrics.json")) == pytest.approx(lasting(before))


def test_a_run_whose_recipe_moved_on_from_its_training_is_not_taken_for_finished(rarebird):
    recipe = Path("runs/second/recipe.yaml")
    recipe.write_text(recipe.read_text().replace("seed: 0", "seed: 1"))
    assert "no finished training" in rarebird("decide", "runs/second", "f_beta").err
    assert_scores_as_released(rarebird("score", "runs/second", "later.csv", "--out", "scores.parquet"), "champion")


def test_a_registry_keeps_its_history_and_its_champion_can_be_challenged(rarebird):
    history = json.loads(rarebird("models", "list", "runs/models", "--json").out)
    assert history == [read_json(file) for file in sorted(Path("runs/models/history").iterdir())]
    assert [event["action"] for event in history] == ["promote", "promote", "promote", "rollback"]
    assert_scores_as_released(rarebird("score", "runs/models", "later.csv", "--out", "scores.parquet"), "champion")

    assert (
        rarebird(
            "run", "--recipe", "claims.yaml", "--set", "promote.method=better", *AS_RELEASED, "--out", "runs/third"
        ).code
        == 0
    )
    duel, released = read_json("runs/third/promotion.json")["scores"], read_json("runs/second/promotion.json")["scores"]
    assert (duel["champion"], duel["rows"]) == (pytest.approx(released["challenger"]), released["rows"])
    assert history[0]["version"] in rarebird("models", "rollback", "runs/models", "--to", history[0]["version"]).out


def test_a_ledger_still_knows_its_files_and_scores_a_copy_as_it_did(rarebird, tmp_path):
    for file in Path("runs/scoring/batches").iterdir():
        batch = json.loads(file.read_text().replace(f'"{WRITTEN_IN}/', f'"{tmp_path}/'))
        os.utime(batch["file"], ns=(0, int(batch["stamp"].partition("@")[2])))
        file.write_text(json.dumps(batch))
    shutil.copy("new/monday.csv", "new/wednesday.csv")
    assert rarebird("score-new", "claims.yaml", "runs").out.count("Scored") == 1
    batches = {Path(batch.file).stem: batch for batch in Ledger(Location.of("runs/scoring")).batches()}
    assert batches["tuesday"].drifted == ["amount"]
    assert list(batches["wednesday"].psi.values()) == pytest.approx(list(batches["monday"].psi.values()))
    assert batches["wednesday"].quality.confusion == batches["monday"].quality.confusion


@pytest.mark.parametrize(
    ("file", "kind"),
    [
        ("comparison/comparison.json", Comparison),
        ("runs/second/metrics.json", Metrics),
        ("runs/second/features.json", Selection),
        ("runs/second/promotion.json", Promotion),
        ("runs/second/model/provenance.json", Provenance),
        ("expected/auto-decided.json", Metrics),
    ],
)
def test_a_result_is_read_whole(file, kind):
    Location.of("copy.json").write_json(Location.of(file).read_json(kind))
    assert read_json("copy.json") == read_json(file)


def test_a_comparison_comes_out_as_it_did(rarebird):
    grid = ("--grid", "train.learners=[nb,forest]", "--folds", 2)
    assert rarebird("compare", "--recipe", "claims.yaml", "claims.csv", *grid, *AS_RELEASED, "--out", "again").code == 0
    released, again = (
        {candidate["name"]: candidate["mean"] for candidate in read_json(f"{folder}/comparison.json")["candidates"]}
        for folder in ("comparison", "again")
    )
    assert again == pytest.approx(released)


def test_pruning_a_run_folder_leaves_its_suite_which_may_be_edited_and_the_user_s_files():
    Path("runs/second/model/mine.onnx").write_text("mine")
    assert Location.of("runs/second") in prune(Location.of("runs"), 0, Location("/"))
    left = [str(file.relative_to("runs/second")) for file in Path("runs/second").rglob("*") if file.is_file()]
    assert sorted(left) == ["model/mine.onnx", "suite.json"]
