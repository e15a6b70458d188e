import numpy as np
import pandas as pd
import pytest

from tests.support import learner_bytes, make_table, model_bytes, read_json, settings, with_four_classes


def with_values(table, seed):
    return table.assign(value=np.random.default_rng(seed).lognormal(3, 1, len(table)).round(2))


@pytest.fixture
def finished(train, table, save):
    test = with_values(make_table(2000, seed=1), 1)
    return train(with_values(table, 0), "--test", save(test), *settings({"data.ignore": "value"})), test


def test_a_finished_run_takes_each_goal_without_training_and_scoring_follows(finished, rarebird, save):
    (run, test), thresholds = finished, set()
    kept = [file for file in run.glob("stages/*/done.json") if file.parent.name not in ("preflight", "evaluate")]
    marks = {file: file.stat().st_mtime_ns for file in kept}
    first = read_json(run / "metrics.json")["validation"]
    checks = {
        "f_beta beta=0.5": lambda held, tested: held["precision"] > first["precision"] + 0.1,
        "max_fpr fpr=0.02": lambda held, tested: 0.98 <= held["tnr"] < 0.99,
        "min_precision precision=0.6": lambda held, tested: 0.6 <= held["precision"] < 0.7,
        "min_recall recall=0.95": lambda held, tested: 0.95 <= held["tpr"] < 1,
        "alerts alerts=40": lambda held, tested: tested["alerts"] == 40,
        "cost miss_cost=value false_alarm_cost=5": lambda held, tested: tested["cost"] < tested["cost_with_no_alerts"],
    }
    for goal, check in checks.items():
        outcome = rarebird("decide", run, *goal.split())
        metrics = read_json(run / "metrics.json")
        assert f"{goal} (chosen)" in " ".join(outcome.out.split())
        assert check(metrics["validation"], metrics["test"]), goal
        thresholds.add(metrics["threshold"])
    assert len(thresholds) == len(checks)
    assert marks == {file: file.stat().st_mtime_ns for file in marks}

    assert rarebird("score", run, save(test), "--out", "scores.csv").code == 0
    flags, is_positive = pd.read_csv("scores.csv")["prediction"] == "yes", test["label"] == "yes"
    assert metrics["test"]["cost"] == pytest.approx(
        5 * (flags & ~is_positive).sum() + test["value"][is_positive & ~flags].sum()
    )


def test_segments_count_what_scoring_flags(finished, rarebird, save):
    run, test = finished
    assert rarebird("decide", run, "f_beta", "--segment", "COLOUR", "--segment", "value").code == 0
    assert rarebird("score", run, save(test), "--out", "scores.csv").code == 0
    flags, segments = pd.read_csv("scores.csv")["prediction"] == "yes", read_json(run / "metrics.json")["segments"]
    recalls = flags[test["label"] == "yes"].groupby(test["colour"]).mean()
    assert {segment["value"]: segment["tpr"] for segment in segments["colour"]} == pytest.approx(recalls.to_dict())
    assert [segment["rows"] for segment in segments["value"]] == pytest.approx([400] * 5, abs=3)
    assert segments["value"][0]["value"].startswith(f"{test['value'].min():g} to ")


def test_a_bad_goal_is_explained_and_changes_nothing(finished, rarebird):
    run, _ = finished
    before = model_bytes(run), (run / "recipe.yaml").read_text()
    for goal, complaint in {
        "max_fpr": "needs decide.fpr",
        "f_beta recall=0.5": "only the goal min_recall",
        "cost miss_cost=valu": 'Did you mean "value"',
        "cost miss_cost=noise": "finite number of 0 or more",
        "cost miss_cost=-3": "above 0",
        "best": "decide.goal",
    }.items():
        outcome = rarebird("decide", run, *goal.split())
        assert (outcome.code, complaint in outcome.err) == (2, True), outcome.err
    assert (model_bytes(run), (run / "recipe.yaml").read_text()) == before


def test_a_precision_out_of_reach_is_said(train, table):
    noise = table.assign(label=table["label"].sample(frac=1, random_state=1).to_numpy())
    run = train(noise, *settings({"decide.goal": "min_precision", "decide.precision": 0.99}))
    assert "No threshold reaches a precision of 0.99" in read_json(run / "metrics.json")["notes"][-1]


def test_a_goal_for_two_classes_is_refused_for_more_before_training(attempt, table):
    outcome, run = attempt(with_four_classes(table), *settings({"decide.goal": "f_beta"}))
    assert (outcome.code, "--positive" in outcome.err, learner_bytes(run)) == (2, True, {})


def test_one_light_row_does_not_rescale_the_counts(train, table):
    changes = {"data.weight": "w", "decide.goal": "alerts", "decide.alerts": 50}
    test = read_json(train(table.assign(w=[0.01, *[1] * 2999]), *settings(changes)) / "metrics.json")["test"]
    assert (test["rows"], test["alerts"]) == pytest.approx((600, 50), abs=2)
