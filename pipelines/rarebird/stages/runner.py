"""Run steps in order, skipping those that are done."""

import contextlib
import importlib
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager

import filelock
import pyarrow as pa

from rarebird.engine import Engine
from rarebird.errors import InputError
from rarebird.recipe import Recipe
from rarebird.stages.plan import Step
from rarebird.stages.run_folder import Mark, Run
from rarebird.storage.location import Location

# Wraps each step, and is told whether the step's earlier result still holds.
Watcher = Callable[[Step, bool], AbstractContextManager[object]]


def _lock(run: Run, name: str) -> filelock.BaseFileLock:
    return filelock.FileLock(run.local_folder / ".locks" / name)


@contextlib.contextmanager
def claim_run(folder: Location, recipe: Recipe) -> Iterator[Run]:
    """Create a run that no other `rarebird run` can take until this one ends."""
    Run.check_place(folder, recipe)
    try:
        claim = _lock(Run(folder, recipe), "run").acquire(blocking=False)
    except filelock.Timeout:
        raise InputError(f"Another run is using {folder}. Wait for it, or choose another --out.") from None
    with claim:
        yield Run.create(folder, recipe)


def run_steps(
    run: Run, steps: Sequence[Step], engine: Engine, watch: Watcher = lambda *_: contextlib.nullcontext()
) -> None:
    for step in steps:
        # Parallel tasks of a DAG may both find that an earlier step is wanting.
        with _lock(run, step.name):
            is_done = run.mark(step) is not None
            with watch(step, is_done):
                if not is_done:
                    _run_step(run, step, engine)


def _run_step(run: Run, step: Step, engine: Engine) -> None:
    started, signature = time.perf_counter(), run.signature(step)
    run.clear(step)
    stage = getattr(importlib.import_module(f"{__package__}.{step.stage}"), step.stage)
    notes = stage(run, engine, step.learner) if step.learner else stage(run, engine)
    pa.default_memory_pool().release_unused()  # The next stage may have no use for what Arrow keeps at hand.
    run.set_mark(step, Mark(signature, time.perf_counter() - started, notes))
