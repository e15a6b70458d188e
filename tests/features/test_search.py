"""The search builds what helps and nothing else, and every way of scoring replays it."""

import warnings
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pyspark.sql import SparkSession
from scipy.special import expit
from sklearn.metrics import roc_auc_score

import rarebird as package
from benchmarks.planted import planted_table
from rarebird.estimators import FeatureBuilder
from rarebird.features.building import Family
from rarebird.io import Location
from rarebird.model.export import as_onnx
from rarebird.monitoring.ledger import Ledger
from rarebird.pipeline.graph import TASKS
from rarebird.pipeline.runner import Runner, claim_run, open_run
from rarebird.recipe import load_recipe
from tests.support import make_table, model_bytes, read_json, settings, with_days

QUICK = {"train.learners": ["boost"], "train.boost.rounds": 60, "report.baseline": False, "split.inner_folds": 1}
QUICK |= {"features.evaluations": 150}
UNTIMED = QUICK | {"split.time": "none", "split.group": "none"}
pytestmark = pytest.mark.filterwarnings("ignore:Took unknown")


def orders(n_rows, seed):
    """Each family has something to find, which no column shows alone."""
    fixed, rng = np.random.default_rng(0), np.random.default_rng(seed)
    shop, product = rng.integers(600, size=n_rows), rng.integers(40, size=n_rows)
    usual, markup = np.exp(fixed.normal(3, 2, 40))[product], rng.normal(size=n_rows)
    cost, margin, n_days = np.exp(rng.normal(3, 2, n_rows)), rng.normal(size=n_rows), rng.integers(10, size=n_rows)
    ordered = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(1500, size=n_rows), "D")
    words = np.array(["".join(fixed.choice(list("abcdeéfghik"), 6)) for _ in range(3000)])
    is_odd = rng.random(n_rows) < 0.3
    notes = [" ".join(rng.choice(words, 5)) + ("zzq" if odd else "abc") + f" No. {rng.integers(99)}" for odd in is_odd]
    table = pd.DataFrame({"shop": [f"Sh{n}" for n in shop], "product": [f"p{n}" for n in product], "note": notes})
    table["branch"] = fixed.permutation(90_000)[branch := rng.integers(500, size=n_rows)]
    table["amount"], table["cost"], table["price"] = usual * np.exp(markup / 8), cost, cost * np.exp(margin / 20)
    table["ordered"], table["shipped"] = ordered, ordered + pd.to_timedelta(n_days, "D")
    logits = 1.5 * (fixed.normal(size=600)[shop] + fixed.normal(size=500)[branch] + markup + margin)
    table["label"] = np.where(rng.random(n_rows) < expit(logits + n_days / 2 + 3 * is_odd - 8), "yes", "no")
    for name in ("shop", "branch", "amount", "note", "shipped"):
        table[name] = table[name].where(rng.random(n_rows) > 0.02)
    return table


def families(run):
    return {each["family"]: each["features"] for each in read_json(f"{run.folder}/features.json")["built"]}


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    folder, later = tmp_path_factory.mktemp("orders"), orders(1500, seed=2)
    later.loc[:30, "shop"], later.loc[20:50, "branch"] = "brand new", -1
    (table := orders(9000, seed=1)).to_parquet(folder / "orders.parquet")
    run = package.run(folder / "orders.parquet", "label", out=folder / "run", settings=UNTIMED)
    with warnings.catch_warnings(action="ignore"):
        scores = run.model.score(later)["probability"]
    return SimpleNamespace(table=table, file=folder / "orders.parquet", run=run, later=later, scores=scores)


def test_every_family_finds_its_feature_and_later_rows_gain(fitted, tmp_path):
    built = families(fitted.run)
    assert built[Family.TEXT] == ["note: score for label = yes"]
    assert {"rate of label = yes for this shop", "rate of label = yes for this branch"} <= set(built[Family.RATES])
    assert built[Family.DATES] == ["days from ordered to shipped"]
    assert {"price over cost", "cost over price"} & set(built[Family.ARITHMETIC])
    assert "amount over its mean for this product" in built[Family.MEANS]
    plain = package.run(fitted.file, "label", out=tmp_path, settings=UNTIMED | {"features.method": "none"})
    is_rare = fitted.later["label"] == "yes"
    later = roc_auc_score(is_rare, fitted.scores)
    assert later > roc_auc_score(is_rare, plain.model.score(fitted.later)["probability"]) + 0.2
    assert fitted.run.metrics["test"]["roc_auc"] == pytest.approx(later, abs=0.04)


