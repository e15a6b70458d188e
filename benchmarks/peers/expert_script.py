"""Polars windows and LightGBM, with features written by someone who knows what each table hides.

    python -m benchmarks.peers.expert_script EVENTS.parquet SCORES.parquet [TABLE]

trains on the early rows, writes the scores of the last quarter of the time, and prints their average precision.
"""

import sys
from datetime import datetime, timedelta

import lightgbm
import numpy as np
import polars as pl
from sklearn.metrics import average_precision_score

from benchmarks.events import CARDS, OTHERS, TABLES, EventTable

MINUTE, HOUR, DAY = 60_000, 3_600_000, 86_400_000  # In milliseconds, as `clock` is.
# More than any table's span and window together.
_ENTITY_STRIDE = 2**39


def history(events: pl.DataFrame, time: str, entity: list[str], features: dict[str, pl.Expr]) -> pl.DataFrame:
    """Compute features over each entity's rows, and return them in the order of the events, which is by time.

    The entities are laid end to end on one `clock`, far apart, so a window is one pass with no group-by.
    """
    key = pl.col(entity[0]) if len(entity) == 1 else pl.struct(entity).hash()
    return (
        events.lazy()
        .with_row_index("row")
        .with_columns(entity=key)
        .sort("entity", maintain_order=True)
        .with_columns(clock=pl.col("entity").rle_id().cast(pl.Int64) * _ENTITY_STRIDE + pl.col(time).dt.epoch("ms"))
        .select("row", *(each.cast(pl.Float32).alias(f"{'_'.join(entity)}_{name}") for name, each in features.items()))
        .sort("row")
        .drop("row")
        .collect()
    )


def total(values: pl.Expr, window: int) -> pl.Expr:
    """Over the window that ends just before the row. Rows of the same time do not see each other."""
    return values.rolling_sum_by("clock", f"{window}i", closed="left").fill_null(0)


def count(window: int) -> pl.Expr:
    return total(pl.col("clock").is_not_null().cast(pl.Int32), window)


def mean(column: str, window: int) -> pl.Expr:
    return pl.col(column).cast(pl.Float64).rolling_mean_by("clock", f"{window}i", closed="left")


def since_last() -> pl.Expr:
    return pl.when(pl.col("entity") == pl.col("entity").shift()).then(pl.col("clock").diff())


def label_rate(table: EventTable, window: int) -> pl.Expr:
    """Over the window that ends where labels stop being known."""
    labels, gap = pl.col(table.label).cast(pl.Int32), round(table.gap * DAY)
    return (total(labels, gap + window) - total(labels, gap)) / (count(gap + window) - count(gap))


def card_features(events: pl.DataFrame) -> pl.DataFrame:
    """The feature step of the event job. The events are in order of time."""
    days = (1, 7, 30)
    both = {"count_1h": count(HOUR), "since_last": since_last()}
    both |= {f"count_{n}d": count(n * DAY) for n in days} | {f"rate_{n}d": label_rate(CARDS, n * DAY) for n in days}
    amounts = {f"amount_ratio_{n}d": pl.col("amount") / mean("amount", n * DAY) for n in days}
    return pl.concat(
        [
            events.select("amount", hour=pl.col("timestamp").dt.hour(), weekday=pl.col("timestamp").dt.weekday()),
            history(events, "timestamp", ["customer_id"], both | amounts),
            history(events, "timestamp", ["terminal_id"], both),
            history(events, "timestamp", ["customer_id", "terminal_id"], {"count": count(365 * DAY)}),
        ],
        how="horizontal",
    )


def periods(table: EventTable, events: pl.DataFrame) -> tuple[pl.Series, pl.Series]:
    """Which rows train, and which are scored: three quarters of the days less the gap, and the last quarter."""
    times = events[table.time].cast(pl.Datetime("ms"))
    start = datetime.combine(times.min().date(), datetime.min.time())
    cut = start + timedelta(days=(times.max() - start).days + 1) * 0.75
    return times < cut - timedelta(days=table.gap or 0), times >= cut


