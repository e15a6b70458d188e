"""Airflow DAGs from recipes. Nothing heavy is imported until a task runs."""

from rarebird.extras import require_extra

require_extra("airflow", "airflow")

from rarebird.dag.factory import build_dag, build_scoring_dag  # noqa: E402

__all__ = ["build_dag", "build_scoring_dag"]
