import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from tests.support import make_table, model_bytes, read_json, settings, with_four_classes

CLASSES = ["busy", "fault", "fraud", "idle"]


@pytest.fixture
def table():
    return with_four_classes(make_table(5000))


def test_scoring_the_test_set_gives_a_probability_per_class_and_the_report_s_confusion(train, table, save, rarebird):
    fresh = with_four_classes(make_table(3000, seed=1))
    run = train(table, "--test", file := save(fresh), "--set", "train.learners=[forest,aode,knn]")
    outcome, metrics = rarebird("score", run, file, "--out", "scores.csv"), read_json(run / "metrics.json")
    scores = pd.read_csv("scores.csv")
    assert list(scores) == [*(f"probability_{name}" for name in CLASSES), "prediction"]
    assert metrics["classes"] == CLASSES
    assert pd.crosstab(fresh["label"], scores["prediction"]).to_numpy().tolist() == metrics["test"]["confusion"]
    probabilities = scores.iloc[:, :4].to_numpy()
    assert_allclose(probabilities.sum(axis=1), 1)
    assert_allclose(probabilities.mean(axis=0), fresh["label"].value_counts(normalize=True)[CLASSES], atol=0.015)
    assert (np.take(CLASSES, (probabilities * metrics["weights"]).argmax(axis=1)) == scores["prediction"]).all()
    assert f"{(scores['prediction'] == 'fraud').sum()} as fraud" in outcome.out
    assert metrics["test"]["g_mean"] > 0.7


def test_each_goal_wins_its_own_measure(train, table):
    by_recall, by_accuracy = (
        read_json(train(table, "--set", f"decide.goal={goal}") / "metrics.json")["test"]
        for goal in ("g_mean", "accuracy")
    )
    assert by_recall["g_mean"] > by_accuracy["g_mean"] + 0.03
    assert by_accuracy["accuracy"] > by_recall["accuracy"] + 0.03


def test_row_order_and_the_label_s_case_change_nothing(train, table):
    shuffled = table.sample(frac=1, random_state=0)
    shuffled.loc[:50:7, "label"] = shuffled["label"].str.upper()
    assert model_bytes(train(shuffled)) == model_bytes(train(table))


def test_numbered_classes_are_in_numeric_order(train, table):
    run = train(table.assign(label=table["label"].map(dict(zip(CLASSES, [10, 2, -1, 1], strict=True)))))
    assert read_json(run / "metrics.json")["classes"] == [-1, 1, 2, 10]


@pytest.mark.parametrize("method", ["ros", "rus", "smote", "eus", "prototypes"])
def test_a_class_of_one_row_among_many_is_noted_and_spoils_nothing(method, attempt, table):
    table.loc[0, "label"] = "unique"
    outcome, run = attempt(table, "--set", f"rebalance.method={method}")
    assert 'With only 1 row(s) of "unique"' in outcome.out, outcome.err
    test = read_json(run / "metrics.json")["test"]
    assert test["classes"][4] is None
    assert test["g_mean"] > 0.65


def test_folds_and_groups_take_many_classes(train, table):
    run = train(table.assign(site=table.index % 200), *settings({"split.folds": 2, "split.group": "site"}))
    assert [fold["g_mean"] > 0.7 for fold in read_json(run / "metrics.json")["folds"]] == [True, True]


def test_a_column_that_gives_every_class_away_is_named(train, table):
    told = table["label"].map(CLASSES.index) + np.random.default_rng(0).random(len(table))
    assert read_json(train(table.assign(told=told, half=told > 2)) / "features.json")["leaks"] == ["told"]


def test_a_class_that_time_keeps_from_the_validation_rows_is_refused(attempt, table):
    is_hidden = (table["label"] == "fraud") & (table.index > 3000) & (table.index < 4100)
    outcome, _ = attempt(
        table.assign(day=table.index, label=table["label"].mask(is_hidden, "idle")), "--set", "split.time=day"
    )
    assert (outcome.code, "validation all but tiny ones" in outcome.err) == (3, True)
