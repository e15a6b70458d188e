"""Run part of the graph again on another split of the same rows."""

from collections.abc import Mapping
from typing import Any

from rarebird.io.location import Location
from rarebird.pipeline.context import Context
from rarebird.pipeline.graph import STAGES, Step


def run_fold(context: Context, given: Mapping[str, object], folder: Location) -> Any:
    """Return the result of the stage that this one reruns, after whatever that needs and is not given.

    A fold lasts no longer than the stage that makes it, so its steps need neither locks nor markers.
    given: results by the names of the stages that would give them.
    """
    stage, engine, results = context.step.stage, context.engine, dict(given)
    recipe = context.recipe.changed(stage.fold_changes)

    def result_of(step: Step) -> Any:
        if step.name not in results:
            results[step.name] = Context(step, recipe, engine, folder, result_of).call()
        return results[step.name]

    return result_of(Step(STAGES[stage.reruns]))
