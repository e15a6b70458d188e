"""Every history feature against its definition, worked out row by row."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from rarebird.data.classes import Classes
from rarebird.features.history import exchange
from rarebird.features.history.coverage import Coverage
from rarebird.features.history.events import EventLayout, ranked
from rarebird.features.history.in_memory import features_in_memory
from rarebird.features.history.memory import Memory
from rarebird.features.history.nearby import Nearby
from rarebird.features.history.plan import History
from rarebird.features.history.subjects import AGAINST_BASELINE, Events, Flag, Kinds, Label, Place, Quantity
from rarebird.features.history.windows import Window
from rarebird.features.values import ColumnValues
from rarebird.io import Location
from rarebird.io.parsing.column_types import Category, Datetime, Number

HOUR, DAY = 3600, 86_400
GAP, BASELINE = 2 * DAY, 9 * DAY
TYPES = {"time": Datetime(), "who": Category(), "shop": Category(), "x": Number(), "lat": Number(), "lon": Number()}
NUMBERS = ["x", "lat", "lon"]
LAYOUT = EventLayout(
    ["time"], True, ["who", "shop"], NUMBERS, ["who", "shop", *NUMBERS], "id", Classes("y", [0, 1], True)
)
X, LABEL, PLACE = Quantity("x", 8.0, 64.0), Label(1, "y = 1", GAP), Place("lat", "lon")
SUBJECTS = [
    Events(),
    X,
    Kinds("shop"),
    Flag("shop", int(ColumnValues(pa.array(["b"])).hashes[0]), "shop = value 2", "b"),
    LABEL,
    PLACE,
]
WINDOWS = [
    Window(entity, subject, statistic, length, BASELINE if statistic in AGAINST_BASELINE else None)
    for entity in ("who", None)
    for subject in SUBJECTS
    for statistic in subject.STATISTICS
    for length in (6 * HOUR, 3 * DAY)
]
NEARBY = [
    Nearby(X, PLACE, km=300, days=4, hours=3),
    Nearby(X, PLACE, km=300, days=4, hours=3, is_sum=True),
    Nearby(X, hours=2, length=3 * DAY),
    Nearby(LABEL, PLACE, km=150, length=5 * DAY),
]
HISTORY = History(LAYOUT, WINDOWS + NEARBY, 0, DAY)


def some_events(seed, n_rows=150, step=HOUR):
    """Round a year's end. Whole hours bring ties and events on a window's very edge. Every column has gaps."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "time": pd.Timestamp("2024-12-25")
            + pd.to_timedelta(rng.integers(14 * DAY // step, size=n_rows) * step, "s"),
            "who": rng.choice(list("pqrs"), n_rows, p=[0.6, 0.2, 0.15, 0.05]),
            "shop": rng.choice(list("abcdef"), n_rows),
            "x": rng.gamma(2, 5, n_rows).round(2) + 0.5,
            "lat": rng.choice([55.6, 57.7, 59.3], n_rows),
            "lon": rng.choice([12.0, 18.1], n_rows),
            "y": (rng.random(n_rows) < 0.4).astype(float),
        }
    )
    return table.mask(rng.random(table.shape) < 0.04).assign(id=np.arange(n_rows) + 1)


def as_events(table):
    return LAYOUT.read(pa.Table.from_pandas(table, preserve_index=False), TYPES)


def in_memory(table, known=()):
    by_grouping = [features_in_memory(each, known, as_events(table)) for each in HISTORY.groupings]
    return HISTORY.as_table(by_grouping).to_pandas()


def km_between(lat, lon, row):
    north, east, other = np.radians(lat), np.radians(lon - row.lon), np.radians(row.lat)
    return (
        2
        * 6371
        * np.arcsin(np.sqrt(np.sin((north - other) / 2) ** 2 + np.cos(north) * np.cos(other) * np.sin(east / 2) ** 2))
    )


def in_window(events, ago, subject, length):
    if isinstance(subject, Label):
        return events[(ago >= GAP) & (ago < GAP + length)]
    return events[(ago > 0) & (ago <= length)]


