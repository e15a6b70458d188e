"""What every task that submits a rarebird command to Spark has in common."""

import os
import sys
import tempfile
from abc import abstractmethod
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from airflow.providers.apache.spark.operators.spark_submit import SparkSubmitOperator
from airflow.sdk import BaseHook, Connection
from airflow.sdk.exceptions import AirflowException, AirflowFailException, AirflowNotFoundException

from rarebird.config.recipe import Recipe
from rarebird.engine.launching import spark_environment, spark_settings
from rarebird.errors import REFUSAL_FILE, InputError
from rarebird.recipe import parse_recipe

_APPLICATION = str(Path(__file__).with_name("spark_application.py"))


def find_connection(name: str, remedy: str) -> Connection:
    try:
        return BaseHook.get_connection(name)
    except AirflowNotFoundException:
        raise InputError(f'Airflow has no connection "{name}". {remedy}') from None


def credentials_of(names: Iterable[str]) -> dict[str, str]:
    """An `aws` connection serves s3:// addresses; one of any other type, JDBC."""
    environment: dict[str, str | None] = {}
    for name in names:
        connection = find_connection(name, "Add it, or take it out of data.connections.")
        if connection.conn_type == "aws":
            extra = connection.extra_dejson
            environment |= {
                "AWS_ACCESS_KEY_ID": connection.login,
                "AWS_SECRET_ACCESS_KEY": connection.password,
                "AWS_SESSION_TOKEN": extra.get("aws_session_token"),
                "AWS_ENDPOINT_URL": extra.get("endpoint_url"),
                "AWS_REGION": extra.get("region_name"),
            }
        else:
            environment |= {"RAREBIRD_JDBC_USER": connection.login, "RAREBIRD_JDBC_PASSWORD": connection.password}
    return {name: value for name, value in environment.items() if value}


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


def open_recipe(recipe_yaml: str) -> Recipe:
    """Also puts its connections' credentials into this task's environment."""
    recipe = parse_recipe(recipe_yaml, Path("the DAG"))
    os.environ.update(credentials_of(recipe.data.connections))
    return recipe


class SubmitOperator(SparkSubmitOperator):
    """Runs a rarebird command under spark-submit."""

    # Nothing is templated, so no value from the form is ever rendered.
    template_fields = ()

    def __init__(self, *, recipe_yaml: str, **kwargs: Any) -> None:
        super().__init__(application=_APPLICATION, **kwargs)
        self.recipe_yaml = recipe_yaml

    @abstractmethod
    def prepare(self, recipe: Recipe, context: Any) -> str:
        """Call `submit_as`, or skip. Returns the folder that the task works in."""

    def submit_as(self, arguments: list[str], recipe: Recipe, computes: bool = False) -> None:
        self._conn_id = recipe.spark.connection
        master = _spark_master(self._conn_id)
        os.environ.update(spark_environment(master))
        # A spark-submit of the cluster's own comes first; else the one installed beside Python.
        os.environ["PATH"] += os.pathsep + os.path.dirname(sys.executable)
        self.conf = spark_settings(master, recipe.spark.conf, computes)
        self.name = f"rarebird {self.dag_id} {self.task_id}"
        self.application_args = [*arguments, "--engine", "spark"]

    def execute(self, context: Any) -> Any:
        """Bad input and a failed gate are final; other faults are retried."""
        try:
            folder = self.prepare(open_recipe(self.recipe_yaml), context)
        except InputError as error:
            raise AirflowFailException(str(error)) from None
        # The provider tells a command's exit code only in the words of its exception.
        with tempfile.NamedTemporaryFile("r", encoding="utf-8") as refusal:
            os.environ[REFUSAL_FILE] = refusal.name
            try:
                super().execute(context)
            except AirflowException:
                if cause := refusal.read():
                    raise AirflowFailException(cause) from None
                raise
        return folder
