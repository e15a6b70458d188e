import numpy as np
import pandas as pd
import pytest

from rarebird.data.splitting.buckets import Split, assign_fold, bucket_of, count_buckets
from tests.support import QUICK, make_table, model_bytes, rarebird_process, read_json, split_rows

BY_TIME = ("--set", "split.time=when")


@pytest.fixture
def dated(table):
    days = np.random.default_rng(0).integers(500, size=len(table))
    return table.assign(when=pd.Timestamp("2023-01-01") + pd.to_timedelta(days, "D"))


def test_a_group_stays_in_one_split_so_knowing_it_is_no_skill(train):
    rng = np.random.default_rng(0)
    patient = rng.integers(600, size=6000)
    trait, is_ill = rng.normal(size=(600, 3)).round(2), rng.random(600) < 0.2
    table = pd.DataFrame(trait[patient]).add_prefix("t").assign(patient=patient, visit=rng.random(6000))
    table["label"] = is_ill[patient]
    by_row, by_group = train(table, "--set", "split.group=none"), train(table, "--set", "split.group=patient")
    assert pd.Series(split_rows(by_group)["split"]).groupby(patient).nunique().max() == 1
    assert "patient" not in read_json(by_group / "features.json")["kept"]
    assert read_json(by_row / "metrics.json")["test"]["roc_auc"] > 0.95
    assert read_json(by_group / "metrics.json")["test"]["roc_auc"] == pytest.approx(0.5, abs=0.15)


def test_too_few_groups_are_refused_with_counts(attempt, table):
    outcome, _ = attempt(table.assign(site=np.arange(len(table)) % 2), "--set", "split.group=site")
    assert outcome.code == 3
    assert "0 and 0" in outcome.err


@pytest.mark.parametrize("gap", [0, 14])
def test_splits_follow_each_other_in_time_a_gap_apart(gap, dated, attempt):
    dated.loc[:4, "when"] = None
    outcome, run = attempt(dated, *BY_TIME, "--set", f"split.gap={gap}")
    splits = split_rows(run)["split"]
    train, validation, test = (dated["when"][splits == split] for split in (Split.TRAIN, Split.VALIDATION, Split.TEST))
    assert (validation.min() - train.max()).days == (test.min() - validation.max()).days == gap + 1
    assert len(test) == pytest.approx(600, abs=15)
    assert f"Left out {(splits == Split.UNUSED).sum()} row(s) that have no time" in outcome.out


def test_every_row_is_tested_in_exactly_one_stratified_fold():
    keys = np.random.default_rng(0).integers(2**64, size=5000, dtype=np.uint64)
    labels = (np.arange(5000) < 50).astype(np.int64)
    counts = count_buckets(bucket_of(keys), labels, 2)
    splits = np.array([assign_fold(counts, fold, 5, 0.2)[bucket_of(keys)] for fold in range(5)])
    assert ((splits == Split.TEST).sum(axis=0) == 1).all()
    assert [np.bincount(splits_of_fold[:50]).tolist() for splits_of_fold in splits] == [[10, 8, 32]] * 5


def test_folds_measure_the_recipe_and_leave_the_model_alone(attempt, train, table):
    outcome, run = attempt(table, "--set", "split.folds=3")
    folds = read_json(run / "metrics.json")["folds"]
    assert [sum(fold[key] for fold in folds) for key in ("rows", "positives")] == [
        3000,
        (table["label"] == "yes").sum(),
    ]
    assert "3 folds" in outcome.out
    assert "Mean ± SD" in (run / "report.html").read_text()
    assert model_bytes(run) == model_bytes(train(table))


def test_rolling_backtests_see_a_change_that_comes_late_on_either_engine(dated, save, train, tmp_path):
    dated.loc[dated["when"] > "2024-01-10", "amount"] *= -1
    file, settings = save(dated), (*BY_TIME, "--set", "split.folds=3")
    folds = read_json(train(file, *settings) / "metrics.json")["folds"]
    assert [fold["rows"] for fold in folds] == pytest.approx([750] * 3, abs=20)
    assert min(folds[0]["roc_auc"], folds[1]["roc_auc"]) > 0.75 > 0.5 > folds[2]["roc_auc"]
    rarebird_process("run", file, "--label", "label", "--out", tmp_path / "run", *QUICK, *settings, "--engine", "spark")
    assert read_json(tmp_path / "run" / "metrics.json")["folds"] == folds


def test_sampling_weights_restore_the_true_rate_and_precision(train):
    whole = make_table(60_000)
    is_kept = (whole["label"] == "yes") | (np.arange(len(whole)) % 10 == 0)
    sampled = whole[is_kept].assign(stands_for=np.where(whole["label"] == "yes", 1, 10)[is_kept])
    run = train(sampled, "--set", "data.weight=stands_for")
    truth, weighted, naive = (
        read_json(each / "metrics.json")["test"]
        for each in (train(whole), run, train(sampled.drop(columns="stands_for")))
    )
    assert "stands_for" not in read_json(run / "features.json")["kept"]
    assert weighted["mean_probability"] == pytest.approx(truth["mean_probability"], abs=0.012)
    assert weighted["average_precision"] == pytest.approx(truth["average_precision"], abs=0.08)
    assert naive["mean_probability"] > 3 * truth["mean_probability"]


@pytest.mark.parametrize("bad", [0, -1, None, np.inf])
def test_a_row_without_a_usable_weight_stops_the_run(bad, attempt, table):
    outcome, _ = attempt(table.assign(w=[bad] + [1.5] * 2999), "--set", "data.weight=w")
    assert (outcome.code, 'positive number in "w"' in outcome.err) == (3, True)