def test_the_report_lists_them_with_each_family_s_gain(fitted, browser):
    page = browser.new_page()
    page.goto(f"file://{fitted.run.folder}/report.html")
    assert page.locator("#built tbody tr").count() == len(set(Family) - {Family.HISTORY, Family.NEARBY})
    assert page.get_by_role("listitem").filter(has_text="days from ordered to shipped").is_visible()


def test_files_rows_and_spark_give_the_scores_of_a_frame(fitted, rarebird, save, spark):
    model, later = fitted.run.model, fitted.later
    assert rarebird("score", fitted.run.folder, save(later), "--out", "scores.parquet").code == 0
    assert pd.read_parquet("scores.parquet")["probability"].tolist() == fitted.scores.tolist()
    assert [model.score(row)["probability"] for row in later[:150].to_dict("records")] == fitted.scores[:150].tolist()
    spark.map(abs, [0])
    in_spark = SparkSession.builder.getOrCreate().createDataFrame(later.assign(row=range(len(later))))
    assert (
        model.score(in_spark, keep="row").toPandas().sort_values("row")["probability"].tolist()
        == fitted.scores.tolist()
    )


def test_the_export_gives_them_too_from_cells_as_they_are_written(fitted):
    model, later = fitted.run.model, fitted.later[:400]
    session = onnxruntime.InferenceSession(as_onnx(model.model))
    written = {}
    for each in session.get_inputs():
        column = later[[each.name]]
        written[each.name] = (
            column.astype(str).fillna("") if "string" in each.type else column.astype(float)
        ).to_numpy()
    for inputs in (written, model.onnx_inputs(later.assign(shop=" " + later["shop"].str.lower()))):
        assert_allclose(session.run(["probability"], inputs)[0], fitted.scores[:400], atol=1e-6)


def test_spark_gives_the_same_model_from_the_rows_in_another_order(fitted, spark, tmp_path):
    for i in range(3):
        (tmp_path / "parts").mkdir(exist_ok=True)
        fitted.table[::-1][i::3].to_parquet(tmp_path / "parts" / f"{i}.parquet", index=False)
    recipe = load_recipe("auto").changed(UNTIMED | {"data.path": str(tmp_path / "parts"), "data.label": "label"})
    with claim_run(folder := Location.of(tmp_path / "run"), recipe):
        for task in TASKS:  # As in a DAG, each finds the earlier results only in files.
            Runner(open_run(folder), spark).run_up_to(task)
    assert model_bytes(tmp_path / "run") == model_bytes(fitted.run.folder)


def test_a_recipe_writes_features_that_score_no_better_on_their_own_rows(fitted, rarebird, save):
    rate, options = "rate of label = yes for this shop", ("--label", "label", "--keep", "label", *settings(UNTIMED))
    for data, out in ((fitted.file, "own.csv"), (save(fitted.later), "later.csv")):
        outcome = rarebird("features", "auto", data, "--out", out, *options, "--set", f"data.path={fitted.file}")
        assert outcome.code == 0, outcome.err
    own, later = pd.read_csv("own.csv"), pd.read_csv("later.csv")
    assert (own["label"].tolist(), list(own)) == (fitted.table["label"].tolist(), list(later))
    assert own[rate].mean() == pytest.approx((own["label"] == "yes").mean(), abs=0.005)
    on_own, on_later = (roc_auc_score(each["label"] == "yes", each[rate]) for each in (own, later))
    assert 0.6 < on_own < on_later + 0.03

    for _ in range(2):  # It replaces its own file.
        outcome = rarebird("features", fitted.run.folder, fitted.file, "--out", "leaky.csv")
        assert "give a recipe in place of the model" in outcome.out, outcome.err
    assert roc_auc_score(own["label"] == "yes", pd.read_csv("leaky.csv")[rate]) > on_own + 0.1
    assert rarebird("features", fitted.run.folder, fitted.file, "--out", save(fitted.later)).code == 2