def naive_statistics(subject, row, events, longer):
    """events: in order, with how long `ago` each was."""
    last = events.iloc[-1] if len(events) else pd.Series(np.nan, events.columns)
    n_events = len(events) or np.nan
    if isinstance(subject, Events):
        burst = len(events) / (len(longer) or np.nan)
        rhythm = np.divide(last.ago, events.ago.iloc[-2] - last.ago) if len(events) > 1 else np.nan
        found = {"count": len(events), "burst": burst, "rhythm": min(rhythm, np.finfo(np.float32).max)}
        return found | {"since_last": events.ago.min(), "since_first": events.ago.max()}
    if isinstance(subject, Quantity):
        x, spread = events.x, events.x.std(ddof=0) if events.x.count() > 1 else np.nan
        found = {"ratio": row.x / x.mean(), "deviations": (row.x - x.mean()) / spread, "mean": x.mean(), "sum": x.sum()}
        found |= {"spread": spread, "highest": x.max(), "lowest": x.min(), "over_highest": row.x / x.max()}
        trend = (x.mean() - longer.x.mean()) / longer.x.std(ddof=0) if longer.x.count() > 1 else np.nan
        return found | {"trend": trend, "unsteadiness": spread / longer.x.std(ddof=0), "change": row.x - last.x}
    if isinstance(subject, Kinds):
        repeats = np.nan if pd.isna(row.shop) else (events.shop == row.shop).sum()
        new = set(events.shop.dropna()) - set(longer.drop(events.index).shop)
        found = {"repeats": repeats, "distinct": events.shop.nunique(), "new": len(new), "share": repeats / n_events}
        return found | {"since_met": events.ago[events.shop == row.shop].min()}
    if isinstance(subject, Place):
        km = km_between(last.lat, last.lon, row)
        return {"distance": km, "speed": km / last.ago}
    column, value = ("y", 1) if isinstance(subject, Label) else ("shop", "b")
    known = events.dropna(subset=column)
    is_hit = known[column] == value
    found = {"rate": is_hit.mean(), "hits": is_hit.sum(), "streak": is_hit[::-1].cumprod().sum()}
    hits, misses = known.ago[is_hit], known.ago[~is_hit]
    return found | {"since_hit": hits.min(), "since_first_hit": hits.max(), "since_miss": misses.min()}


def in_order(table):
    """Events of one time follow each other by the hash of their content."""
    return table.assign(content=as_events(table)[:, 1]).dropna(subset="time").sort_values(["time", "content"])


@pytest.mark.filterwarnings("ignore:divide by zero")
@pytest.mark.parametrize(("seed", "step"), [(0, HOUR), (1, DAY), (2, 1)])
def test_each_window_equals_its_naive_twin(seed, step):
    table = some_events(seed, 70, step)
    ordered, found = in_order(table), in_memory(table)
    for row in table.itertuples():
        statistics = {}
        for window in WINDOWS:
            if pd.isna(row.time) or (window.entity and pd.isna(row.who)):
                expected = np.nan
            else:
                if (key := (window.entity, window.subject, window.length)) not in statistics:
                    events = ordered[ordered.who == row.who] if window.entity else ordered
                    events = events.assign(ago=(row.time - events.time).dt.total_seconds())
                    within = (in_window(events, events.ago, window.subject, each) for each in (window.length, BASELINE))
                    statistics[key] = naive_statistics(window.subject, row, *within)
                expected = statistics[key][window.statistic]
            name = window.name(LAYOUT)
            assert found[name][row.Index] == pytest.approx(expected, rel=2e-3, abs=1e-4, nan_ok=True), (name, row)


def naive_nearby(feature, row, table):
    ago = (row.time - table.time).dt.total_seconds()
    events = in_window(table, ago, feature.subject, feature.length or np.inf)
    values = events.y if isinstance(feature.subject, Label) else events.x
    days = abs(events.time.dt.day_of_year - row.time.day_of_year) % 365
    hours = abs(events.time.dt.hour - row.time.hour)
    distances = [km_between(events.lat, events.lon, row), np.minimum(days, 365 - days), np.minimum(hours, 24 - hours)]
    widths = (feature.km, feature.days, feature.hours)
    kernels = [
        np.exp(-((apart / width) ** 2)).fillna(0) for apart, width in zip(distances, widths, strict=True) if width
    ]
    weights = (np.sum if feature.is_sum else np.prod)(kernels, axis=0) * values.notna()
    return (weights * values).sum() / (weights.sum() or np.nan)


@pytest.mark.parametrize("feature", NEARBY, ids=lambda each: each.name(LAYOUT))
def test_a_nearby_mean_equals_its_naive_twin(feature):
    table = some_events(3)
    expected = [np.nan if pd.isna(row.time) else naive_nearby(feature, row, table) for row in table.itertuples()]
    assert np.isfinite(expected).sum() > 80
    assert_allclose(in_memory(table)[feature.name(LAYOUT)], expected, rtol=1e-5)


def test_a_coarse_nearby_mean_is_close_to_the_exact_one():
    rng = np.random.default_rng(0)
    table = some_events(4, 3000).assign(lat=rng.uniform(55, 60, 3000), lon=rng.uniform(12, 18, 3000))
    events = as_events(table.assign(x=5 * (table.lat - 55) + rng.normal(size=3000)))
    history = History(LAYOUT, [Nearby(X, PLACE, km=60, is_coarse=each) for each in (False, True)], 0, DAY)
    exact, coarse = features_in_memory(history.groupings[0], [], events)
    assert 0 < np.nanmedian(abs(exact - coarse)) < 0.05 * np.nanstd(exact)


