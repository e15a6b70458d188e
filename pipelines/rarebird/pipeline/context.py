"""What a stage is given."""

import copy
from collections.abc import Callable, Mapping
from datetime import datetime
from typing import Any, NamedTuple, Self

import pyarrow as pa

from rarebird.config.recipe import Recipe
from rarebird.engine import Engine
from rarebird.io import Location
from rarebird.pipeline.artifacts import Artifacts
from rarebird.pipeline.graph import STAGES, Step
from rarebird.pipeline.run_folder import CompletionMarker, step_folder


class History(NamedTuple):
    """The run so far."""

    choices: list[str]
    markers: dict[str, list[CompletionMarker]]  # By stage, those of its finished steps.

    def notes(self) -> list[str]:
        return [note for markers in self.markers.values() for marker in markers for note in marker.notes]

    def trained(self) -> datetime:
        return max(marker.finished for marker in self.markers["train"])

    def seconds(self) -> dict[str, float]:
        return {stage: sum(marker.seconds for marker in markers) for stage, markers in self.markers.items()}

    def megabytes(self) -> dict[str, float]:
        return {stage: max(marker.megabytes for marker in markers) for stage, markers in self.markers.items()}


class Context(Artifacts):
    """A step's recipe, engine and folders, and as attributes the results that it needs."""

    history: History

    def __init__(
        self, step: Step, recipe: Recipe, engine: Engine, run_folder: Location, result_of: Callable[[Step], Any]
    ) -> None:
        self.step, self.recipe, self.engine = step, recipe.with_implied(), engine
        self.run_folder = run_folder
        self.folder = step_folder(run_folder, step)  # Its own, and empty.
        self.outbox = self.folder / "outbox"  # What it leaves here, the runner moves into the run folder.
        self.notes: list[str] = []  # What the user should know.
        for upstream in step.upstream(recipe):
            name, result = upstream.stage.gives, result_of(upstream)
            setattr(self, name, vars(self).get(name, {}) | result if upstream.learner else result)

    def call(self, function: Callable[[Context], Any] | None = None) -> Any:
        """Run the stage, or a function in its place."""
        result = (function or self.step.stage.load())(self)
        pa.default_memory_pool().release_unused()  # The next stage may have no use for what Arrow keeps at hand.
        return result

    def with_engine(self, engine: Any) -> Self:
        """An engine cannot be sent to a task, so there a context goes with none and is given another."""
        context = copy.copy(self)
        context.engine = engine
        return context


def fold_results(context: Context, given: Mapping[str, object], folder: Location) -> Callable[[Step], Any]:
    """Returns what gives a step's result, after running whatever that needs and is not given.

    A fold lasts no longer than the stage that makes it, so its steps need neither locks nor markers.
    given: results by the names of the stages that would give them.
    """
    recipe, results = context.recipe.changed(context.step.stage.fold_changes), dict(given)

    def result_of(step: Step) -> Any:
        if step.name not in results:
            results[step.name] = Context(step, recipe, context.engine, folder, result_of).call()
        return results[step.name]

    return result_of


def run_fold(context: Context, given: Mapping[str, object], folder: Location) -> Any:
    """The result of the stage that this one reruns."""
    return fold_results(context, given, folder)(Step(STAGES[context.step.stage.reruns]))