@pytest.mark.parametrize("rule", ["rows", "copies", "group", "time"])
def test_a_row_that_was_learnt_from_gets_the_same_features_in_any_file(rule, rarebird):
    table, days = shops_over_time()
    rng = np.random.default_rng(1)
    table["kind"] = rng.choice(list("abcd"), len(table))
    if rule != "copies":
        table["amount"] = rng.normal(size=len(table)).astype(np.float32)
    changes = {"group": {"split.group": "date"}, "time": {"split.time": "date"}}.get(rule)
    table = table if changes else table.drop(columns="date")
    learnt = table[days < 500]
    learnt.to_parquet("learnt.parquet", index=False)
    options = settings((changes or UNTIMED) | QUICK | {"data.path": "learnt.parquet", "data.label": "label"})

    def written(data):
        outcome = rarebird("features", "auto", data, "--out", "f.parquet", *options)
        assert outcome.code == 0, outcome.err
        return pd.read_parquet("f.parquet").filter(like="this shop")

    own = written("learnt.parquet")
    n_rows = learnt["shop"].value_counts()
    assert (own["rows with this shop"] != learnt["shop"].map(n_rows)).mean() > 0.7
    # Some of them among new rows, in another order and format, and with no label.
    mixed = table.sample(frac=0.7, random_state=0)
    mixed.drop(columns="label").to_csv("mixed.csv", index=False, date_format="%d/%m/%Y")
    found, is_new = written("mixed.csv").set_axis(mixed.index), mixed.index >= len(learnt)
    pd.testing.assert_frame_equal(found[~is_new], own.loc[mixed.index[~is_new]], check_exact=True)
    if rule != "copies":
        assert found["rows with this shop"][is_new].tolist() == mixed["shop"][is_new].map(n_rows).tolist()


def test_the_transformer_cross_fits_the_training_rows(fitted):
    X, y = fitted.table[["shop", "cost"]], fitted.table["label"]
    builder = FeatureBuilder().set_output(transform="pandas")
    own, rate = builder.fit_transform(X, y), "rate of y = yes for this shop"
    later = builder.transform(fitted.later[["shop", "cost"]])
    assert own.index.equals(X.index)
    assert 0.6 < roc_auc_score(y, own[rate]) < roc_auc_score(fitted.later["label"], later[rate]) + 0.03


def test_shuffled_labels_gain_nothing(fitted, tmp_path):
    shuffled = fitted.table.assign(label=np.random.default_rng(0).permutation(fitted.table["label"]))
    run = package.run(shuffled, "label", out=tmp_path, settings=UNTIMED)
    assert families(run) == {}
    assert run.metrics["test"]["roc_auc"] == pytest.approx(0.5, abs=0.06)


@pytest.mark.parametrize("seed", range(3))
def test_a_random_id_of_one_to_three_rows_gains_nothing(seed, tmp_path):
    rng = np.random.default_rng(seed)
    ids = np.repeat(rng.permutation(10**6)[:4000], rng.integers(1, 4, 4000))
    table = pd.DataFrame({"card": [f"C{n}" for n in ids], "kind": rng.choice(list("abc"), ids.size)})
    table = table.assign(noise=rng.normal(size=ids.size), label=rng.random(ids.size) < 0.1)
    run = package.run(table, "label", out=tmp_path, settings=QUICK)
    assert families(run) == {}
    assert run.metrics["test"]["roc_auc"] == pytest.approx(0.5, abs=0.07)


def test_evolution_finds_planted_combinations(tmp_path):
    table, planted = planted_table(16_000, 14, is_pure=False, seed=100)
    run = package.run(table, "label", out=tmp_path, settings=QUICK | {"features.evaluations": 400})
    assert all(columns in map(set, run.model.model.encoding.sources) for columns in planted)


def test_each_of_several_classes_gets_its_rate(tmp_path):
    rng = np.random.default_rng(0)
    shop = rng.integers(700, size=8000)
    labels = np.where(rng.random(8000) < 0.35, np.array(["fault", "fraud", "usual"])[shop % 3], "usual")
    table = pd.DataFrame({"shop": [f"S{n}" for n in shop], "noise": rng.normal(size=8000), "label": labels})
    run = package.run(table, "label", out=tmp_path, settings=QUICK)
    assert {f"rate of label = {name} for this shop" for name in ("fault", "fraud")} <= set(run.features)
    assert run.metrics["test"]["roc_auc"] > 0.75


