"""Speed-up, size-up and scale-up: whole runs, each in a process of its own, at several sizes and core counts."""

import itertools
import math
import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from functools import partial

import pyarrow.parquet as pq

from rarebird.bench.synthetic import LABEL, Problem
from rarebird.engine import Engine
from rarebird.errors import RarebirdError
from rarebird.evaluation.results import Metrics
from rarebird.io import Location, Record
from rarebird.io.location import write_together
from rarebird.io.records import as_json
from rarebird.report.page import render

_FILE_ROWS = 200_000
_TRAINING_PER_TEST_ROW = 11  # As in ECBDL'14.

_FIGURES = {
    "seconds": "Whole run, s",
    "prediction_seconds": "Scoring the test rows, s",
    "peak_megabytes": "Peak memory, MB",
    "run_megabytes": "Run folder, MB",
    "model_megabytes": "Model, MB",
}
Watcher = Callable[[str], AbstractContextManager[object]]


class Setup(Record):
    """What to measure."""

    rows: int
    features: int
    cores: Sequence[int]  # Ascending.
    master: str | None  # None for the local engine.
    arguments: Sequence[str]  # For every `rarebird run`.

    def rows_for(self, n_cores: int) -> int:
        return self.rows * n_cores // self.cores[-1]


class Timing(Record):
    """One whole run."""

    rows: int
    cores: int
    seconds: float
    stages: dict[str, float]
    training_seconds: float
    prediction_seconds: float
    peak_megabytes: float
    model_megabytes: float
    run_megabytes: float
    tpr_x_tnr: float


class Series(Record):
    """The rows and cores of some trials, and their efficiency, which is 1 where scaling is perfect."""

    points: list[tuple[int, int]]
    efficiency: list[float]


class Scaling(Setup):
    """`bench.json`"""

    format: int = 1
    trials: list[Timing]
    speed_up: Series
    size_up: Series
    scale_up: Series

    def trial_rows(self) -> tuple[list[str], list[list[str]]]:
        """A header, and a row for each figure; the trials are the columns."""
        trials = self.trials
        rows = [[f"{stage}, s", *(f"{trial.stages[stage]:,.1f}" for trial in trials)] for stage in trials[0].stages]
        rows += [[name, *(f"{getattr(trial, key):,.1f}" for trial in trials)] for key, name in _FIGURES.items()]
        rows.append(["TPR×TNR", *(f"{trial.tpr_x_tnr:.3f}" for trial in trials)])
        return ["Rows on cores", *(f"{trial.rows:,} on {trial.cores}" for trial in trials)], rows


def _write_file(problem: Problem, file_plan: tuple[Location, int, int]) -> None:
    file, n_rows, seed = file_plan
    if not file.exists():
        batches = problem.batches(n_rows, seed)
        first = next(batches)
        with file.create() as stream, pq.ParquetWriter(stream, first.schema) as writer:
            writer.write_table(first)
            for batch in batches:
                writer.write_table(batch)


def write_tables(setup: Setup, folder: Location, engine: Engine) -> dict[int, tuple[str, str]]:
    """By their rows, globs for the training and the test files. A larger table adds files to a smaller one."""
    sizes = [0, *map(setup.rows_for, setup.cores)]
    folder /= f"{setup.features}-features-{'-'.join(map(str, sizes[1:]))}-rows"
    files: list[tuple[Location, int, int]] = []
    for step, n_added in enumerate(b - a for a, b in itertools.pairwise(sizes)):
        for role, n_rows in {"train": n_added, "test": math.ceil(n_added / _TRAINING_PER_TEST_ROW)}.items():
            for start in range(0, n_rows, _FILE_ROWS):
                file = folder / f"{role}-{step}-{start:012}.parquet"
                files.append((file, min(_FILE_ROWS, n_rows - start), len(files)))
    engine.map(partial(_write_file, Problem(setup.features)), files)
    return {n: (f"{folder}/train-[0-{step}]-*", f"{folder}/test-[0-{step}]-*") for step, n in enumerate(sizes[1:])}


def _limited_to(master: str | None, n_cores: int) -> list[str]:
    if master is None or master.startswith("local"):
        return ["--engine", "spark" if master else "local", "--cores", str(n_cores)]
    limits = {"cores.max": n_cores, "executor.instances": n_cores, "executor.cores": 1}
    fixed = limits | {"dynamicAllocation.enabled": "false"}
    return ["--master", master, *(f"--set=spark.conf.spark.{key}={value}" for key, value in fixed.items())]


def _pin(n_cores: int) -> None:
    """Or the JVM and the driver would borrow the idle cores."""
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:n_cores])


def _trial(setup: Setup, tables: tuple[str, str], n_rows: int, n_cores: int, run: Location) -> Timing:
    limits, data = _limited_to(setup.master, n_cores), [tables[0], "--test", tables[1], "--label", LABEL]
    command = [sys.executable, "-m", "rarebird", "run", *data, "--out", run.path]
    started = time.perf_counter()
    pin = None if "--master" in limits else partial(_pin, n_cores)
    done = subprocess.run([*command, *setup.arguments, *limits], capture_output=True, text=True, preexec_fn=pin)
    if done.returncode:
        raise RarebirdError(f"The run on {n_cores} core(s) failed:\n{done.stderr}")
    seconds, metrics = time.perf_counter() - started, (run / "metrics.json").read_json(Metrics)
    return Timing(
        rows=n_rows,
        cores=n_cores,
        seconds=seconds,
        stages=metrics.seconds,
        training_seconds=metrics.seconds["train"],
        prediction_seconds=metrics.seconds["predict"],
        peak_megabytes=max(metrics.megabytes.values()),
        model_megabytes=(run / "model").size() / 1e6,
        run_megabytes=run.size() / 1e6,
        tpr_x_tnr=metrics.scores.tpr_x_tnr,
    )


def measure_scaling(setup: Setup, tables: dict[int, tuple[str, str]], out: Location, watch: Watcher) -> Scaling:
    series = {
        "speed_up": [(setup.rows, n) for n in setup.cores],
        "size_up": [(setup.rows_for(n), setup.cores[-1]) for n in setup.cores],
        "scale_up": [(setup.rows_for(n), n) for n in setup.cores],
    }
    trials = {}
    for n_rows, n_cores in sorted({point for points in series.values() for point in points}):
        with watch(f"{n_rows:,} on {n_cores}"), (out / "run").temporary() as run:
            trials[n_rows, n_cores] = _trial(setup, tables[n_rows], n_rows, n_cores, run)
    measured = {}
    for name, points in series.items():
        rates = [n_rows / n_cores / trials[n_rows, n_cores].seconds for n_rows, n_cores in points]
        measured[name] = Series(points=points, efficiency=[rate / rates[0] for rate in rates])
    result = Scaling.model_validate({**dict(setup), **measured, "trials": list(trials.values())})
    page = render("bench.html", bench=result)
    write_together({out / "bench.json": as_json(result), out / "bench.html": page.encode()})
    return result
