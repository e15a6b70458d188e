"""With no settings, the reported scores are those that fresh rows give, and promotion trusts no others."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import roc_auc_score

import rarebird as package
from rarebird.data.splitting.late_labels import first_unlabelled_bucket
from tests.support import AUTO, QUICK, learner_bytes, model_bytes, rarebird_process, read_json, settings, split_rows

PROMOTING = settings({"promote.method": "better"})


def independent(n_rows=3000, seed=0, strength=2.0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n_rows, 2)).round(4)
    return pd.DataFrame(x, columns=["a", "b"]).assign(label=1 * (rng.random(n_rows) < expit(strength * x[:, 0] - 3.5)))


def dated(table, n_days=364, seed=0):
    days = np.random.default_rng(seed).integers(n_days, size=len(table))
    return table.assign(date=np.datetime64("2024-01-01") + days)


def metrics(run):
    return read_json(run / "metrics.json")


def fresh_auc(run, table):
    return roc_auc_score(table["label"], package.load(run).score(table)["probability"])


def test_bursts_in_time_are_not_taken_for_skill(attempt):
    table = dated(independent(6000))
    rates = np.random.default_rng(1).choice([0.01, 0.01, 0.01, 0.25], 53)[table["date"].dt.day_of_year // 7]
    table["label"] = 1 * (np.random.default_rng(2).random(len(table)) < rates)
    outcome, run = attempt(table, *AUTO)
    assert outcome.out.strip().startswith('Split the rows by time, on "date"')
    assert metrics(run)["verdict"]["outcome"] == "no better than chance"
    assert "Split the rows by time, on &#34;date&#34;" in (run / "report.html").read_text()
    assert metrics(attempt(table, *AUTO, "--set", "split.time=none")[1])["test"]["roc_auc"] > 0.75


@pytest.mark.parametrize("n_folds", [1, 3])
def test_the_saved_model_learns_from_all_rows_and_the_scores_are_the_backtest_s(n_folds, train):
    table = dated(independent())
    table["kind"] = np.where((table["date"] > "2024-12-01") & (table["label"] == 1), "new", "usual")
    run = train(table, *settings({"split.gap": 7, "split.inner_folds": n_folds, "select.method": "none"}))
    splitting = metrics(run)["splitting"]
    assert splitting["refit_rows"] == table["label"].value_counts().sort_index().tolist()
    assert splitting["periods"]["refit"] == ["2024-01-01", "2024-12-29"]
    assert pd.Timestamp(splitting["periods"]["test"][0]) - pd.Timestamp(
        splitting["periods"]["train"][1]
    ) >= pd.Timedelta("7D")
    rows = table[:200].assign(kind="new"), table[:200].assign(kind="usual")
    new, usual = (package.load(run).score(each)["probability"].mean() for each in rows)
    assert new > 2 * usual


def test_forward_folds_never_learn_from_later_rows(train):
    table = dated(independent(4000))
    week = table["date"].dt.day_of_year // 7
    # Within a week, b gives the label away. Which way it does so changes from week to week.
    table["b"] = np.where(table["label"] == np.random.default_rng(0).integers(2, size=53)[week], 1, -1)
    table = table.assign(week=week, a=np.random.default_rng(1).random(len(table)))
    changes = {"split.inner_folds": 3, "select.method": "none", "data.always_keep": "[week,b]"}
    assert metrics(train(table, *settings(changes | {"split.time": "none"})))["validation"]["roc_auc"] > 0.9
    assert metrics(train(table, *settings(changes)))["validation"]["roc_auc"] < 0.7


def test_the_time_may_be_in_three_columns_and_a_birth_date_is_none(train):
    table = dated(independent())
    when, born = table.pop("date").dt, dated(table, 70 * 365, seed=1)["date"] - pd.Timedelta(days=90 * 365)
    parts = table.assign(stay_year=when.year, stay_month=when.month_name(), stay_day_of_month=when.day, born=born)
    assert metrics(train(parts))["splitting"]["columns"] == ["stay_year", "stay_month", "stay_day_of_month"]
    for name in ("date_of_birth", "d"):
        assert metrics(train(table.assign(**{name: born})))["splitting"]["by"] == "rows"


def test_what_does_not_carry_over_is_left_out_and_named(attempt):
    table = dated(independent(6000))
    day, noise = table["date"].dt.day_of_year, np.random.default_rng(1).normal(size=len(table))
    table = table.assign(
        meter=day + noise,
        batch=(day // 10).map("b{}".format),
        turns=(table["label"] - 0.5) * np.where(day // 58 % 2, 2, -2) + noise,
    )
    outcome, run = attempt(table, "--set", "select.method=none")
    left_out = read_json(run / "features.json")["left_out"]
    assert {"meter", "batch", "turns", "date"} <= left_out.keys()
    assert not {"a", "b"} & left_out.keys()
    assert '"meter"' in outcome.out


def test_last_days_whose_labels_have_not_arrived_are_noticed_and_not_learnt_from(attempt):
    table = dated(independent(8000))
    outcome, run = attempt(table.assign(label=table["label"] * (table["date"] < "2024-12-01")))
    assert "suspiciously few" in outcome.out
    assert "2024-11-24" < metrics(run)["splitting"]["periods"]["refit"][1] < "2024-12-05"


def test_a_rate_that_only_swings_is_not_taken_for_late_labels():
    rngs = map(np.random.default_rng, range(100))
    rare = (rng.poisson(np.repeat(rng.lognormal(1, 0.6, 52), 7)) for rng in rngs)
    assert sum(first_unlabelled_bucket(np.array([np.full(364, 300), each])) is not None for each in rare) <= 3


def customers(seed):
    table = independent(1000, seed, strength=0.8).assign(label=lambda each: each["label"] | (each.index % 12 == 0))
    table = table.sample(frac=1, random_state=seed).reset_index(drop=True)
    table = table.loc[table.index.repeat(4)].reset_index(names="customer")
    return table.assign(b=table["b"] + np.random.default_rng(seed).normal(0, 1e-4, len(table)))


@pytest.mark.parametrize("name", ["customer_id", "k"])
def test_groups_that_share_their_label_stay_whole(name, train):
    run = train(customers(0).rename(columns={"customer": name}))
    assert (metrics(run)["splitting"]["by"], metrics(run)["splitting"]["columns"]) == ("groups", [name])
    low, high = metrics(run)["test"]["intervals"]["roc_auc"]
    assert low < fresh_auc(run, customers(1)) < high < 0.85


FOUND = {"time": lambda: dated(independent()), "groups": lambda: customers(0), "rows": independent}


@pytest.mark.parametrize("by", FOUND)
@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
def test_inspect_shows_the_split_that_a_run_finds(by, suffix, rarebird, save, train):
    file = save(FOUND[by](), suffix)
    shown, ran = json.loads(rarebird("inspect", file, "--label", "label", "--json").out), metrics(train(file))
    assert shown["splitting"] == {
        "by": by,
        "columns": ran["splitting"]["columns"],
        "reason": ran["splitting"]["reason"],
    }
    roles = {column["name"]: column["role"] for column in shown["columns"] if column["role"]}
    assert roles == {"time": {"date": "event time"}, "groups": {"customer": "entity"}, "rows": {}}[by]
    assert f"since {ran['splitting']['reason']}." in rarebird("inspect", file, "--label", "label").out


def test_inspect_finds_the_time_past_empty_files_and_malformed_rows_and_says_what_it_cannot_tell(rarebird, tmp_path):
    table = dated(independent())
    (folder := tmp_path / "parts").mkdir()
    (folder / "a.csv").write_text(table.to_csv(index=False) + "1,2,3,4,5,6\n,,,\n")
    (folder / "b.csv").write_text(table[:0].to_csv(index=False) + "1,2,3,4,5,6\n")
    assert 'would split the rows by time, on "date"' in rarebird("inspect", folder, "--label", "label").out
    assert "With --label" in rarebird("inspect", folder).out
    table.assign(site=np.resize(["north", "south"], len(table))).to_csv(file := tmp_path / "sites.csv", index=False)
    outcome = rarebird("inspect", file, "--label", "label", "--set", "split.time=site")
    assert (outcome.code, "neither dates nor numbers" in outcome.out) == (0, True)


@pytest.mark.parametrize("by", ["time", "groups"])
def test_spark_finds_the_same_split_and_model(by, train, tmp_path):
    table, folder, run = FOUND[by]().sample(frac=1, random_state=0), tmp_path / "parts", tmp_path / "on-spark"
    folder.mkdir()
    for i in range(2):  # A lone part would never leave the driver.
        table[i::2].to_csv(folder / f"{i}.csv", index=False)
    outcome = rarebird_process("run", folder, "--label", "label", "--out", run, *QUICK, "--master", "local[2]")
    assert outcome.code == 0, outcome.err
    local = train(folder)
    assert metrics(run)["splitting"]["by"] == by
    assert all(metrics(run)[key] == metrics(local)[key] for key in ("splitting", "test", "verdict"))
    assert np.array_equal(split_rows(run), split_rows(local))
    assert model_bytes(run) == model_bytes(local)


def test_known_entities_are_split_by_row_and_new_ones_are_scored_too(train):
    table = independent().assign(shop_id=np.random.default_rng(0).integers(1500, size=3000))
    found = metrics(train(table))
    assert found["splitting"]["by"] == "rows"
    assert 0.15 < found["new_entities"]["shop_id"]["rows"] / found["test"]["rows"] < 0.4


def test_a_whole_number_that_decides_the_label_is_no_group(train):
    table = independent().assign(n=np.random.default_rng(0).integers(500, size=3000))
    assert metrics(train(table.assign(label=1 * (table["n"] > 450))))["splitting"]["by"] == "rows"


def ratings(n_rows, seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"rating": rng.integers(1, 6, n_rows), "plan": rng.choice(["a", "b", "c"], n_rows)})
    return table.assign(label=1 * (rng.random(n_rows) < expit(0.6 * table["rating"] - 4.5)))


def test_repeats_that_chance_explains_are_no_leak_in_any_order_of_rows(train):
    table = ratings(6000, 0)
    runs = [train(table, "--set", f"seed={seed}") for seed in range(3)]
    for run in runs:
        assert metrics(run)["test"]["roc_auc"] == pytest.approx(fresh_auc(run, ratings(50_000, 1)), abs=0.06)
        assert metrics(run)["checks"]["overlap"] == "passed"
    assert learner_bytes(train(table[::-1])) == learner_bytes(runs[0])


def test_one_test_positive_gives_a_wide_interval(train):
    table = independent(2000)
    test = metrics(train(pd.concat([table[table["label"] == 0], table[table["label"] == 1][:5]])))["test"]
    assert test["positives"] == 1
    assert np.ptp(test["intervals"]["roc_auc"]) > 0.8


def test_a_calm_test_period_does_not_hide_that_the_rate_swings(train):
    steady = dated(independent(20_000))
    is_lull = (steady["date"].dt.day_of_year // 14 % 2 == 0) & (steady["date"] < "2024-10-10")
    swinging = steady.assign(label=steady["label"] * ~(is_lull & (steady.index % 5 > 0)))
    narrow, wide = (metrics(train(each))["test"] for each in (steady, swinging))
    assert narrow["positives"] == wide["positives"]
    assert np.ptp(wide["intervals"]["average_precision"]) > 1.5 * np.ptp(narrow["intervals"]["average_precision"])


def test_a_floor_comes_with_its_chance_of_holding(attempt):
    table = independent(2000, strength=0.7)
    outcome, run = attempt(table, *settings({"decide.goal": "min_precision", "decide.precision": 0.5}))
    assert "Do not count on it" in outcome.out
    chances = {each["goal"]: each.get("holds") for each in metrics(run)["other_goals"]}
    assert chances[metrics(run)["goal"]] < 0.5
    assert chances["tpr_x_tnr"] is None


def test_the_message_says_that_one_group_has_the_positives(attempt):
    table = independent()
    outcome, _ = attempt(table.assign(site=np.where(table["label"], 0, table.index % 6)), "--set", "split.group=site")
    assert 'Only 1 group(s) of "site" have "1"' in outcome.err


def promotion(run):
    return read_json(run / "promotion.json")


def test_a_model_at_chance_is_never_promoted(train):
    table = independent()
    shuffled = table.assign(label=np.random.default_rng(0).permutation(table["label"]))
    assert [promotion(train(each, *PROMOTING))["promoted"] for each in (shuffled, table, shuffled)] == [
        False,
        True,
        False,
    ]


def test_refit_models_are_compared_as_they_were_tested_and_a_random_split_is_no_evidence(train):
    table = dated(independent())
    assert promotion(first := train(table.assign(a=table["a"] + table["b"])[["a", "date", "label"]], *PROMOTING))[
        "promoted"
    ]
    at_random = promotion(train(table, *PROMOTING, "--set", "split.time=none"))
    assert (at_random["promoted"], "tested on later rows" in at_random["reason"]) == (False, True)
    again = promotion(train(table.assign(a=table["a"] + table["b"]), *PROMOTING, "--set", "promote.metric=roc_auc"))
    assert again["scores"]["champion"] == pytest.approx(metrics(first)["test"]["roc_auc"])


def test_a_model_whose_newest_rows_are_broken_is_not_promoted(train):
    table = dated(independent(12_000))
    assert promotion(train(table[table["date"] < "2024-12-10"], *PROMOTING))["promoted"]
    broken = promotion(train(table.assign(a=table["a"] * (table["date"] < "2024-12-10")), *PROMOTING))
    assert (broken["promoted"], "since the champion was trained" in broken["reason"]) == (False, True)


@pytest.fixture(scope="module")
def two_signals():
    """With the newest three weeks marked."""
    table = dated(independent(30_000))
    logits = 2.5 * table["a"] + 1.2 * table["b"] - 6
    table["label"] = 1 * (np.random.default_rng(1).random(len(table)) < expit(logits))
    return table, table["date"] >= "2024-12-08"


@pytest.mark.parametrize(
    ("damage", "said"),
    [
        (lambda rows: rows.assign(b=0.0), 'one value of "b"'),
        (lambda rows: rows.assign(a=np.where(rows.index % 4, rows["a"][::-1], rows["a"])), "Its average precision is"),
        (lambda rows: rows.assign(label=rows["label"] * (rows.index % 3 > 0)), None),
    ],
    ids=["a minor column is stuck", "the main column is mostly misaligned", "positives are only fewer"],
)
def test_newest_rows_that_still_beat_chance_may_be_broken(damage, said, two_signals, train):
    table, is_new = two_signals
    changes = (*PROMOTING, "--set", "train.learners=additive", "--set", "select.method=none")
    assert promotion(train(table[~is_new], *changes))["promoted"]
    outcome = promotion(train(pd.concat([table[~is_new], damage(table[is_new])]), *changes))
    assert (outcome["scores"] is None) == bool(said)
    assert not said or (not outcome["promoted"] and said in outcome["reason"])


def test_a_column_that_changes_once_a_month_is_not_stuck(two_signals, train):
    table, is_new = two_signals
    table, changes = table.assign(rate=table["date"].dt.month % 5), (*PROMOTING, "--set", "data.always_keep=rate")
    train(table[~is_new], *changes, "--set", "train.learners=nb")
    assert promotion(train(table, *changes, "--set", "train.learners=nb"))["scores"]


def test_other_missing_values_do_not_make_seen_rows_pass_for_new(train):
    table = independent(6000).assign(b=lambda each: each["b"].where(each.index % 2 == 0, -999))
    first = train(table, *PROMOTING)
    duel = promotion(train(table, *PROMOTING, "--set", "data.missing=[-999]"))["scores"]
    assert duel["rows"] == pytest.approx(metrics(first)["test"]["rows"] / 2, rel=0.1)


def test_the_champion_takes_a_new_goal_as_decide_advises(train, rarebird):
    run = train(independent(), *PROMOTING)
    advice = rarebird("decide", run, "min_recall", "recall=0.5").out.split("rarebird ")[-1].split()
    assert rarebird(*advice).code == 0
    assert package.load(Path(run).parent / "models").threshold == package.load(run).threshold