def later_scores(name: str, events: pl.DataFrame) -> np.ndarray:
    """Train on the early rows of a table that is in order of time, and score the last quarter."""
    is_train, is_later = periods(table := TABLES[name], events)
    features = FEATURES[name](events).cast(pl.Float32)
    rows = lightgbm.Dataset(features.filter(is_train).to_numpy(), events[table.label].filter(is_train).to_numpy())
    settings = {"objective": "binary", "learning_rate": 0.04, "num_leaves": 31, "verbose": -1}
    return lightgbm.train(settings, rows, 300).predict(features.filter(is_later).to_numpy())


def main(events_file: str, scores_file: str, name: str = "card_events") -> None:
    table = TABLES[name]
    events = pl.read_parquet(events_file).sort(table.time, maintain_order=True)
    scores = later_scores(name, events)
    pl.DataFrame({"probability": scores}).write_parquet(scores_file)
    print(average_precision_score(events[table.label].filter(periods(table, events)[1]), scores))


def _click_features(events: pl.DataFrame) -> pl.DataFrame:
    pace = {"since_last": since_last(), "unevenness": since_last().diff().abs()}
    pace |= {f"count_{n}m": count(n * MINUTE) for n in (10, 60, 1440)}
    rates = {f"rate_{n}h": label_rate(OTHERS["ad_clicks"], n * HOUR) for n in (2, 6, 24)}
    return pl.concat(
        [
            events.select("dwell_ms"),
            history(events, "clicked", ["ip"], pace),
            history(events, "clicked", ["ip", "campaign"], pace),
            history(events, "clicked", ["site"], rates | {"dwell": mean("dwell_ms", 6 * HOUR)}),
        ],
        how="horizontal",
    )


def _loan_features(events: pl.DataFrame) -> pl.DataFrame:
    habits = {"age": count(3000 * DAY)}
    for name in ("repaid", "drawn"):
        usual = mean(name, 730 * DAY)
        habits |= {f"{name}_now": pl.col(name) / usual, f"{name}_lately": mean(name, 65 * DAY) / usual}
    rates = {f"rate_{n}d": label_rate(OTHERS["loan_statements"], n * DAY) for n in (92, 365)}
    return pl.concat(
        [
            events.select(pl.col("repaid", "drawn") / pl.col("credit_limit")),
            history(events, "statement_date", ["agreement"], habits),
            history(events, "statement_date", ["employer"], rates),
        ],
        how="horizontal",
    )


def _sensor_features(events: pl.DataFrame) -> pl.DataFrame:
    def spread(name: str, window: int) -> pl.Expr:
        return pl.col(name).rolling_std_by("clock", f"{window}i", closed="left")

    changes = {}
    for name in ("vibration", "pressure", "temperature"):
        usual, usual_spread = mean(name, 14 * DAY), spread(name, 14 * DAY)
        changes[f"{name}_now"] = (pl.col(name) - usual) / usual_spread
        for hours in (8, 24):
            changes[f"{name}_level_{hours}h"] = (mean(name, hours * HOUR) - usual) / usual_spread
            changes[f"{name}_spread_{hours}h"] = spread(name, hours * HOUR) / usual_spread
    return history(events, "read_at", ["unit"], changes).with_columns(events["load"])


def _login_features(events: pl.DataFrame) -> pl.DataFrame:
    seen = {"since_last": since_last(), "count_2h": count(2 * HOUR), "count_30d": count(30 * DAY)}
    seen["wrong_2h"] = mean("wrong_password", 2 * HOUR)
    entities = (["login"], ["fingerprint"], ["login", "fingerprint"], ["login", "city"])
    histories = [history(events, "when", entity, seen) for entity in entities]
    return pl.concat([events.select("wrong_password"), *histories], how="horizontal")


FEATURES = {
    "card_events": card_features,
    "ad_clicks": _click_features,
    "loan_statements": _loan_features,
    "sensor_readings": _sensor_features,
    "logins": _login_features,
}

if __name__ == "__main__":
    main(*sys.argv[1:])
