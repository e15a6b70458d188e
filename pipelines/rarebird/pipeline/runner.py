"""Run steps in order, skipping those that are done."""

import contextlib
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Any

import filelock
from pydantic import ValidationError

from rarebird.config.recipe import Recipe
from rarebird.config.training import DecideSettings
from rarebird.engine import Engine
from rarebird.engine.memory import peak_megabytes
from rarebird.errors import GateError, InputError, listing
from rarebird.evaluation.results import Metrics
from rarebird.io import Location, Versioned
from rarebird.pipeline.artifacts import type_of
from rarebird.pipeline.backup import Backup
from rarebird.pipeline.context import Context, History
from rarebird.pipeline.graph import STAGES, Stage, Step, stages_up_to, steps_up_to
from rarebird.pipeline.migration import migrate
from rarebird.pipeline.run_folder import (
    FORMAT,
    RUN_FILE,
    CompletionMarker,
    Run,
    check_folder,
    check_place,
    is_run,
    read_recipe,
)

# Wraps each step, and is told whether the step's earlier result still holds.
Watcher = Callable[[Step, bool], AbstractContextManager[object]]


def unwatched(step: Step, is_done: bool) -> AbstractContextManager[object]:
    return contextlib.nullcontext()


def _lock(folder: Location, name: str) -> filelock.BaseFileLock:
    return filelock.FileLock(folder.local_stand_in / ".locks" / name)


def _upgrade(folder: Location) -> None:
    if is_run(folder):
        with _lock(folder, "format"):
            if (folder / RUN_FILE).read_versioned(Versioned, FORMAT).format < FORMAT:
                migrate(folder)


def open_run(folder: Location) -> Run:
    _upgrade(folder)
    if Backup(folder).is_suspended:  # The folder shows the finished run, so that is the one to go on with.
        Backup(folder).restore()
    return Run.read(folder)


@contextlib.contextmanager
def claim_folder(folder: Location) -> Iterator[None]:
    """No other `rarebird run` can take it meanwhile."""
    check_folder(folder)
    try:
        claim = _lock(folder, "run").acquire(blocking=False)
    except filelock.Timeout:
        raise InputError(f"Another run is using {folder}. Wait for it, or choose another --out.") from None
    with claim:
        _upgrade(folder)
        yield


@contextlib.contextmanager
def start_run(folder: Location, recipe: Recipe) -> Iterator[Run]:
    """In a checked, claimed folder. If it fails, a finished run that was there is left as it was."""
    try:
        yield Run.create(folder, recipe)
    except GateError:
        raise  # Its results stay, for the user to read.
    except InputError:
        Backup(folder).restore()
        raise
    except BaseException:
        with contextlib.suppress(OSError):  # The first fault is the one to tell.
            Backup(folder).suspend()
        raise


@contextlib.contextmanager
def claim_run(folder: Location, recipe: Recipe) -> Iterator[Run]:
    check_place(folder, recipe)
    with claim_folder(folder), start_run(folder, recipe) as run:
        yield run


def _outdated_by(stage: Stage) -> list[str]:
    return [name for later in stage.outdates.split() for name in STAGES[later].publishes.split()]


def _change_of_goal(folder: Location, metrics: Metrics) -> list[str]:
    with contextlib.suppress(FileNotFoundError, ValidationError):
        if (earlier := (folder / "metrics.json").read_json(Metrics).goal) != metrics.goal:
            return [f"The goal in this folder was {earlier}, and is now {metrics.goal}. `rarebird decide` changes it."]
    return []


