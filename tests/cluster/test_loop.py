"""Schedules, assets, backfills, promotion, scoring and rollback, on the whole stack."""

import json
from datetime import UTC, datetime, timedelta

import pandas as pd
import pytest
import yaml

from rarebird.io.location import Location
from rarebird.model.registry import ModelRegistry
from rarebird.monitoring.ledger import Ledger
from tests.cluster.conftest import LEAN
from tests.support import make_table, with_days

pytestmark = pytest.mark.slow
TODAY = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
RUNS, ASSET = Location.of("s3://rarebird/runs/loop"), "s3://rarebird/loop"


def test_a_schedule_trains_an_asset_retrains_the_champion_scores_and_a_rollback_holds(stack):
    table = with_days(make_table(6000), TODAY - timedelta(30), 30)
    stack.put("loop/table.csv", table.assign(amount=table["amount"].to_numpy()[::-1]))
    settings = {"data.path": f"{ASSET}/table.csv", "schedule": "@daily", "assets": [ASSET], "split.time": "day"}
    scoring = {"path": "s3://rarebird/new", "key": "id", "labels": "s3://rarebird/labels", "settle": 0}
    stack.add_dag("loop", LEAN | settings | {"data.window": 20, "score": scoring})
    stack.unpause("loop")
    [first] = stack.api.finished_runs("loop")
    assert (first["run_type"], first["state"]) == ("scheduled", "success")
    seen = (stack.folder(first) / "model" / "provenance.json").read_json(dict)["seen"]
    assert seen["span"][0][:10] == f"{TODAY - timedelta(20):%F}"

    stack.put("loop/table.csv", table)
    [asset] = stack.api("/api/v2/assets")["assets"]
    stack.api("/api/v2/assets/events", {"asset_id": asset["id"]})
    second = stack.api.finished_runs("loop", 2)[1]
    assert (second["run_type"], second["state"]) == ("asset_triggered", "success")
    weak, strong = (event.version for event in ModelRegistry(RUNS / "models").history())

    new = with_days(make_table(1500, seed=1), TODAY, 1).rename_axis("id").reset_index()
    stack.put("new/a.csv", new[:1000].drop(columns="label"))
    stack.put("new/b.csv", new[1000:].assign(amount=new["amount"] + 2))
    stack.trigger("loop-scoring")
    assert stack.api.finished_runs("loop-scoring")[0]["state"] == "failed"
    [(dag_id, task_id, message)] = map(json.loads, stack.notes.read_text().splitlines())
    assert (dag_id, task_id, "b.csv" in message, '"amount"' in message, "a.csv" in message) == (
        "loop-scoring",
        "drift",
        True,
        True,
        False,
    )

    assert weak in stack.cluster.call("run", "rarebird", "models", "rollback", RUNS / "models").stdout
    stack.put("new/c.csv", new[:500])
    stack.put("labels/all.csv", new[["id", "label"]])
    stack.trigger("loop-scoring")
    assert stack.api.finished_runs("loop-scoring", 2)[1]["state"] == "success"
    batches = Ledger(RUNS / "scoring").batches()
    assert [(batch.version, batch.quality.rows) for batch in batches] == [(strong, 1000), (strong, 500), (weak, 500)]
    assert [len(pd.read_parquet(file.open())) for file in (RUNS / "scores").children()] == [1000, 500, 500]

    day = (TODAY - timedelta(8)).isoformat()
    stack.api("/api/v2/backfills", {"dag_id": "loop", "from_date": day, "to_date": day})
    past = stack.api.finished_runs("loop", 3)[2]
    assert (past["run_type"], past["state"]) == ("backfill", "success")
    assert yaml.safe_load((stack.folder(past) / "recipe.yaml").read_bytes())["data"]["until"][:10] == day[:10]
    assert "new to both" in (stack.folder(past) / "promotion.json").read_json(dict)["reason"]
    assert ModelRegistry(RUNS / "models").champion().parent.name == weak
