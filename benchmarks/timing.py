"""Time things, and print the results as Markdown."""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parents[1]
REAL_DATA = ROOT.parent / "shared" / "data"


def timed(work: Callable[[], Any], n_runs: int = 1) -> tuple[float, Any]:
    """The median seconds, and the last result."""
    seconds = []
    for _ in range(n_runs):
        started = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - started)
    return statistics.median(seconds), result


def python_module(module: str, *arguments: object) -> str:
    """Run in a new process, so that start-up counts too."""
    command = [sys.executable, "-m", module, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, cwd=ROOT)
    if done.returncode:
        sys.exit(done.stderr)
    return done.stdout


def peak_gigabytes(*arguments: object) -> float:
    """Run Python with these arguments. A child's peak starts from its parent's, so a small process starts it."""
    starter = "import os, sys; _, status, usage = os.wait4(os.spawnv(os.P_NOWAIT, sys.executable, sys.argv[1:]), 0)"
    command = [
        sys.executable,
        "-c",
        f"{starter}; print(usage.ru_maxrss); sys.exit(bool(status))",
        sys.executable,
        *map(str, arguments),
    ]
    done = subprocess.run(command, capture_output=True, text=True, cwd=ROOT)
    if done.returncode:
        sys.exit(done.stderr)
    return int(done.stdout.split()[-1]) * 1024 / 1e9


def rarebird_run(*arguments: object) -> dict[str, Any]:
    """Run into a new folder; return its metrics, with the kept features. A later --recipe takes precedence."""
    with tempfile.TemporaryDirectory() as run:
        python_module("rarebird", "run", "--recipe", "rosefw-rf", *arguments, "--out", run)
        metrics, features = (json.loads(Path(run, name).read_text()) for name in ("metrics.json", "features.json"))
    return metrics | features


def changes(settings: Mapping[str, object]) -> list[str]:
    return [part for key, value in settings.items() for part in ("--set", f"{key}={value}")]


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"| {' | '.join(header)} |\n{'|---' * len(header)}|")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
    print()


def by_phase(seconds: dict[str, float]) -> dict[str, float]:
    """Light stages are counted with their neighbours, to keep a table short."""
    phases = {
        "ingest": "ingest",
        "gate": "schema gate preflight resolve",
        "split": "split duplicates sample suite",
        "select": "features select",
        "encode": "encode",
        "rebalance": "rebalance",
        "train": "train",
        "predict": "baseline folds validate calibrate predict refit",
        "evaluate": "evaluate",
    }
    return {phase: sum(seconds.get(stage, 0) for stage in stages.split()) for phase, stages in phases.items()}
