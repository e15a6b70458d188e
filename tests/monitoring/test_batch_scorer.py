import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score

from rarebird.io.location import Location
from rarebird.monitoring.drift import stability_index
from rarebird.monitoring.ledger import Ledger
from tests.support import AUTO, make_table, settings, with_days


def arrive(name, seed, change=lambda table: table, n_rows=1000):
    table = with_days(make_table(n_rows, seed), "2026-01-01", 1).assign(id=np.arange(n_rows) + 10_000 * seed)
    Path("new", name).parent.mkdir(exist_ok=True, parents=True)
    change(table.drop(columns="label")).to_csv(Path("new", name), index=False)
    return table


def batches():
    return {Path(batch.file).name: batch for batch in Ledger(Location.of("scoring")).batches()}


@pytest.fixture
def work(train, table, rarebird):
    train(with_days(table, "2025-01-01", 100), *AUTO, *settings({"promote.method": "better"}))
    Path("r.yaml").write_text("score: {path: new, key: id, labels: labels/*.csv, settle: 0, reasons: 1}")
    return lambda: rarebird("score-new", "r.yaml", ".")


def test_each_file_is_scored_once_even_if_it_is_touched_or_the_record_fails(work, monkeypatch):
    assert "no new file" in work().out
    arrive("a.csv", 1)
    with monkeypatch.context() as patch:
        patch.setattr(Ledger, "record", lambda *_: (_ for _ in ()).throw(OSError("No space left on device")))
        assert work().code == 1
    assert "a.csv: 1,000 rows" in work().out
    os.utime("new/a.csv", (1, 1))
    arrive("b.csv", 2)
    assert "a.csv" not in work().out
    assert "no new file" in work().out
    arrive("a.csv", 3)
    assert "a.csv" in work().out
    scores = pd.read_parquet("scores")
    assert (len(scores), scores["id"].nunique()) == (3000, 3000)
    assert list(scores) == ["id", "probability", "prediction", "reason_1", "effect_1"]


def test_bad_files_are_refused_once_the_rest_are_scored_and_a_mended_one_is_taken(work):
    arrive("good.csv", 1)
    arrive("lacking.csv", 2, lambda table: table.drop(columns="amount"))
    arrive("blank.csv", 3, lambda table: table.assign(amount=None))
    arrive("bare.csv", 4, lambda table: table[:0])
    outcome = work()
    assert (outcome.code, "Refused 3 file(s)" in outcome.err, len(os.listdir("scores"))) == (3, True, 1)
    assert '"amount"' in batches()["blank.csv"].refusal
    assert work().code == 0
    arrive("lacking.csv", 2)
    assert (work().code, len(os.listdir("scores"))) == (0, 2)


def test_drift_is_found_where_it_is_and_not_in_small_batches_or_the_calendar(work):
    arrive("same.csv", 1)
    for seed in range(5, 15):
        arrive(f"small-{seed}.csv", seed, n_rows=15)
    arrive("shifted.csv", 2, lambda table: table.assign(amount=table["amount"] + 1))
    arrive("recoloured.csv", 3, lambda table: table.assign(region=table["region"].replace("N", "North")))
    assert "Drift in the score" in work().out
    found = {name: (batch.drifted, batch.score_drifted) for name, batch in batches().items() if batch.has_drift}
    assert found == {"shifted.csv": (["amount"], True), "recoloured.csv": (["region"], False)}
    assert batches()["shifted.csv"].psi["amount"] == pytest.approx(0.95, abs=0.2)


def test_quality_follows_the_labels_as_they_arrive(work):
    table = arrive("a.csv", 1)
    work()
    Path("labels").mkdir()
    for name, n_rows in (("1.csv", 400), ("2.csv", 1000)):
        table[:n_rows][["label", "id"]][::-1].to_csv(f"labels/{name}", index=False, sep=";")
        assert f"On {n_rows:,} labelled rows" in work().out
    table = table.assign(label=table["label"].to_numpy()[::-1])
    table[["id", "label"]].to_csv("labels/0-corrected.csv", index=False)
    work()
    expected = average_precision_score(table["label"] == "yes", pd.read_parquet("scores")["probability"])
    assert batches()["a.csv"].quality.average_precision == pytest.approx(expected)


def test_rows_with_no_key_get_no_label(work):
    table = arrive("a.csv", 1)
    table = table.assign(id=table["id"].mask(np.arange(len(table)) < 300))
    table.drop(columns="label").to_csv(next(Path().glob("*/a.csv")), index=False)
    Path("labels").mkdir()
    table[["id", "label"]].to_csv("labels/1.csv", index=False)
    assert "On 700 labelled rows" in work().out


def test_psi_equals_its_definition():
    shares, counts = np.zeros(256), np.zeros(256, np.int64)
    shares[:4], counts[:4] = [0.1, 0.2, 0.3, 0.4], [40_000, 30_000, 20_000, 10_000]
    expected = ((counts[:4] / 1e5 - shares[:4]) * np.log(counts[:4] / 1e5 / shares[:4])).sum()
    assert stability_index(shares, counts, 10_000)[0] == pytest.approx(expected, rel=1e-3)


def coarse(table):
    return table[["colour", "region", "label"]].fillna("N")


def thinned(table):
    kept = table[(table["colour"] == "red") | (table.index % 10 == 0)]
    return kept.assign(w=np.where(kept["colour"] == "red", 1, 10))


@pytest.mark.parametrize(
    ("prepare", "changes"), [(coarse, {}), (thinned, {"data.weight": "w"}), (pd.DataFrame, {"train.learners": "tree"})]
)
def test_rows_like_the_training_population_do_not_drift(prepare, changes, train, rarebird):
    train(prepare(make_table(8000)), *AUTO, *settings({"promote.method": "better", "split.test": 0.4} | changes))
    arrive("a.csv", 1, lambda table: table.fillna({"region": "N"}) if prepare is coarse else table, n_rows=3000)
    Path("r.yaml").write_text("score: {path: new, settle: 0}")
    assert rarebird("score-new", "r.yaml", ".").code == 0
    assert not batches()["a.csv"].has_drift


def test_a_refit_model_s_few_distinct_scores_are_no_drift(rarebird):
    with_days(make_table(6000), "2025-01-01", 30).to_csv("data.csv", index=False)
    make_table(1500, seed=1).to_csv("new.csv", index=False)
    changes = {"split.time": "day", "train.learners": "nb", "rebalance.method": "none", "promote.method": "better"}
    changes |= {"data.window": 20, "split.inner_folds": 1, "features.method": "none"}
    assert rarebird("run", "data.csv", "--label", "label", "--out", "runs/a", *settings(changes)).code == 0
    Path("scoring.yaml").write_text("score: {path: new.csv, settle: 0}")
    assert rarebird("score-new", "scoring.yaml", "runs").code == 0
    [batch] = Ledger(Location.of("runs/scoring")).batches()
    assert (batch.score_psi < 0.1, batch.score_drifted, batch.drifted) == (True, False, [])
