"""Run steps in order, skipping those that are done."""

import contextlib
import importlib
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace

import filelock
import pyarrow as pa

from rarebird.engine import Engine
from rarebird.engine.memory import PeakMemory
from rarebird.errors import InputError
from rarebird.recipe import Recipe
from rarebird.stages.plan import FOLD_STAGES, SHARED_STAGES, Step, steps_up_to
from rarebird.stages.run_folder import Mark, Run
from rarebird.storage.location import Location

# Wraps each step, and is told whether the step's earlier result still holds.
Watcher = Callable[[Step, bool], AbstractContextManager[object]]


def _lock(folder: Location, name: str) -> filelock.BaseFileLock:
    return filelock.FileLock(folder.local_stand_in / ".locks" / name)


def claim_folder(folder: Location) -> AbstractContextManager[object]:
    Run.check_folder(folder)
    try:
        return _lock(folder, "run").acquire(blocking=False)
    except filelock.Timeout:
        raise InputError(f"Another run is using {folder}. Wait for it, or choose another --out.") from None


@contextlib.contextmanager
def claim_run(folder: Location, recipe: Recipe) -> Iterator[Run]:
    """Create a run that no other `rarebird run` can take until this one ends."""
    Run.check_place(folder, recipe)
    with claim_folder(folder):
        yield Run.create(folder, recipe)


def decide_again(folder: Location, goal: Mapping[str, object], segments: Sequence[str], engine: Engine) -> Run:
    """Evaluate a finished run under other `decide` settings, or leave it as it was."""
    from rarebird.stages.choosing import settle

    run = Run.open(folder)
    changes = {"decide": dict.fromkeys(type(run.recipe.decide).model_fields) | dict(goal)}
    recipe = run.recipe.with_implied().changed(
        changes | ({"report.segments": segments} if segments else {}), "rarebird decide"
    )
    with claim_folder(folder):
        if not recipe.train.learners or not all(map(run.mark, steps_up_to(recipe, "predict"))):
            raise InputError(f"{folder} has no finished training to decide on. Run it with `rarebird run` first.")
        run = settle(replace(run, recipe=recipe), engine)
        run_steps(run, [Step("evaluate")], engine)
        return run.with_recipe(recipe, run.choices)


def _unwatched(*_: object) -> AbstractContextManager[None]:
    return contextlib.nullcontext()


def run_up_to(run: Run, last: str, engine: Engine, watch: Watcher = _unwatched, learners: Sequence[str] = ()) -> Run:
    """Returns the run, from the gate on with nothing in its recipe left to `auto`."""
    shared = [step for step in steps_up_to(run.recipe, last) if step.stage in SHARED_STAGES]
    run_steps(run, shared, engine, watch)
    if len(shared) == len(SHARED_STAGES):
        from rarebird.stages.choosing import settle

        run = settle(run, engine)
    run_steps(run, steps_up_to(run.recipe, last, learners)[len(shared) :], engine, watch)
    return run


def run_steps(run: Run, steps: Sequence[Step], engine: Engine, watch: Watcher = _unwatched) -> None:
    for step in steps:
        # Parallel tasks of a DAG may both find that an earlier step is wanting.
        with _lock(run.folder, step.name):
            is_done = run.mark(step) is not None
            with watch(step, is_done):
                if not is_done:
                    _run_and_mark(run, step, engine)


def train_fold(fold: Run, engine: Engine) -> None:
    """A fold lasts no longer than the stage that makes it, so its steps need neither locks nor marks."""
    for step in steps_up_to(fold.recipe):
        if step.stage in FOLD_STAGES:
            _run_step(fold, step, engine)


def _run_step(run: Run, step: Step, engine: Engine) -> list[str]:
    stage = getattr(importlib.import_module(f"{__package__}.{step.stage}"), step.stage)
    notes: list[str] = stage(run, engine, step.learner) if step.learner else stage(run, engine)
    pa.default_memory_pool().release_unused()  # The next stage may have no use for what Arrow keeps at hand.
    return notes


def _run_and_mark(run: Run, step: Step, engine: Engine) -> None:
    started, signature = time.perf_counter() - engine.starting_seconds, run.signature(step)
    run.clear(step)
    with PeakMemory() as memory:
        notes = _run_step(run, step, engine)
    run.set_mark(
        step, Mark(signature, time.perf_counter() - engine.starting_seconds - started, memory.megabytes, notes)
    )
