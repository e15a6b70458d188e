import os
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import pytest
from cluster import Cluster

from rarebird.dag.links import run_name
from rarebird.io.location import Location
from tests.support import Api, free_ports, program, required, wait_for

DAG_FILE = """
import json
from datetime import timedelta
from airflow.sdk import BaseNotifier
from rarebird.dag import build_dag, build_scoring_dag
from rarebird.recipe import load_recipe

class Note(BaseNotifier):
    def notify(self, context):
        with open({notes!r}, "a") as file:
            print(json.dumps([context["ti"].dag_id, context["ti"].task_id, str(context["exception"])]), file=file)

recipe = load_recipe("rosefw-rf").changed({changes!r})
dag = build_dag(recipe, [Note()], default_args={{"retry_delay": timedelta(seconds=5)}})
scoring = build_scoring_dag(recipe, [Note()]) if recipe.score.path else None
"""
LEAN = {"select.method": "none", "rebalance.method": "none", "train.learners": ["nb"], "data.label": "label"}


@dataclass
class Stack:
    cluster: Cluster
    api: Api

    @property
    def notes(self):
        return self.cluster.logs / "notes.jsonl"

    def add_dag(self, name, changes):
        text = DAG_FILE.format(changes={"name": name, "promote.method": "better", **changes}, notes=str(self.notes))
        (self.cluster.logs / "dags" / f"{name}.py").write_text(text)
        wait_for(lambda: self.api.status(f"/api/v2/dags/{name}", self.api.login) == 200)

    def unpause(self, dag_id):
        self.api(f"/api/v2/dags/{dag_id}", {"is_paused": False}, "PATCH")

    def trigger(self, dag_id, **form):
        return self.api(f"/api/v2/dags/{dag_id}/dagRuns", {"logical_date": None, "conf": form})

    def tasks(self, run):
        path = f"/api/v2/dags/{run['dag_id']}/dagRuns/{quote(run['dag_run_id'])}/taskInstances"
        return {task["rendered_map_index"] or task["task_id"]: task for task in self.api(path)["task_instances"]}

    def put(self, name, table):
        Location.of(address := f"s3://rarebird/{name}").write_text(table.to_csv(index=False))
        return address

    @staticmethod
    def folder(run):
        return Location.of(f"s3://rarebird/runs/{run['dag_id']}/{run_name(run['dag_run_id'])}")

    @property
    def pids(self):
        return [process.pid for process in self.cluster.running.values()]


@pytest.fixture(scope="module")
def stack():
    program("seaweedfs", "weed")
    required(list(Path("/usr/lib/postgresql").glob("*/bin/initdb")) or shutil.which("initdb"), "PostgreSQL")
    first = free_ports(16)
    ports = {"STORE_PORT": first, "SPARK_PORT": first + 10, "POSTGRES_PORT": first + 14, "AIRFLOW_PORT": first + 15}
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        state = Path(folder)
        state.chmod(0o755)  # For PostgreSQL's own user.
        (state / "dags").mkdir()
        settings = ports | {"RAREBIRD_DAGS": state / "dags", "XDG_CACHE_HOME": state / "cache"}
        with Cluster(state, os.environ | {name: str(value) for name, value in settings.items()}) as cluster:
            try:
                cluster.bring_up(*cluster.services)
                for name in ("ENDPOINT_URL", "REGION", "EC2_METADATA_DISABLED", "ACCESS_KEY_ID", "SECRET_ACCESS_KEY"):
                    patch.setenv(f"AWS_{name}", cluster.setting(f"AWS_{name}"))
                yield Stack(
                    cluster, Api(cluster.setting("AIRFLOW__API__BASE_URL"), cluster.secrets["AIRFLOW_PASSWORD"])
                )
            finally:
                if kept := os.environ.get("KEEP_CLUSTER_LOGS"):
                    shutil.copytree(state, kept, dirs_exist_ok=True, ignore=shutil.ignore_patterns("store", "postgres"))
