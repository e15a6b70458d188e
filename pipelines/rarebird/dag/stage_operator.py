"""The task that submits one stage of a run to Spark."""

import hashlib
import os
import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from airflow.providers.apache.spark.operators.spark_submit import SparkSubmitOperator
from airflow.sdk.exceptions import (
    AirflowException,
    AirflowFailException,
    AirflowSkipException,
)

from rarebird.dag.credentials import credentials_of, find_connection
from rarebird.dag.form import apply_form
from rarebird.engine import ThreadEngine
from rarebird.engine.launching import spark_environment, spark_settings
from rarebird.errors import GateError, InputError
from rarebird.recipe import parse_recipe
from rarebird.stages.plan import STAGES

if TYPE_CHECKING:
    from rarebird.stages.run_folder import Run

_APPLICATION = str(Path(__file__).with_name("spark_application.py"))
# How the provider words a submit that ended with one of rarebird's own refusals.
_REFUSAL = re.compile(
    rf"Error code is: ({InputError.exit_code}|{GateError.exit_code})\.(?:.*\nError: (?P<cause>.*))?",
    re.DOTALL,
)


def run_folder_of(dag_id: str, run_id: str) -> str:
    """From the run's id, since a run that was triggered by hand or by an asset has no date."""
    home = Path(os.environ.get("AIRFLOW_HOME", "~/airflow"))
    readable = re.sub(r"[^\w-]+", "-", run_id, flags=re.ASCII)[:80]
    name = f"{readable}-{hashlib.sha256(run_id.encode()).hexdigest()[:8]}"
    return os.path.join(os.environ.get("RAREBIRD_RUNS", home / "runs"), dag_id, name)


def _spark_master(name: str) -> str:
    # Left to itself, the provider would fall back to YARN without a word.
    connection = find_connection(name, "Add one of type Spark, with the master as its host.")
    if not connection.host:
        raise InputError(f'The connection "{name}" has no host. Set it to the Spark master, such as local[*].')
    if connection.extra_dejson.get("deploy-mode") == "cluster":
        raise InputError(
            f'The connection "{name}" asks for cluster deploy mode, which standalone Spark refuses for '
            "Python, and in which a stage's exit code is lost. Set its deploy mode to client."
        )
    return connection.host if not connection.port else f"{connection.host}:{connection.port}"


class StageOperator(SparkSubmitOperator):
    # Nothing is templated, so no value from the form is ever rendered.
    template_fields = ()

    def __init__(self, *, stage: str, recipe_yaml: str, hand: int = 0, n_hands: int = 1, **kwargs: Any) -> None:
        """The train stage deals the run's learners into n_hands, of which this task takes one."""
        super().__init__(application=_APPLICATION, **kwargs)
        self.stage = stage
        self.recipe_yaml = recipe_yaml
        self.hand, self.n_hands = hand, n_hands
        self.learners: tuple[str, ...] = ()

    def execute(self, context: Any) -> Any:
        """Returns the run folder. Bad input and a failed gate are final; other faults are retried."""
        try:
            run = self._open_run(context)
            if self.stage == "train":
                self.learners = run.recipe.train.learners[self.hand :: self.n_hands]
            self._skip_if_idle(run)
            self._prepare_submit(run)
        except InputError as error:
            raise AirflowFailException(str(error)) from None
        try:
            super().execute(context)
        except AirflowException as error:
            if refusal := _REFUSAL.search(str(error)):
                raise AirflowFailException(refusal["cause"] or str(error)) from None
            raise
        return run.folder.path

    def _open_run(self, context: Any) -> "Run":
        from rarebird.stages.run_folder import Run
        from rarebird.storage.location import Location

        recipe = parse_recipe(self.recipe_yaml, Path(self.dag_id))
        os.environ.update(credentials_of(recipe.data.connections))
        folder = Location.of(run_folder_of(self.dag_id, context["run_id"]))
        self.log.info("Run folder: %s", folder)
        # Any task may come first, as under `airflow tasks test`.
        if self.stage != "ingest" and Run.exists(folder):
            return Run.open(folder)
        recipe = apply_form(recipe, context["params"])
        Run.check_place(folder, recipe)
        return Run.create(folder, recipe)

    def _skip_if_idle(self, run: "Run") -> None:
        from rarebird.stages.runner import run_up_to

        if self.stage == "train" and not self.learners:
            raise AirflowSkipException("This run has no learner left for this task.")
        if STAGES[self.stage].is_idle(run.recipe):
            with ThreadEngine() as engine:
                run_up_to(run, self.stage, engine)
            raise AirflowSkipException(f"This run has nothing to {self.stage}.")

    def _prepare_submit(self, run: "Run") -> None:
        self._conn_id = run.recipe.spark.connection
        master = _spark_master(self._conn_id)
        os.environ.update(spark_environment(master))
        # A spark-submit of the cluster's own comes first; else the one installed beside Python.
        os.environ["PATH"] += os.pathsep + os.path.dirname(sys.executable)
        computes = run.recipe.uses_spark_libraries and self.stage in ("rebalance", "train", "crossvalidate", "evaluate")
        self.conf = spark_settings(master, run.recipe.spark.conf, computes)
        self.name = f"rarebird {self.dag_id} {self.stage}"
        learners = [f"--learner={name}" for name in self.learners]
        self.application_args = ["stage", self.stage, run.folder.path, *learners, "--engine", "spark"]
