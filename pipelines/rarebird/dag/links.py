"""Links from tasks to the plugin's pages."""

from typing import Any
from urllib.parse import quote

from airflow.sdk import BaseOperatorLink, conf

from rarebird.dag.places import run_name

PREFIX = "/rarebird"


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
