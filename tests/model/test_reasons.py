import numpy as np
import pandas as pd
from scipy.special import logit

from tests.support import AUTO, read_json, with_four_classes


def test_an_effect_is_what_a_typical_value_would_take_from_the_log_odds(train, table, save, rarebird):
    run, rows = train(table, *AUTO), table[:300]
    assert rarebird("score", run, save(rows), "--out", "a.parquet", "--reasons", 7).code == 0
    assert rarebird("score", run, save(rows.assign(count=3)), "--out", "b.parquet").code == 0
    told, changed = pd.read_parquet("a.parquet"), pd.read_parquet("b.parquet")
    names, effects = told.filter(like="reason_").to_numpy(), told.filter(like="effect_").fillna(0).to_numpy()
    expected = logit(told["probability"]) - logit(changed["probability"])
    assert np.allclose((effects * (names == "count")).sum(axis=1), expected, atol=1e-3)
    assert (np.diff(abs(effects)) <= 0).all()
    assert told["reason_6"].isna().all()
    assert (told["reason_1"][rows["amount"] > 1.5] == "amount").all()
    assert set(list(read_json(run / "metrics.json")["importance"])[:3]) == {"amount", "count", "colour"}


def test_of_many_classes_reasons_speak_for_the_predicted_one_and_a_date_is_one_column(train, table, save, rarebird):
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(len(table)) % 300, "D")
    table = with_four_classes(table).assign(day=days.strftime("%Y-%m-%d"))
    assert rarebird("score", train(table, *AUTO), save(table), "--out", "a.csv", "--reasons", 6).code == 0
    told = pd.read_csv("a.csv")
    busy = told[told["prediction"] == "busy"]
    assert ((busy["reason_1"] == "count") & (busy["effect_1"] > 0)).mean() > 0.9
    assert set(told.filter(like="reason_").stack().dropna()) == set(table.columns) - {"label"}
