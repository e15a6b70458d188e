"""Run auto on the table that is named in the trigger form."""

from airflow.sdk import DAG

from rarebird.dag import build_dag
from rarebird.recipe import load_recipe

dag: DAG = build_dag(load_recipe("auto"))
