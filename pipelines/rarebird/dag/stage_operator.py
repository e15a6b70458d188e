"""The task that submits some stages of a run to Spark."""

from typing import TYPE_CHECKING, Any

from airflow.sdk.exceptions import AirflowSkipException

from rarebird.config.methods import AUTO, NONE
from rarebird.config.recipe import Recipe
from rarebird.dag.form import apply_form
from rarebird.dag.links import ReportLink, run_name, runs_folder
from rarebird.dag.schedules import window_of
from rarebird.dag.submit_operator import SubmitOperator
from rarebird.engine import ThreadEngine
from rarebird.pipeline.graph import Step, steps_up_to

if TYPE_CHECKING:
    from rarebird.pipeline.run_folder import Run

_MAY_USE_LIBRARIES = ("rebalance", "train", "crossvalidate")


def _run_here(run: Run, last: str) -> Run:
    from rarebird.pipeline.runner import Runner

    with ThreadEngine() as engine:
        return Runner(run, engine).run_up_to(last)


class StageOperator(SubmitOperator):
    """Submits `rarebird stage` for one task of the graph, or skips if that has no work for Spark."""

    operator_extra_links = (ReportLink(),)

    def __init__(self, *, stage: str, recipe_yaml: str, shard: int = 0, n_shards: int = 1, **kwargs: Any) -> None:
        """Training's steps are spread over n_shards, of which this task takes one."""
        super().__init__(recipe_yaml=recipe_yaml, **kwargs)
        self.stage = stage
        self.shard, self.n_shards = shard, n_shards
        self.learners: list[str] = []

    def prepare(self, recipe: Recipe, context: Any) -> str:
        run = self._open_run(recipe, context)
        if self.stage == "promote":
            self._prune(run)
        if self.stage == "train" and AUTO in run.recipe.train.learners:
            run = _run_here(run, "gate")  # Only a task that is tested alone comes before the gate's.
        steps = [step for step in steps_up_to(self.stage, run.recipe) if step.stage.task == self.stage]
        options = self._take_shard(steps) if self.stage == "train" else []
        if all(step.stage.is_trivial(run.recipe) for step in steps):
            _run_here(run, self.stage)
            raise AirflowSkipException(f"This run has nothing to {self.stage}.")
        computes = self.stage in _MAY_USE_LIBRARIES and run.recipe.uses_spark_libraries
        self.submit_as(["stage", self.stage, run.folder.path, *options], run.recipe, computes)
        return run.folder.path

    def _take_shard(self, steps: list[Step]) -> list[str]:
        """The baseline and the folds go to tasks that have a learner, so they cost no submit of their own."""
        n_busy = min(self.n_shards, sum(bool(step.learner) for step in steps))
        if self.shard >= n_busy:
            raise AirflowSkipException("This run has no learner left for this task.")
        taken = steps[self.shard :: n_busy]
        self.learners = [step.learner for step in taken if step.learner]
        return [f"--learner={step.learner}" if step.learner else f"--also={step.name}" for step in taken]

    def _open_run(self, recipe: Recipe, context: Any) -> Run:
        from rarebird.io import Location
        from rarebird.pipeline.run_folder import Run, check_place, is_run
        from rarebird.pipeline.runner import open_run

        folder = Location.of(runs_folder(self.dag_id)) / run_name(context["run_id"])
        self.log.info("Run folder: %s", folder)
        # Any task may come first, as under `airflow tasks test`.
        if self.stage != "ingest" and is_run(folder):
            return open_run(folder)
        recipe = apply_form(recipe, context["params"]).changed(window_of(recipe, context["dag_run"]))
        check_place(folder, recipe)
        return Run.create(folder, recipe)

    def _prune(self, run: Run) -> None:
        from rarebird.pipeline.pruning import prune

        # With no registry, a run folder holds the only copy of its model.
        if run.recipe.promote.method != NONE and run.recipe.promote.keep_runs:
            for folder in prune(run.folder.parent, run.recipe.promote.keep_runs, run.folder):
                self.log.info("Removed the old run %s", folder)
