"""The example table through each interface."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.timing import ROOT, print_table, rarebird_run, timed
from rarebird.engine.launching import LOCAL_MASTER, spark_environment, spark_settings


def bare_submit() -> float:
    """The seconds of a spark-submit with rarebird's settings, which runs one empty task."""
    settings = [f"--conf={key}={value}" for key, value in spark_settings(LOCAL_MASTER, {}, False).items()]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "empty.py").write_text(
            "from pyspark import SparkContext\nSparkContext().parallelize([0], 1).count()\n"
        )
        command = [
            Path(sys.executable).with_name("spark-submit"),
            "--master",
            LOCAL_MASTER,
            *settings,
            Path(folder, "empty.py"),
        ]
        environment = (
            os.environ
            | spark_environment(LOCAL_MASTER)
            | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
        )
        return timed(partial(subprocess.run, command, env=environment, check=True, capture_output=True), 3)[0]


def results() -> Iterator[list[str]]:
    for engine in ("local", "spark"):
        run = partial(rarebird_run, "--recipe", "include/recipes/hypothyroid.yaml", "--engine", engine)
        yield [f"rarebird run, {engine}", f"{timed(run, 3)[0]:.1f}"]
    demo = partial(subprocess.run, ROOT / "scripts" / "demo", check=True, capture_output=True)
    yield ["make demo", f"{timed(demo)[0]:.1f}"]
    n_submits = (ROOT / "runs" / "demo.log").read_text().count("Spark-Submit cmd")
    yield [f"As many empty spark-submits as it makes, {n_submits}", f"{n_submits * bare_submit():.1f}"]


if __name__ == "__main__":
    print_table(["Interface", "Seconds"], results())
