"""The plugin's routes. Airflow guards none of them by itself, so each asks for its login and the DAG's permission."""

import os
from datetime import UTC, datetime
from typing import Any, NamedTuple

from airflow.api_fastapi.app import get_auth_manager
from airflow.api_fastapi.core_api.security import GetUserDep, get_user, requires_access_dag
from fastapi import APIRouter, Depends, FastAPI, HTTPException, Request
from fastapi.responses import HTMLResponse, PlainTextResponse

from rarebird.dag.links import run_name, run_store
from rarebird.errors import RarebirdError
from rarebird.evaluation.results import Metrics
from rarebird.io import Location
from rarebird.model.promotion import Promotion
from rarebird.model.registry import ModelRegistry
from rarebird.monitoring.ledger import Ledger
from rarebird.pipeline.pruning import runs_in
from rarebird.pipeline.run_folder import OUTCOME_FILE
from rarebird.report.page import render

_MOST_LISTED = 100
_SCORING = "-scoring"
# Whoever can write to the store must not get a script onto Airflow's origin, where the login is.
_AS_A_STRANGER = {"Content-Security-Policy": "sandbox allow-scripts", "X-Content-Type-Options": "nosniff"}

app = FastAPI(dependencies=[Depends(get_user)], openapi_url=None)
of_dag = APIRouter(prefix="/{dag_id}", dependencies=[Depends(requires_access_dag("GET"))])


@app.exception_handler(RarebirdError)
@app.exception_handler(OSError)
def explain(_: Request, error: Exception) -> PlainTextResponse:
    return PlainTextResponse(str(error), 500)


def _inside(*names: str) -> Location:
    """A place is reached only through its folder's listing, and not through a link that leads out of the store."""
    place = store = Location.of(run_store())
    for name in names:
        if (place := place / name) not in place.parent.children() or place.name != name:
            raise HTTPException(404, "There is no such page, or not yet.")
    if store.is_local and not os.path.realpath(place.path).startswith(f"{os.path.realpath(store.path)}/"):
        raise HTTPException(404, "There is no such page, or not yet.")
    return place


def _page(template: str, **values: Any) -> HTMLResponse:
    return HTMLResponse(render(f"{template}.html", **values))


def _report(*names: str) -> HTMLResponse:
    return HTMLResponse(_inside(*names, "report.html").read_bytes(), headers=_AS_A_STRANGER)


class _ListedRun(NamedTuple):
    name: str
    started: str
    metrics: Metrics | None
    promotion: Promotion | None


def _describe(started: float, run: Location) -> _ListedRun:
    metrics = (run / "metrics.json").read_json(Metrics) if (run / "metrics.json").exists() else None
    promotion = (run / OUTCOME_FILE).read_json(Promotion) if (run / OUTCOME_FILE).exists() else None
    return _ListedRun(run.name, datetime.fromtimestamp(started, UTC).isoformat(timespec="seconds"), metrics, promotion)


@app.get("/")
def list_dags(user: GetUserDep) -> HTMLResponse:
    allowed = get_auth_manager().get_authorized_dag_ids(user=user)
    return _page("dags", dags=[child.name for child in Location.of(run_store()).children() if child.name in allowed])


@of_dag.get("/")
def show_dag(dag_id: str) -> HTMLResponse:
    if dag_id not in [child.name for child in Location.of(run_store()).children()]:
        trains = dag_id.removesuffix(_SCORING) if dag_id.endswith(_SCORING) else None
        return _page("runs", dag_id=dag_id, trains=trains, runs=[], history=[], batches=[])
    folder = _inside(dag_id)
    runs = [_describe(*run) for run in runs_in(folder)[:_MOST_LISTED]]
    history, batches = ModelRegistry(folder / "models").history()[::-1], Ledger(folder / "scoring").batches()[::-1]
    return _page("runs", dag_id=dag_id, trains=None, runs=runs, history=history, batches=batches[:_MOST_LISTED])


@of_dag.get("/report")
def show_report_of_dag_run(dag_id: str, run_id: str) -> HTMLResponse:
    return _report(dag_id, run_name(run_id))


@of_dag.get("/runs/{name}")
def show_report_of_run(dag_id: str, name: str) -> HTMLResponse:
    return _report(dag_id, name)


@of_dag.get("/models/{version}")
def show_report_of_champion(dag_id: str, version: str) -> HTMLResponse:
    return _report(dag_id, "models", "versions", version)


app.include_router(of_dag)
