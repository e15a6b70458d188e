"""However a library stores a value, it is scored alike, or the user is told."""

import uuid
from datetime import timedelta, timezone
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest

import rarebird as package
from rarebird.errors import InputError
from tests.types.test_spellings import DAYS, KEEP_ALL, MOMENTS, scores, telling

WAITS = MOMENTS - MOMENTS.min()


@pytest.fixture
def fit(train):
    return lambda data: package.load(train(data, *KEEP_ALL))


def test_a_categorical_of_durations_holds_durations(fit, tmp_path):
    model = fit(table := telling(WAITS.tolist(), WAITS.dt.days < 100))
    assert scores(model, table.astype({"x": "category"})) == scores(model, table)
    coded = table.astype({"x": "category"})
    trained = package.run(
        coded, "label", recipe="rosefw-rf", settings={"train.forest.trees": 20}, out=tmp_path / "coded"
    )
    assert np.mean(scores(trained.model, coded[WAITS.dt.days < 100])) > 0.5


def test_objects_keep_their_own_offsets_and_times(fit):
    model = fit(table := telling(MOMENTS.tolist(), MOMENTS.dt.hour < 3))
    zoned = [moment.tz_localize(timezone(timedelta(hours=i % 9))) for i, moment in enumerate(MOMENTS)]
    assert scores(model, table.assign(x=zoned)) == scores(model, table)
    after_a_date = table.assign(x=[MOMENTS[0].date(), *MOMENTS[1:]])
    assert scores(model, after_a_date)[1:] == scores(model, table)[1:]


def test_text_in_utc_is_told_where_training_had_local_times(fit):
    table = telling(MOMENTS.astype(str).tolist(), MOMENTS.dt.hour < 3)
    model = fit(table.assign(x=table["x"] + np.resize(["+01:00", "+00:00"], len(table))))
    assert scores(model, table.assign(x=table["x"] + "+00:00")) == scores(model, table)
    with pytest.warns(UserWarning, match="training had local times"):
        model.score(table.assign(x=table["x"] + "Z"))


def test_durations_in_a_column_of_numbers_are_told(fit):
    model = fit(table := telling(WAITS.dt.days.tolist(), WAITS.dt.days < 100))
    with pytest.warns(UserWarning, match="as seconds, in a column of numbers"):
        model.score(table.assign(x=WAITS))


def test_numbers_that_are_dates_may_have_a_decimal_comma(train, rarebird, tmp_path):
    serials = (MOMENTS - pd.Timestamp("1899-12-30")) / pd.Timedelta("1D")
    table = telling(serials.tolist(), MOMENTS.dt.hour < 3).rename(columns={"x": "date"})
    table.to_csv(file := tmp_path / "german.csv", sep=";", decimal=",", index=False)
    run = train(file, *KEEP_ALL)
    assert rarebird("score", run, file, "--out", "scores.parquet").code == 0
    assert pd.read_parquet("scores.parquet")["probability"].tolist() == scores(package.load(run), table)


@pytest.mark.parametrize(
    ("values", "kind"), [([2**70, 2**70 + 1], pl.Int128), ([uuid.UUID(int=7**40), uuid.UUID(int=7**41)], pl.Object)]
)
def test_polars_types_that_arrow_lacks_are_read(values, kind, fit):
    table = telling(values)
    model, column = fit(text := table.astype({"x": str})), pl.Series("x", table["x"].tolist(), kind)
    assert scores(model, pl.from_pandas(text).with_columns(column)) == scores(model, text)


def test_a_row_takes_numpy_days_and_refuses_several_values(fit):
    model = fit(table := telling(DAYS.tolist(), DAYS.dt.day_of_week == 6))
    row = table.iloc[0].to_dict()
    assert model.score(row | {"x": np.datetime64(row["x"].date())}) == model.score(row)
    with pytest.warns(UserWarning, match="infinite"):
        model.score(row | {"noise": Decimal("Infinity")})
    for several in (row | {"x": (1, 2)}, row | {"x": {1}}, table.assign(x=[[1]] * len(table))):
        with pytest.raises(InputError, match='"x" holds'):
            model.score(several)
