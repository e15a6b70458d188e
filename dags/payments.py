"""Train on the simulated card payments, and score their daily files with the champion."""

from pathlib import Path

from airflow.sdk import DAG

from rarebird.dag import build_dag, build_scoring_dag
from rarebird.recipe import load_recipe

recipe = load_recipe(Path(__file__).parents[1] / "include" / "recipes" / "payments.yaml")
dag: DAG = build_dag(recipe)
scoring: DAG = build_scoring_dag(recipe)
