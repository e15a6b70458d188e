"""The manual's temperature forecast, with no label."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from tests.support import ROOT, rarebird_process

RECIPE = re.search(r"```yaml\n(.*?)```", (ROOT / "docs" / "history.md").read_text(), re.DOTALL)[1]
LAT, LON, DAY = 58.4, 15.6, pd.Timestamp("2014-07-04")


def weather(lat, times):
    seasons, hours = np.cos(2 * np.pi * (times.day_of_year - 200) / 365), np.cos(2 * np.pi * (times.hour - 14) / 24)
    return 6 - 0.8 * (lat - LAT) + 11 * seasons + 4 * hours


@pytest.fixture
def readings(rarebird):
    rng = np.random.default_rng(0)
    stations, station = rng.uniform([55, 11], [66, 22], (60, 2)).round(4), rng.integers(60, size=30_000)
    times = pd.Timestamp("2011-01-01") + pd.to_timedelta(rng.integers(4 * 365 * 24, size=station.size), "h")
    table = pd.DataFrame({"station": station, "time": times, "lat": stations[station, 0], "lon": stations[station, 1]})
    table = table.drop_duplicates()
    table["temperature"] = (weather(table.lat, pd.DatetimeIndex(table.time)) + rng.normal(size=len(table))).round(1)
    table.to_csv("readings.csv", index=False)
    wanted = {"time": DAY + pd.to_timedelta(range(4, 25, 2), "h"), "lat": LAT, "lon": LON, "temperature": None}
    pd.DataFrame(wanted).to_csv("wanted.csv", index=False)
    Path("forecast.yaml").write_text(RECIPE)
    return table


def naive_forecast(readings, time, combine):
    past = readings[readings.time < time]
    north, here = np.radians(past.lat), np.radians(LAT)
    cosines = np.sin(north) * np.sin(here) + np.cos(north) * np.cos(here) * np.cos(np.radians(past.lon - LON))
    days, hours = abs(past.time.dt.day_of_year - time.day_of_year), abs(past.time.dt.hour - time.hour)
    apart = [6371 * np.arccos(cosines) / 100, np.minimum(days, 365 - days) / 10, np.minimum(hours, 24 - hours) / 3]
    return np.average(past.temperature, weights=combine(np.exp(-np.square(apart)), axis=0))


def test_on_spark_it_equals_the_formula_and_the_product_is_the_better(readings):
    arguments = ("forecast.yaml", "wanted.csv", "--history", "readings.csv", "--keep", "time", "--out", "forecast.csv")
    outcome = rarebird_process("features", *arguments, "--engine", "spark")
    assert (outcome.code, "Note" in outcome.out) == (0, False), outcome.err
    forecast = pd.read_csv("forecast.csv", parse_dates=["time"])
    for name, combine in {"by sum": np.sum, "by product": np.prod}.items():
        assert_allclose(forecast[name], [naive_forecast(readings, time, combine) for time in forecast.time], rtol=1e-5)
    truth = weather(LAT, pd.DatetimeIndex(forecast.time))
    assert abs(forecast["by product"] - truth).mean() < 1.5 < 5 < abs(forecast["by sum"] - truth).mean()


def test_a_column_that_the_recipe_misnames_is_refused(readings, rarebird):
    Path("forecast.yaml").write_text(RECIPE.replace("of: temperature", "of: temp"))
    outcome = rarebird("features", "forecast.yaml", "wanted.csv", "--history", "readings.csv", "--out", "f.csv")
    assert (outcome.code, '"temp"' in outcome.err) == (2, True)
