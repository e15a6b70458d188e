"""Where DAGs keep their runs."""

import hashlib
import os
import re


def run_store() -> str:
    return os.environ.get("RAREBIRD_RUNS") or os.path.join(os.environ.get("AIRFLOW_HOME", "~/airflow"), "runs")


def runs_folder(dag_id: str) -> str:
    return os.path.join(run_store(), dag_id)


def run_name(run_id: str) -> str:
    """From the run's id, since a run that was triggered by hand or by an asset has no date."""
    readable = re.sub(r"[^\w-]+", "-", run_id, flags=re.ASCII)[:80]
    return f"{readable}-{hashlib.sha256(run_id.encode()).hexdigest()[:8]}"
