"""Fit the learners: once for the model, and again for each fold."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from rarebird.config.methods import LEARNERS
from rarebird.data.splitting.splits import Fold, Splitter
from rarebird.engine import ThreadEngine
from rarebird.errors import GateError
from rarebird.evaluation.predictions import Predictions
from rarebird.io import Location
from rarebird.learners.base import StoredLearner
from rarebird.learners.trees.forest import Forest, ForestSettings
from rarebird.pipeline.context import Context, run_fold

_BASELINE = ForestSettings(trees=40, max_depth=12, min_leaf=10, rows_per_tree=50_000)
_ONE_TASK_CELLS = 50_000_000


def train(context: Context) -> dict[str, StoredLearner]:
    """Fit one learner to the weighted blocks."""
    name, data = context.step.learner, context.rebalancing.applied_to(context.encoded.training_set())
    assert name
    fitted = LEARNERS.load(name).fit(data, context.recipe.train.of(name), context.engine, context.recipe.seed)
    fitted.save(context.folder)
    context.notes = fitted.notes()
    return {name: StoredLearner(name, context.folder)}


def baseline(context: Context) -> StoredLearner:
    """Fit a small plain forest to the rows as they were before rebalancing, for the model to be compared with."""
    Forest.fit(context.encoded.training_set(), _BASELINE, context.engine, context.recipe.seed).save(context.folder)
    return StoredLearner("forest", context.folder)


def _score_fold(context: Context, number: int) -> Predictions | GateError:
    """The error, if the rows before a period lack a class."""
    folder, tables = context.folder / str(number), {"data": context.tables["data"]}
    splitter = Splitter(tables, context.schema, context.recipe, context.engine)
    try:
        split = splitter.split(
            folder / "split", context.split.fold, Fold(number, context.recipe.split.inner_folds or 1)
        )
    except GateError as error:
        return error
    given: dict[str, object] = {"ingest": tables, "schema": context.schema, "split": split, "search": context.found}
    given["windows"] = context.windowed
    # The sample merges a row's copies, which only groups and times can put in different folds.
    if not (context.schema.rule.group or context.schema.rule.time):
        sample = context.sample.narrowed(split.parts(tables["data"]), folder / "sample.npy")
        if np.unique(sample.rows()["label"]).size == len(context.schema.classes):
            given["sample"] = sample
    predictions = Predictions.load(run_fold(context, given, folder))
    folder.remove()
    return predictions


def _on_one_core(context: Context, number: int) -> Predictions | GateError:
    with ThreadEngine(1) as engine:
        return _score_fold(context.with_engine(engine), number)


def folds(context: Context) -> Location:
    """Score training rows with learners that were fitted without its fold, from the bins on."""
    table, numbers = context.tables["data"], range(context.recipe.split.inner_folds or 1)
    if table.profile.n_rows * len(table.names) <= _ONE_TASK_CELLS and not context.recipe.uses_spark_libraries:
        by_fold = context.engine.map(partial(_on_one_core, context.with_engine(None)), numbers)
    else:
        by_fold = [_score_fold(context, number) for number in numbers]
    scored, errors = (
        [each for each in by_fold if isinstance(each, Predictions)],
        [each for each in by_fold if isinstance(each, GateError)],
    )
    if errors and not (scored and context.schema.rule.time):
        raise errors[0]
    held_out = Predictions.joined(scored)
    if np.unique(held_out.rows["label"]).size < 2:
        raise GateError("Validation needs two classes, but the rare rows are all alike or in one group. Add others.")
    return held_out.save(context.folder / "scores")


def _predict_fold(context: Context, number: int, n_folds: int) -> dict[str, Location]:
    """Only the predictions are kept, for `evaluate` to judge by the goal."""
    tables, recipe = {"data": context.tables["data"]}, context.recipe.changed(context.step.stage.fold_changes)
    with (context.folder / str(number)).temporary() as scratch:
        split = Splitter(tables, context.schema, recipe, context.engine).split(scratch / "split", Fold(number, n_folds))
        stored = run_fold(context, {"ingest": tables, "schema": context.schema, "split": split}, scratch)
        return {name: Predictions.load(stored[name]).save(context.folder / str(number) / name) for name in stored}


def crossvalidate(context: Context) -> Sequence[dict[str, Location]]:
    """Run the whole recipe again for each fold, to measure how its test scores vary."""
    n_folds = context.recipe.split.folds or 0
    return [_predict_fold(context, number, n_folds) for number in range(n_folds)]
