"""The task that submits one stage of a run to Spark."""

from typing import TYPE_CHECKING, Any

from airflow.sdk.exceptions import AirflowSkipException

from rarebird.dag.form import apply_form
from rarebird.dag.links import ReportLink
from rarebird.dag.places import run_name, runs_folder
from rarebird.dag.schedules import window_of
from rarebird.dag.submit_operator import SubmitOperator
from rarebird.engine import ThreadEngine
from rarebird.methods.registry import AUTO
from rarebird.recipe import Recipe
from rarebird.stages.plan import STAGES

if TYPE_CHECKING:
    from rarebird.stages.run_folder import Run

_MAY_USE_LIBRARIES = ("rebalance", "train", "crossvalidate", "evaluate")


class StageOperator(SubmitOperator):
    operator_extra_links = (ReportLink(),)

    def __init__(self, *, stage: str, recipe_yaml: str, hand: int = 0, n_hands: int = 1, **kwargs: Any) -> None:
        """The train stage deals the run's learners into n_hands, of which this task takes one."""
        super().__init__(recipe_yaml=recipe_yaml, **kwargs)
        self.stage = stage
        self.hand, self.n_hands = hand, n_hands
        self.learners: tuple[str, ...] = ()

    def prepare(self, recipe: Recipe, context: Any) -> str:
        run = self._open_run(recipe, context)
        if self.stage == "train":
            run = self._settled(run)
            self.learners = run.recipe.train.learners[self.hand :: self.n_hands]
        if self.stage == "promote":
            self._prune(run)
        self._skip_if_idle(run)
        arguments = ["stage", self.stage, run.folder.path, *(f"--learner={name}" for name in self.learners)]
        self.submit_as(arguments, run.recipe, run.recipe.uses_spark_libraries and self.stage in _MAY_USE_LIBRARIES)
        return run.folder.path

    def _open_run(self, recipe: Recipe, context: Any) -> "Run":
        from rarebird.stages.run_folder import Run
        from rarebird.storage.location import Location

        folder = Location.of(runs_folder(self.dag_id)) / run_name(context["run_id"])
        self.log.info("Run folder: %s", folder)
        # Any task may come first, as under `airflow tasks test`.
        if self.stage != "ingest" and Run.exists(folder):
            return Run.open(folder)
        recipe = apply_form(recipe, context["params"]).changed(window_of(recipe, context["dag_run"]))
        Run.check_place(folder, recipe)
        return Run.create(folder, recipe)

    @staticmethod
    def _settled(run: "Run") -> "Run":
        """Only a task that is tested alone finds its learners still left to `auto`."""
        from rarebird.stages.runner import run_up_to

        with ThreadEngine() as engine:
            return run_up_to(run, "gate", engine) if AUTO in run.recipe.train.learners else run

    def _prune(self, run: "Run") -> None:
        from rarebird.stages.pruning import prune

        # With no store of champions, a run folder holds the only copy of its model.
        if not STAGES["promote"].is_idle(run.recipe) and run.recipe.promote.keep_runs:
            for folder in prune(run.folder.parent, run.recipe.promote.keep_runs, run.folder):
                self.log.info("Removed the old run %s", folder)

    def _skip_if_idle(self, run: "Run") -> None:
        from rarebird.stages.runner import run_up_to

        if self.stage == "train" and not self.learners:
            raise AirflowSkipException("This run has no learner left for this task.")
        if STAGES[self.stage].is_idle(run.recipe):
            with ThreadEngine() as engine:
                run_up_to(run, self.stage, engine)
            raise AirflowSkipException(f"This run has nothing to {self.stage}.")
