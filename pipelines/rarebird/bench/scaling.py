"""Speed-up, size-up and scale-up: whole runs, each in a process of its own, at several sizes and core counts."""

import itertools
import math
import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

import pyarrow.parquet as pq

from rarebird.bench.synthetic import LABEL, Problem
from rarebird.engine import Engine
from rarebird.errors import RarebirdError
from rarebird.report.page import TEMPLATES
from rarebird.storage.location import Location

FORMAT = 1
_FILE_ROWS = 200_000
_TRAINING_PER_TEST_ROW = 11  # As in ECBDL'14.

Watcher = Callable[[str], AbstractContextManager[object]]


@dataclass(frozen=True)
class Setup:
    rows: int
    features: int
    cores: Sequence[int]  # Ascending.
    master: str | None  # None for the local engine.
    arguments: Sequence[str]  # For every `rarebird run`.

    def rows_for(self, n_cores: int) -> int:
        return self.rows * n_cores // self.cores[-1]


def _write_file(problem: Problem, share: tuple[Location, int, int]) -> None:
    file, n_rows, seed = share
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
    shares: list[tuple[Location, int, int]] = []
    for step, n_added in enumerate(b - a for a, b in itertools.pairwise(sizes)):
        for role, n_rows in {"train": n_added, "test": math.ceil(n_added / _TRAINING_PER_TEST_ROW)}.items():
            for start in range(0, n_rows, _FILE_ROWS):
                shares.append(
                    (folder / f"{role}-{step}-{start:012}.parquet", min(_FILE_ROWS, n_rows - start), len(shares))
                )
    engine.map(partial(_write_file, Problem(setup.features)), shares)
    return {n: (f"{folder}/train-[0-{step}]-*", f"{folder}/test-[0-{step}]-*") for step, n in enumerate(sizes[1:])}


def _limited_to(master: str | None, n_cores: int) -> list[str]:
    if master is None or master.startswith("local"):
        return ["--engine", "spark" if master else "local", "--cores", str(n_cores)]
    limits = {
        "cores.max": n_cores,
        "executor.instances": n_cores,
        "executor.cores": 1,
        "dynamicAllocation.enabled": "false",
    }
    return ["--master", master, *(f"--set=spark.conf.spark.{key}={value}" for key, value in limits.items())]


def _pin(n_cores: int) -> None:
    """Or the JVM and the driver would borrow the idle cores."""
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:n_cores])


def _megabytes_in(place: Location) -> float:
    return sum(map(_megabytes_in, place.children())) if place.is_folder() else place.info().size / 1e6


def _trial(setup: Setup, tables: tuple[str, str], n_cores: int, run: Location) -> dict[str, Any]:
    limits = _limited_to(setup.master, n_cores)
    command = [
        sys.executable,
        "-m",
        "rarebird",
        "run",
        tables[0],
        "--test",
        tables[1],
        "--label",
        LABEL,
        "--out",
        run.path,
    ]
    started = time.perf_counter()
    pin = None if "--master" in limits else partial(_pin, n_cores)
    done = subprocess.run([*command, *setup.arguments, *limits], capture_output=True, text=True, preexec_fn=pin)
    if done.returncode:
        raise RarebirdError(f"The run on {n_cores} core(s) failed:\n{done.stderr}")
    seconds, metrics = time.perf_counter() - started, (run / "metrics.json").read_json()
    return {
        "seconds": seconds,
        "stages": metrics["seconds"],
        "training_seconds": metrics["seconds"]["train"],
        "prediction_seconds": (run / "stages" / "predict" / "summary.json").read_json()["test_seconds"],
        "peak_megabytes": max(metrics["megabytes"].values()),
        "model_megabytes": _megabytes_in(run / "model"),
        "run_megabytes": _megabytes_in(run),
        "tpr_x_tnr": metrics["test"]["tpr_x_tnr"],
    }


def measure_scaling(setup: Setup, tables: dict[int, tuple[str, str]], out: Location, watch: Watcher) -> dict[str, Any]:
    """Each series lists the rows and cores of its trials. Its `efficiency` is 1 where scaling is perfect."""
    series = {
        "speed_up": [(setup.rows, n) for n in setup.cores],
        "size_up": [(setup.rows_for(n), setup.cores[-1]) for n in setup.cores],
        "scale_up": [(setup.rows_for(n), n) for n in setup.cores],
    }
    trials = {}
    for n_rows, n_cores in sorted({point for points in series.values() for point in points}):
        with watch(f"{n_rows:,} on {n_cores}"), (out / "run").draft() as run:
            trials[n_rows, n_cores] = {"rows": n_rows, "cores": n_cores} | _trial(setup, tables[n_rows], n_cores, run)
    result: dict[str, Any] = {"format": FORMAT, **asdict(setup), "trials": list(trials.values())}
    for name, points in series.items():
        rates = [n_rows / n_cores / trials[n_rows, n_cores]["seconds"] for n_rows, n_cores in points]
        result[name] = {"points": points, "efficiency": [rate / rates[0] for rate in rates]}
    (out / "bench.json").write_json(result)
    (out / "bench.html").write_text(TEMPLATES.get_template("bench.html.jinja").render(bench=result))
    return result
