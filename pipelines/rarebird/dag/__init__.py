"""Airflow DAGs from recipes. Nothing heavy is imported until a task runs."""

from rarebird.dag.factory import build_dag, build_scoring_dag

__all__ = ["build_dag", "build_scoring_dag"]
