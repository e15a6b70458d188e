"""Train a forest and AODE on the example table."""

from pathlib import Path

from airflow.sdk import DAG

from rarebird.dag import build_dag
from rarebird.recipe import load_recipe

dag: DAG = build_dag(load_recipe(Path(__file__).parents[1] / "include" / "recipes" / "hypothyroid.yaml"))