class Runner:
    """Brings a run's steps up to date."""

    def __init__(self, run: Run, engine: Engine, watch: Watcher = unwatched) -> None:
        self.run, self._engine, self._watch = run, engine, watch
        self._results: dict[str, Any] = {}
        self.remarks: list[str] = []  # On what became of the folder's earlier files.

    def run_up_to(self, last: str, only: Collection[str] = ()) -> Run:
        """only: of the task `train`, the steps to run. Returns the run, with `auto` resolved if it got there."""
        for stage in stages_up_to(last):
            steps = stage.steps(self.run.recipe)
            if stage.name == "train" and not set(only) <= {step.name for step in steps_up_to(last, self.run.recipe)}:
                raise InputError(f"--learner takes one of {listing(self.run.recipe.train.learners)}.")
            if stage.name == "evaluate" and not steps:  # An earlier model would pass for this recipe's.
                with (self.run.folder / "outbox").temporary() as empty:
                    self.remarks += self.run.publish(empty, [*stage.publishes.split(), *_outdated_by(stage)])
            for step in steps:
                if not only or stage.task != "train" or step.name in only:
                    self.run_step(step)
            if stage.name == "evaluate":
                Backup(self.run.folder).discard()
            if stage.name == "resolve" and steps:
                choices = self.result_of(steps[0])
                resolved = self.run.recipe.changed(choices.changes)
                self.run = replace(self.run, recipe=resolved, choices=choices.reasons).saved()
        return self.run

    def run_step(self, step: Step, function: Callable[[Context], Any] | None = None) -> None:
        # Parallel tasks of a DAG may both find that an earlier step is wanting.
        with _lock(self.run.folder, step.name):
            is_done = self.run.marker(step) is not None
            with self._watch(step, is_done):
                if not is_done:
                    self._execute(step, function)

    def result_of(self, step: Step) -> Any:
        if step.name not in self._results:
            self._results[step.name] = self.run.result(step, type_of(step.stage))
        return self._results[step.name]

    def history(self) -> History:
        markers = defaultdict(list)
        for step in steps_up_to("vocabularies", self.run.recipe):
            if marker := self.run.marker(step):
                markers[step.stage.name].append(marker)
        return History(self.run.choices, markers)

    def _execute(self, step: Step, function: Callable[[Context], Any] | None) -> None:
        run, engine = self.run, self._engine
        started = time.perf_counter() - engine.starting_seconds
        run.clear(step)
        with peak_megabytes() as memory:
            context = Context(step, run.recipe, engine, run.folder, self.result_of)
            if "history" in step.stage.inputs:
                context.history = self.history()
            try:
                result = self._results[step.name] = context.call(function)
            except GateError:
                run.publish(context.outbox, step.stage.may_publish.split())  # The Data Docs show what failed.
                raise
        if step.stage.name == "evaluate":
            self.remarks += _change_of_goal(run.folder, result)
        self.remarks += run.publish(context.outbox, [*step.stage.may_publish.split(), *_outdated_by(step.stage)])
        seconds = time.perf_counter() - engine.starting_seconds - started
        signature = run.signatures.of(step)
        marker = CompletionMarker(signature=signature, seconds=seconds, megabytes=memory.result(), notes=context.notes)
        run.finish(step, result, type_of(step.stage), marker)


def decide_again(folder: Location, goal: Mapping[str, object], segments: Sequence[str], engine: Engine) -> Run:
    """Evaluate a finished run under other `decide` settings, or leave it as it was."""
    changes: dict[str, object] = {"decide": dict.fromkeys(DecideSettings.model_fields) | dict(goal)}
    if segments:
        changes["report.segments"] = segments
    preflight, evaluate = Step(STAGES["preflight"]), Step(STAGES["evaluate"])
    read_recipe(folder)
    with claim_folder(folder):
        Backup(folder).restore()  # A rerun that did not finish gives way to the run whose model this is.
        run = Run.read(folder)
        run = replace(run, recipe=run.recipe.with_implied().changed(changes, "rarebird decide"))
        needed = [step for step in evaluate.upstream(run.recipe) if step != preflight]
        if not run.recipe.train.learners or run.recipe.open_settings or not all(map(run.marker, needed)):
            raise InputError(f"{folder} has no finished training to decide on. Run it with `rarebird run` first.")

        def evaluate_with_its_recipe(context: Context) -> Any:
            run.write_settings(context.outbox)
            return evaluate.stage.load()(context)

        runner = Runner(run, engine)
        runner.run_step(preflight)
        runner.run_step(evaluate, evaluate_with_its_recipe)
        return run