@pytest.mark.parametrize("seed", range(3))
def test_order_repeats_and_the_future_change_nothing(seed):
    table = some_events(seed)
    found, cut = in_memory(table), pd.Timestamp("2025-01-03")
    shuffled = table.sample(frac=1, random_state=seed)
    assert_array_equal(in_memory(shuffled), found.loc[shuffled.index])
    overlap = [ranked(as_events(table[::2]), 2), ranked(as_events(table[::3].drop(columns=["id", "y"])), 3)]
    assert_array_equal(in_memory(table, overlap), found)
    is_early = table.time <= cut
    changed = table.assign(
        x=table.x.where(is_early, 99), y=table.y.where(table.time <= cut - pd.Timedelta(GAP, "s"), 1)
    )
    assert_array_equal(in_memory(changed)[is_early], found[is_early])
    assert not np.array_equal(in_memory(changed), found, equal_nan=True)


def test_equal_events_count_once_unless_their_row_ids_differ():
    times = pd.to_datetime(["2025-01-01 10:00"] * 2 + ["2025-01-01 11:00"])
    table = pd.DataFrame({"time": times, "who": "p", "shop": "a", "x": 1.0, "lat": 0.0, "lon": 0.0})
    name = "events of this who in 6 hours"
    assert [in_memory(each)[name][2] for each in (table, table.assign(id=[1, 2, 3]))] == [1, 2]


def test_a_mean_of_zeros_is_zero_and_a_ratio_to_it_is_large_but_finite():
    table = some_events(0).dropna().sort_values("time").assign(x=0.0).reset_index(drop=True)
    table.loc[len(table) - 1, ["x", "time"]] = 3.0, table.time.max() + pd.Timedelta(1, "h")
    last = in_memory(table).iloc[-1]
    assert last["mean x of all in 3 days"] == 0
    assert 1e30 < last["x over its mean for all in 3 days"] < np.inf


@pytest.mark.parametrize("some_rows", [False, True])
def test_a_shuffle_of_parts_gives_what_memory_does(tmp_path, engine, monkeypatch, some_rows):
    for name in ("PARTITION_EVENTS", "_NEARBY_EVENTS"):
        monkeypatch.setattr(exchange, name, 60)
    monkeypatch.setattr(exchange, "_FEW_ASKED", 100)
    table, folder, parts = some_events(5, 300), Location.of(tmp_path), []
    rows = np.arange(0, 100, 7) if some_rows else None
    for number in range(3):
        (file := folder / f"{number}.npy").write_array(as_events(table[number * 100 :][:100]))
        parts.append(
            exchange.EventPart(
                file, 100, answers=folder / f"{number}.arrow" if number else None, rows=rows if number else None
            )
        )
    exchange.answer_parts(HISTORY, parts, folder / "scratch", engine)
    for number in (1, 2):
        expected = in_memory(table)[number * 100 :][:100].iloc[slice(None) if rows is None else rows]
        assert_allclose(parts[number].answers.read_arrow().to_pandas(), expected, rtol=1e-6)


def test_threads_that_share_the_entities_give_what_one_does(engine, monkeypatch):
    monkeypatch.setattr("rarebird.features.history.in_memory.PARTITION_EVENTS", 20)
    events = as_events(some_events(7))
    for grouping in HISTORY.groupings:
        assert_array_equal(*(features_in_memory(grouping, [events[90:]], events[:90], each) for each in (engine, None)))


def test_rows_that_come_one_by_one_get_what_the_whole_table_gives(monkeypatch):
    monkeypatch.setattr("rarebird.features.history.memory._FEWEST_NEW", 16)
    table = some_events(6, 80).sort_values("time").reset_index(drop=True)
    memory, found = Memory(HISTORY, LAYOUT.no_events(), Coverage()), []
    for i, unlabelled in enumerate(as_events(table.drop(columns="y"))[:, None]):
        found.append(HISTORY.as_table([memory.features(each, unlabelled) for each in HISTORY.groupings]))
        memory.add(unlabelled.copy())
        if not np.isnan(table.y[i]):
            memory.label(unlabelled[:, 2], np.array([1 - int(table.y[i])]))
            memory.label(unlabelled[:, 2], np.array([int(table.y[i])]))
    assert_allclose(pa.concat_tables(found).to_pandas(), in_memory(table), rtol=1e-6)


@pytest.mark.parametrize(
    ("events", "labels", "asked", "told"),
    [
        (range(30), range(30), [30], []),
        (
            range(25),
            range(25),
            [30],
            ["no events from 1970-01-26 00:00 to 1970-01-31 00:00", "no labels from 1970-01-26"],
        ),
        (range(30), range(28), [30], []),  # The last labels are not due.
        (range(30), range(24), [30], ["no labels from 1970-01-25 00:00 to 1970-01-29 00:00"]),
        ([*range(5), *range(18, 30)], range(30), [30], []),  # No window reaches that hole.
        (range(3), range(3), [3], []),  # Nothing came before training's first event.
    ],
)
def test_a_hole_is_told_only_if_a_window_takes_it_in(events, labels, asked, told):
    history = History(LAYOUT, WINDOWS, 0, DAY)
    notes = history.holes(Coverage(np.array(events), np.array(labels)), Coverage(np.array(asked)))
    assert len(notes) == len(told)
    assert all(words in note for words, note in zip(told, notes, strict=True))
