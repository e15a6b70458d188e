import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.support import ROOT, make_table

DAG_FILE = """
from datetime import timedelta
from airflow.sdk import DAG
from rarebird.dag import build_dag
from rarebird.recipe import load_recipe

recipe = load_recipe("rosefw-rf").changed({changes!r})
dag: DAG = build_dag(recipe, default_args={{"retry_delay": timedelta(0)}})
"""


@dataclass
class Airflow:
    """A real Airflow with a home of its own, driven through the project's scripts."""

    folder: Path

    @property
    def environment(self):
        places = {"RAREBIRD_AIRFLOW_HOME": "home", "RAREBIRD_RUNS": "runs", "RAREBIRD_DAGS": "dags"}
        return os.environ | {name: str(self.folder / place) for name, place in places.items()}

    def add_dag(self, name, changes):
        (self.folder / "dags" / f"{name}.py").write_text(DAG_FILE.format(changes={"name": name, **changes}))

    def runs(self, dag_id):
        return sorted((self.folder / "runs" / dag_id).glob("*"))

    def __call__(self, *arguments, script="airflow", **environment):
        return subprocess.run(
            [ROOT / "scripts" / script, *arguments],
            env=self.environment | environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )


def prepare_airflow(folder):
    airflow = Airflow(folder)
    (folder / "dags").mkdir()
    make_table().to_csv(folder / "data.csv", index=False)
    airflow.add_dag("small", {"data.path": str(folder / "data.csv"), "data.label": "label", "train.forest.trees": 20})
    return airflow


@pytest.fixture(scope="module")
def airflow(tmp_path_factory):
    return prepare_airflow(tmp_path_factory.mktemp("airflow"))
