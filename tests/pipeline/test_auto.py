import numpy as np
import pandas as pd
import pytest
import yaml

from rarebird.config.training import TrainSettings
from rarebird.data.splitting.buckets import (
    Split,
    assign_buckets,
    count_buckets,
    cut_in_time,
    hold_out_fold,
    hold_out_period,
)
from rarebird.io.location import Location
from rarebird.pipeline.auto import Shape, plans_for
from rarebird.pipeline.runner import Runner, claim_run
from rarebird.recipe import load_recipe
from tests.support import AUTO, make_table, model_bytes, read_json, settings, with_four_classes


def resolved(run):
    return yaml.safe_load((run / "recipe.yaml").read_text())


def test_it_is_the_default_says_why_and_its_resolved_recipe_gives_the_same_model(rarebird, save, table, tmp_path):
    arguments = ("run", save(table), "--label", "label", "--out", "a")
    outcome = rarebird(*arguments)
    metrics = read_json("a/metrics.json")
    assert all(choice in outcome.out for choice in metrics["choices"])
    assert len(metrics["choices"]) == 4
    assert "Of every 100 alerts" in outcome.out
    assert "auto" not in str(resolved(tmp_path / "a") | {"name": "", "data": "", "features": "", "split": ""})
    assert resolved(tmp_path / "a")["split"]["inner_folds"]
    assert metrics["test"]["roc_auc"] > metrics["baseline"]["roc_auc"] > 0.8
    # Every row that is not tested is both validated on and learnt from.
    assert metrics["validation"]["rows"] == sum(metrics["rows"]["train"]) == 3000 - metrics["test"]["rows"]
    assert rarebird("run", "--recipe", "a/recipe.yaml", "--out", "b").code == 0
    assert model_bytes("a") == model_bytes("b")
    assert {line.split()[1] for line in rarebird(*arguments).err.splitlines()} == {"unchanged"}


def test_the_model_is_the_same_on_spark_and_in_any_row_order(train, table, save, spark, tmp_path):
    run = train(table, *AUTO)
    recipe = load_recipe(run / "recipe.yaml").changed({"data.path": str(save(table[::-1]))})
    with claim_run(Location.of(tmp_path / "spark"), recipe) as claimed:
        Runner(claimed, spark).run_up_to("evaluate")
    assert model_bytes(tmp_path / "spark") == model_bytes(run)


def test_out_of_fold_scores_of_wide_noise_stay_at_chance_though_features_are_selected(train):
    rng = np.random.default_rng(0)
    noise = pd.DataFrame(rng.normal(size=(600, 300)).round(2)).add_prefix("f").assign(label=rng.random(600) < 0.15)
    run = train(noise, *AUTO, *settings({"select.keep": 10}))
    assert resolved(run)["select"]["method"] == "defw"
    assert read_json(run / "metrics.json")["validation"]["roc_auc"] < 0.6


@pytest.mark.parametrize("n_positives", [3, 4, 9])
def test_a_handful_of_positives_is_enough(n_positives, train, table):
    few = table.drop(table.index[table["label"] == "yes"][n_positives:])
    metrics = read_json(train(few, *AUTO) / "metrics.json")
    assert metrics["validation"]["positives"] + metrics["test"]["positives"] == n_positives


def test_many_classes_with_a_lone_row_groups_and_outer_folds(train, table):
    table = with_four_classes(table).assign(shop=np.arange(len(table)) % 40)
    table.loc[0, "label"] = "odd"
    metrics = read_json(train(table, *AUTO, *settings({"split.group": "shop", "split.folds": 2})) / "metrics.json")
    assert len(metrics["folds"]) == 2
    assert metrics["test"]["roc_auc"] > 0.9


def test_a_time_split_with_few_rare_rows_validates_on_periods_that_follow_their_training(train, table):
    table, by_time = table.assign(day=np.arange(len(table)) // 10), settings({"split.time": "day"})
    assert resolved(train(table, *AUTO, *by_time))["split"]["inner_folds"] == 4
    counts = count_buckets(np.arange(1000), np.arange(1000) % 2, 2)
    splits = cut_in_time(counts, (0.8, 1), 0, 0)
    for fold, start in enumerate(range(400, 800, 100)):
        held = hold_out_period(counts, splits, fold, 4, 7)
        assert np.flatnonzero(held == Split.VALIDATION).tolist() == list(range(start, start + 100))
        assert np.flatnonzero(held == Split.TRAIN).tolist() == list(range(start - 7))


def test_inner_folds_hold_out_each_training_row_once_and_no_test_row():
    rng = np.random.default_rng(0)
    counts = count_buckets(rng.integers(2**18, size=5000), (rng.random(5000) < 0.01).astype(int), 2)
    splits = assign_buckets(counts, 0.2, 0)
    times_held = sum(hold_out_fold(counts, splits, fold, 4) == Split.VALIDATION for fold in range(4))
    assert (times_held == (splits == Split.TRAIN))[counts.any(axis=0)].all()


def test_it_undersamples_a_large_common_class_and_stays_calibrated(train, save):
    table = make_table(200_000)
    table = table[(table["label"] == "no") | (table.index % 10 == 0)]
    run = train(save(table, ".parquet"), *AUTO, *settings({"train.learners": "additive"}))
    test = read_json(run / "metrics.json")["test"]
    assert resolved(run)["rebalance"]["method"] == "rus"
    assert abs(test["mean_probability"] * test["rows"] - test["positives"]) < 3 * test["positives"] ** 0.5


def test_each_plan_is_quicker_than_the_last_and_a_tight_budget_takes_one(train, table):
    shape = Shape(500_000, 1000, 501_000, 2, 40)
    seconds = [plan.seconds(shape, TrainSettings(), 2) for plan in plans_for(shape)]
    assert (np.diff(seconds) < 0).all()
    assert len(set(plans := list(plans_for(shape, searches=False)))) == len(plans)
    run = train(table, *AUTO, "--budget", 1)
    assert resolved(run)["train"]["learners"] == ["additive", "extra_trees"]
    assert "still does not fit" in read_json(run / "metrics.json")["choices"][0]
