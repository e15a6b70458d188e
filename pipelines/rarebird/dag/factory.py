"""Build the DAG of a recipe."""

from datetime import UTC, datetime, timedelta
from typing import Any

from airflow.sdk import DAG, chain

from rarebird.dag.form import form_params
from rarebird.dag.stage_operator import StageOperator
from rarebird.errors import InputError
from rarebird.recipe import Recipe
from rarebird.stages.plan import STAGES

_FEWEST_TRAINING_TASKS = 3
_TASK_DEFAULTS = {
    "retries": 2,
    "retry_delay": timedelta(seconds=30),
    "trigger_rule": "none_failed",  # A stage with nothing to do skips, and the rest go on.
}


def build_dag(recipe: Recipe, **dag_arguments: Any) -> DAG:
    """The DAG is named after the recipe. `dag_arguments` go to Airflow's DAG, and take precedence."""
    if recipe.schedule and not recipe.data.path:
        raise InputError(f"The recipe {recipe.name} has a schedule, so it needs data.path.")
    arguments: dict[str, Any] = {
        "dag_id": recipe.name,
        "description": "Train and evaluate a model that finds the rare class.",
        "start_date": datetime(2000, 1, 1, tzinfo=UTC),  # Without one, @once never fires.
        "catchup": False,
        "is_paused_upon_creation": None if recipe.schedule else False,
        "params": form_params(recipe),
        "tags": {"rarebird"},
        **dag_arguments,
        "default_args": _TASK_DEFAULTS | dag_arguments.get("default_args", {}),
    }
    with DAG(schedule=arguments.pop("schedule", recipe.schedule), **arguments) as dag:
        chain(*(_task(stage, recipe) for stage in STAGES if stage != "predict"))  # Evaluation's task runs that first.
    return dag


def _task(stage: str, recipe: Recipe) -> Any:
    arguments: dict[str, Any] = {"task_id": stage, "stage": stage, "recipe_yaml": recipe.to_yaml()}
    if stage != "train":
        return StageOperator(**arguments)
    # The form chooses the learners after the DAG's shape is fixed, so they are dealt to a fixed number of tasks.
    n_tasks = max(_FEWEST_TRAINING_TASKS, len(recipe.train.learners))
    mapped = StageOperator.partial(
        **arguments, n_hands=n_tasks, map_index_template="{{ task.learners | join(', ') or 'none' }}"
    )
    return mapped.expand(hand=list(range(n_tasks)))
