"""Build the DAGs of a recipe."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

from airflow.sdk import DAG, chain

from rarebird.config.recipe import Recipe
from rarebird.dag.form import form_params
from rarebird.dag.schedules import schedule_of
from rarebird.dag.scoring_operators import DriftOperator, ScoreOperator
from rarebird.dag.stage_operator import StageOperator
from rarebird.errors import InputError
from rarebird.pipeline.graph import STAGES, TASKS

_FEWEST_TRAINING_TASKS = 3
_TASK_DEFAULTS = {
    "retries": 2,
    "retry_delay": timedelta(seconds=30),
    "trigger_rule": "none_failed",  # A stage with nothing to do skips, and the rest go on.
}

Notifiers = Sequence[Callable[[Any], None]]


def _dag(defaults: dict[str, Any], notifiers: Notifiers, given: dict[str, Any]) -> DAG:
    on_failure = {"on_failure_callback": list(notifiers)} if notifiers else {}
    arguments: dict[str, Any] = {
        "start_date": datetime(2000, 1, 1, tzinfo=UTC),  # Without one, @once never fires.
        "catchup": False,
        "is_paused_upon_creation": None if defaults["schedule"] else False,
        "tags": {"rarebird"},
        **defaults,
        **given,
        "default_args": _TASK_DEFAULTS | on_failure | given.get("default_args", {}),
    }
    return DAG(schedule=arguments.pop("schedule"), **arguments)


def build_dag(recipe: Recipe, notifiers: Notifiers = (), **dag_arguments: Any) -> DAG:
    """The DAG that trains. It is named after the recipe; `dag_arguments` go to Airflow's DAG, and take precedence."""
    if (recipe.schedule or recipe.assets) and not recipe.data.path:
        raise InputError(f"The recipe {recipe.name} has a schedule or assets, so it needs data.path.")
    defaults = {
        "dag_id": recipe.name,
        "description": "Train and evaluate a model that finds the rare class.",
        "schedule": schedule_of(recipe.schedule, recipe.assets, recipe.data.window == "interval"),
        "params": form_params(recipe),
    }
    # The form can turn on any other task, but not these.
    unwanted = [name for name in ("track", "promote") if not STAGES[name].steps(recipe)]
    with _dag(defaults, notifiers, dag_arguments) as dag:
        chain(*(_task(name, recipe) for name in TASKS if name not in unwanted))
    return dag


def _task(name: str, recipe: Recipe) -> Any:
    arguments: dict[str, Any] = {"task_id": name, "stage": name, "recipe_yaml": recipe.to_short_yaml()}
    if name != "train":
        return StageOperator(**arguments)
    # The form chooses the learners after the DAG's shape is fixed, so they are spread over a fixed number of tasks.
    n_tasks = max(_FEWEST_TRAINING_TASKS, len(recipe.train.learners))
    shown_as = "{{ task.learners | join(', ') or 'none' }}"
    mapped = StageOperator.partial(**arguments, n_shards=n_tasks, map_index_template=shown_as)
    return mapped.expand(shard=list(range(n_tasks)))


def build_scoring_dag(
    recipe: Recipe, notifiers: Notifiers = (), training_dag_id: str | None = None, **dag_arguments: Any
) -> DAG:
    """The DAG that scores new files with the champion of the recipe's training DAG."""
    if not recipe.score.path:
        raise InputError(f"The recipe {recipe.name} needs score.path, where new files arrive.")
    defaults = {
        "dag_id": f"{recipe.name}-scoring",
        "description": "Score new files with the champion, and watch for drift.",
        "schedule": schedule_of(recipe.score.schedule, recipe.score.assets),
        "max_active_runs": 1,
    }
    arguments: dict[str, Any] = {"training_dag_id": training_dag_id or recipe.name}
    arguments["recipe_yaml"] = recipe.to_short_yaml()
    with _dag(defaults, notifiers, dag_arguments) as dag:
        chain(ScoreOperator(task_id="score", **arguments), DriftOperator(task_id="drift", **arguments))
    return dag
