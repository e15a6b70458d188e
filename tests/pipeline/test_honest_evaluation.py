import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as reference

from rarebird.data.splitting.buckets import Split
from rarebird.pipeline import held_out
from tests.support import EXAMPLE, make_table, model_bytes, read_json, split_rows

BOTH = ("--set", "train.learners=[forest,aode]")


def test_shuffled_labels_score_at_chance(train):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(6000, 120)).round(2)).add_prefix("x").assign(label=rng.random(6000) < 0.1)
    # Copies on both splits, or selection on all rows, would show as skill.
    scores = read_json(train(pd.concat([table] * 3), *BOTH, "--set", "select.keep=10") / "metrics.json")["test"]
    assert scores["roc_auc"] == pytest.approx(0.5, abs=0.08)
    assert scores["tpr_x_tnr"] < 0.31


def test_equal_rows_stay_in_one_split_whatever_their_labels_and_identifiers(train, table):
    table = pd.concat([table, table.assign(label=table["label"].sample(frac=1, random_state=0).to_numpy())])
    rows = split_rows(train(table.assign(id=np.arange(len(table)))))
    splits = rows["split"].reshape(2, -1)
    assert (splits[0] == splits[1]).all()
    assert np.bincount(rows["split"]) / rows.size == pytest.approx([0.2, 0.16, 0.64], abs=0.01)


def test_the_test_set_has_no_effect_on_the_model(train, table, save):
    tests = [make_table(500, seed=1), make_table(900, seed=2).assign(amount=1e6, colour="pink")]
    first, second = (train(table, "--test", save(test), *BOTH) for test in tests)
    assert model_bytes(first) == model_bytes(second)
    assert [read_json(run / "metrics.json")["test"]["rows"] for run in (first, second)] == [500, 900]


def test_held_out_rows_are_not_resampled_and_probabilities_have_the_true_rate(train):
    table = make_table(20_000)
    metrics = read_json(train(table, "--set", "rebalance.ratio=130") / "metrics.json")
    rate = (table["label"] == "yes").mean()
    assert metrics["rebalanced"]["weights"][1] / metrics["rebalanced"]["weights"][0] == pytest.approx(1.3, abs=0.001)
    for split in ("validation", "test"):
        assert metrics[split]["positives"] / metrics[split]["rows"] == pytest.approx(rate, abs=0.001)
        assert metrics[split]["mean_probability"] == pytest.approx(rate, abs=0.01)
    assert metrics["test"]["tpr_x_tnr"] > 0.62


@pytest.mark.parametrize("learner", ["forest", "aode"])
def test_rescoring_the_test_rows_reproduces_the_metrics(learner, train, rarebird):
    run = train(EXAMPLE, "--set", f"train.learners=[{learner}]", label="class")
    assert rarebird("score", run, EXAMPLE, "--out", "scores.csv", "--keep", "class").code == 0
    scores = pd.read_csv("scores.csv")[split_rows(run)["split"] == Split.TEST]
    truth, metrics = scores["class"] == "hypothyroid", read_json(run / "metrics.json")
    tn, fp, fn, tp = reference.confusion_matrix(truth, scores["prediction"] == "hypothyroid").ravel()
    assert metrics["test"]["confusion"] == {"tp": tp, "fp": fp, "fn": fn, "tn": tn}
    assert metrics["test"]["roc_auc"] == pytest.approx(reference.roc_auc_score(truth, scores["probability"]))
    precision = reference.average_precision_score(truth, scores["probability"])
    assert metrics["test"]["average_precision"] == pytest.approx(precision)
    assert ((scores["probability"] >= metrics["threshold"]) == (scores["prediction"] == "hypothyroid")).all()
    assert metrics["test"]["roc_auc"] > 0.95


def test_the_best_learner_is_chosen_on_the_validation_rows(train, table):
    table["label"] = (table["amount"] > 0.5) & ((table["noise"] > 0) ^ (table["count"] > 2))
    metrics = read_json(
        train(table, "--set", "train.learners=[nb,forest]", "--set", "train.combine=best") / "metrics.json"
    )
    assert metrics["blend"] == {"forest": 1}
    assert metrics["validation"] == metrics["learners"]["forest"] != metrics["learners"]["nb"]


def test_a_supplied_test_set_s_overlap_is_reported(attempt, table, save):
    test = pd.concat([table.head(120), make_table(300, seed=1)]).assign(extra=7)
    outcome, run = attempt(table, "--test", save(test, ".parquet"))
    assert read_json(run / "metrics.json")["test_overlap"] == 120
    assert "120 test row(s) have the same features" in outcome.out


def test_with_no_test_share_there_are_no_test_scores(attempt, table):
    outcome, run = attempt(table, "--set", "split.test=0")
    assert "test" not in read_json(run / "metrics.json")
    assert "expect less on new rows" in outcome.out


def test_when_only_some_test_rows_are_scored_they_stand_for_all(train, save, monkeypatch):
    table, test = make_table(), save(make_table(70_000, seed=1), ".parquet")
    whole = read_json(train(table, "--test", test) / "metrics.json")["test"]
    monkeypatch.setitem(held_out._MOST_ROWS, Split.TEST, 20_000)
    metrics = read_json(train(table, "--test", test) / "metrics.json")
    assert any("Scored one in 4" in note for note in metrics["notes"])
    assert metrics["test"]["positives"] == whole["positives"]
    for key in ("rows", "precision", "tnr"):
        assert metrics["test"][key] == pytest.approx(whole[key], rel=0.05)


def test_the_learners_get_the_rebalanced_rows(train, table):
    run = train(table, "--set", "train.learners=nb", "--set", "rebalance.ratio=50")
    negative, positive = np.load(run / "model" / "nb" / "priors.npy")
    assert np.exp(positive - negative) == pytest.approx(0.5, abs=0.01)
