"""When a DAG runs, and which rows a run trains on."""

from collections.abc import Sequence
from typing import Any

from airflow.sdk import Asset, AssetOrTimeSchedule, CronDataIntervalTimetable, CronTriggerTimetable

from rarebird.config.recipe import Recipe

_NOT_CRON = ("@once", "@continuous")


def schedule_of(cron: str | None, assets: Sequence[str], spans_intervals: bool = False) -> Any:
    """Left to itself, Airflow 3 gives a cron schedule's runs an interval of no length."""
    if not cron or cron in _NOT_CRON:
        return cron or list(map(Asset, assets)) or None
    timetable = (CronDataIntervalTimetable if spans_intervals else CronTriggerTimetable)(cron, timezone="UTC")
    return AssetOrTimeSchedule(timetable=timetable, assets=list(map(Asset, assets))) if assets else timetable


def window_of(recipe: Recipe, dag_run: Any) -> dict[str, object]:
    """Changes to the recipe. They follow from the run alone, so a backfill or a retry sees what it would have seen."""
    if recipe.data.window is None:
        return {}
    # A run that was started by hand or by an asset may have no interval.
    start, end = dag_run.data_interval_start, dag_run.data_interval_end or dag_run.run_after
    is_spanned = recipe.data.window == "interval" and start is not None and start < end
    return {"data.until": end.isoformat()} | ({"data.since": start.isoformat()} if is_spanned else {})
