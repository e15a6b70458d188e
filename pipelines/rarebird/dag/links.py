"""Where a DAG's runs are kept, and the links from its tasks to their pages."""

import hashlib
import os
import re
from typing import Any
from urllib.parse import quote

from airflow.sdk import BaseOperatorLink, conf

PREFIX = "/rarebird"


def run_store() -> str:
    return os.environ.get("RAREBIRD_RUNS") or os.path.join(os.environ.get("AIRFLOW_HOME", "~/airflow"), "runs")


def runs_folder(dag_id: str) -> str:
    return os.path.join(run_store(), dag_id)


def run_name(run_id: str) -> str:
    """From the run's id, since a run that was triggered by hand or by an asset has no date."""
    readable = re.sub(r"[^\w-]+", "-", run_id, flags=re.ASCII)[:80]
    return f"{readable}-{hashlib.sha256(run_id.encode()).hexdigest()[:8]}"


def _pages_of(dag_id: str) -> str:
    return f"{(conf.get('api', 'base_url', fallback='') or '').rstrip('/')}{PREFIX}/{quote(dag_id)}"


class ReportLink(BaseOperatorLink):
    """To the run's report."""

    name = "Report"

    def get_link(self, operator: Any, *, ti_key: Any) -> str:
        return f"{_pages_of(ti_key.dag_id)}/runs/{run_name(ti_key.run_id)}"


class BatchesLink(BaseOperatorLink):
    """To the list of scored files."""

    name = "Batches"

    def get_link(self, operator: Any, *, ti_key: Any) -> str:
        return f"{_pages_of(operator.training_dag_id)}/#batches"