def shops_over_time():
    rng = np.random.default_rng(0)
    shop, days = rng.integers(400, size=9000), np.sort(rng.integers(600, size=9000))
    table = pd.DataFrame({"date": pd.Timestamp("2022-01-01") + pd.to_timedelta(days, "D"), "shop": shop * 7919 % 1009})
    table["label"] = rng.random(9000) < np.where(shop % 5, 0.03, 0.5)
    return table, days


def test_by_time_the_refit_counts_every_row_and_later_rows_do_not_drift(rarebird, save):
    table, days = shops_over_time()
    changes = settings(QUICK | {"split.inner_folds": 2, "promote.method": "better"})
    assert rarebird("run", save(table[days < 540]), "--label", "label", "--out", "runs/first", *changes).code == 0
    assert rarebird("decide", "runs/first", "f_beta").code == 0
    later = save(table[days >= 540])
    assert rarebird("features", "runs/first", later, "--out", "f.csv").code == 0
    n_rows = table["shop"][days >= 540].map(table["shop"][days < 540].value_counts())
    assert pd.read_csv("f.csv")["rows with this shop"].tolist() == n_rows.tolist()
    Path("scoring.yaml").write_text(f"score: {{path: {later}, settle: 0}}")
    assert rarebird("score-new", "scoring.yaml", "runs").code == 0
    assert [(each.drifted, each.score_drifted) for each in Ledger(Location.of("runs/scoring")).batches()] == [
        ([], False)
    ]


def test_a_refit_builds_the_same_features_though_the_newest_rows_differ(tmp_path):
    """They have amounts of 0, and make another class the commonest."""
    rng = np.random.default_rng(0)
    shop, markup, is_late = rng.integers(300, size=9000), rng.normal(size=9000), np.arange(9000) > 7400
    amounts = np.exp(rng.normal(3, 2, 300)[shop] + markup / 8) * (np.arange(9000) < 8900)
    labels = np.where(markup > 1, "fraud", np.where(rng.random(9000) < np.where(is_late, 0.1, 0.54), "idle", "busy"))
    table = with_days(pd.DataFrame({"shop": [f"Sh{n}" for n in shop], "amount": amounts, "label": labels}), "2024", 300)
    run = package.run(table, "label", out=tmp_path, settings=QUICK | {"features.entities": "none"})
    assert "amount over its mean for this shop" in run.model.model.encoding.names


def test_by_time_a_rate_knows_only_labels_that_were_in(rarebird, save):
    table, days = shops_over_time()
    outcome = rarebird("features", "auto", save(table), "--label", "label", "--out", "f.csv", "--set", "split.gap=150")
    assert outcome.code == 0, outcome.err
    counts = pd.read_csv("f.csv")["rows with this shop"].to_numpy()
    was_in = days >= table.assign(day=days).groupby("shop")["day"].transform("min").to_numpy() + 150
    assert not counts[~was_in].any()
    assert counts[days > 400].mean() == pytest.approx(9000 / 400, rel=0.15)


def test_an_id_that_hurts_is_left_out_unless_it_is_asked_for(tmp_path):
    rng, table = np.random.default_rng(0), make_table(6000)
    table = table.assign(**{f"code_{i}": rng.integers(10**6, size=len(table)) // 300 for i in range(12)})
    run = package.run(table, "label", out=tmp_path, settings=QUICK | {"data.always_keep": ["code_0"]})
    assert {"amount", "count", "colour", "code_0"} <= set(run.features)
    assert sum(name.startswith("code") for name in run.features) <= 4


def test_a_new_category_is_not_scored_as_a_missing_one(table, tmp_path):
    table.loc[table["region"].isna() & (table["noise"] > -1), "label"] = "yes"
    model = package.run(table, "label", out=tmp_path, settings=QUICK).model
    row = {"amount": 0.0, "count": 3, "colour": "blue", "noise": 0.0}
    with pytest.warns(UserWarning, match='as "other"'):
        assert model.score(row | {"region": "moon"})["probability"] < 0.2
    assert model.score(row | {"region": None})["probability"] > 0.5
