"""Target rates, counts and means, against pandas."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import roc_auc_score

from rarebird.data.splitting.event_time import EventTime
from rarebird.features import tabulation
from rarebird.features.building import Builder, Candidate, Family, Outcomes
from rarebird.features.families import key_tables
from rarebird.features.folds import N_FOLDS, RowFolds
from rarebird.features.tabulation import LabelledRows, TableTabulator
from rarebird.features.values import Values
from rarebird.io import Location

BY_TIME = RowFolds(EventTime(()))
PAIR, SHOP = Candidate(Family.RATES, ("kind", "shop")), Candidate(Family.RATES, ("shop",))
MEAN = Candidate(Family.MEANS, ("amount", "shop"), is_ratio=True)


def make(n_rows=3000, n_shops=400, n_outcomes=2):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"shop": rng.integers(n_shops, size=n_rows).astype(str), "kind": rng.integers(3, size=n_rows)})
    table["shop"] = table["shop"].where(rng.random(n_rows) > 0.03)
    table["amount"] = np.where(rng.random(n_rows) < 0.1, np.nan, rng.integers(1, 9, n_rows))
    table["outcome"] = np.where(rng.random(n_rows) < 0.15, rng.integers(1, n_outcomes, n_rows), 0).astype(np.uint8)
    return table.assign(fold=rng.integers(N_FOLDS, size=n_rows, dtype=np.uint8), kind=table["kind"] * 1.0)


def as_rows(table):
    folds = table["fold"].to_numpy().copy()
    values = Values.of(pa.Table.from_pandas(table[["shop", "kind", "amount"]]), views=folds)
    return LabelledRows(values, table["outcome"].to_numpy(), folds)


@pytest.fixture
def build(tmp_path, engine):
    """Over the whole table, in parts."""

    def built(table, candidate, folds=None, n_parts=3):
        folds, sizes = folds or RowFolds(), np.bincount(table["outcome"])
        outcomes = Outcomes([f"class {i}" for i in range(1, sizes.size)], np.arange(sizes.size, dtype=np.uint8), sizes)
        parts, scratch = [table[i::n_parts] for i in range(n_parts)], Location.of(tmp_path / "scratch")
        whole = TableTabulator(parts, lambda _, part: [as_rows(part)], len(table), folds.visible, scratch, engine)
        return Builder(as_rows(table), folds, outcomes).build([candidate], (), whole)[0]

    return built


def of_training_rows(built, table):
    return np.column_stack(list(built.compute(as_rows(table).values).values()))


def who_is_seen(table, columns, folds):
    """(n_rows, n_rows): whether a row may know another's label, and whether they also share a key."""
    keys, fold = table.groupby(list(columns), dropna=False).ngroup().to_numpy(), table["fold"].to_numpy()
    is_seen = fold[:, None] > fold if folds.time else fold[:, None] != fold
    return is_seen, is_seen & (keys[:, None] == keys)


@pytest.mark.parametrize("folds", [RowFolds(), BY_TIME], ids=["other folds", "earlier rows"])
@pytest.mark.parametrize("n_outcomes", [2, 4])
def test_counts_and_rates_match_their_definition(folds, n_outcomes, build, monkeypatch):
    monkeypatch.setattr(key_tables, "_PRIOR_ROWS", (3, 3))
    monkeypatch.setattr(tabulation, "_PARTITION_RECORDS", 700)
    table = make(n_outcomes=n_outcomes)
    features = of_training_rows(build(table, PAIR, folds), table)
    is_seen, is_fellow = who_is_seen(table, PAIR.columns, folds)
    n_seen, n_fellows = is_seen.sum(axis=1), is_fellow.sum(axis=1)
    assert_allclose(features[:, 0], n_fellows * len(table) / np.maximum(1, n_seen), rtol=1e-5)
    for outcome in range(1, n_outcomes):
        hits = (table["outcome"] == outcome).to_numpy().astype(int)
        rate, overall = (is_seen @ hits + 0.5) / (n_seen + 1), (hits.sum() + 0.5) / (len(table) + 1)
        naive = (is_fellow @ hits + 3 * rate) / (n_fellows + 3) * overall / rate
        assert_allclose(features[:, outcome], np.minimum(1, naive), rtol=1e-5)


def test_a_number_is_set_against_the_mean_of_other_folds(build):
    table = make()
    is_fellow, amounts = who_is_seen(table, ["shop"], RowFolds())[1], table["amount"].to_numpy()
    with np.errstate(invalid="ignore"):
        naive = amounts / (is_fellow @ np.nan_to_num(amounts) / (is_fellow @ (amounts > 0).astype(int)))
    assert_allclose(of_training_rows(build(table, MEAN), table)[:, 0], naive, rtol=1e-5)


@pytest.mark.parametrize("candidate", [PAIR, MEAN])
def test_neither_the_parts_nor_the_order_of_the_rows_changes_a_table(candidate, build):
    table = make()
    one, other = build(table, candidate, n_parts=1), build(table[::-1], candidate, n_parts=7)
    assert one.model_dump_json() == other.model_dump_json()


def test_a_rare_value_an_unseen_one_and_a_missing_one_all_differ(build):
    table = make()
    table.loc[0, "shop"] = "seldom"
    built = build(table, SHOP).for_scoring()
    counts, rates = built.compute(Values.of(pa.table({"shop": ["seldom", "never", None]}))).values()
    assert counts.to_pylist() == [1, 0, table["shop"].isna().sum()]
    assert len(set(rates.to_pylist())) == 3
    assert rates[1].as_py() == pytest.approx(table["outcome"].mean(), abs=1e-3)


def test_past_the_limit_keys_are_dropped_without_giving_labels_away(build, monkeypatch):
    monkeypatch.setattr(tabulation, "MOST_TOTALS", 6000)
    monkeypatch.setattr(tabulation, "_PARTITION_RECORDS", 10_000)
    table = make(n_rows=20_000, n_shops=9000)
    built = build(table, SHOP)
    assert 1500 < built.fitted.keys.size <= 3000
    assert_array_equal(built.fitted.keys, np.sort(built.fitted.keys))
    for feature in of_training_rows(built, table).T:
        assert roc_auc_score(table["outcome"], feature) == pytest.approx(0.5, abs=0.015)
