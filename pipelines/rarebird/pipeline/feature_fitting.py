"""Fit a recipe's features with no model, and give the training rows' own without leaking their labels."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa

from rarebird.arrays import Codes
from rarebird.config.methods import NONE
from rarebird.config.recipe import Recipe
from rarebird.data.schema import Schema
from rarebird.data.splitting.buckets import Split
from rarebird.data.splitting.splits import SplitPart, SplitTable
from rarebird.data.table import Table
from rarebird.engine import Engine
from rarebird.evaluation.results import Selection
from rarebird.features.encoding import Encoding
from rarebird.features.folds import ALL_FOLDS
from rarebird.features.history.tables import with_history
from rarebird.features.learnt_rows import LearntRows
from rarebird.io import Location
from rarebird.model.feature_table import Job, Written, write_features
from rarebird.model.folder import Inputs, state_for
from rarebird.pipeline.graph import STAGES, Step
from rarebird.pipeline.runner import Runner, Watcher, claim_run, unwatched

# With inner folds no row is set aside to validate on, and with no learner no fold is run.
_ON_ALL_ROWS = {"data.test": None, "split.test": 0, "split.inner_folds": 2, "split.folds": None}
_WITH_NO_MODEL = {"promote.method": NONE, "mlflow.experiment": None, "train.learners": NONE, "rebalance.method": NONE}


@dataclass(frozen=True)
class FittedFeatures:
    """They can give the training rows' features for as long as their folder lasts."""

    inputs: Inputs
    selection: Selection
    notes: list[str]
    encoding: Encoding  # With every view.
    table: Table
    schema: Schema
    split: SplitTable

    @classmethod
    def fit(cls, recipe: Recipe, folder: Location, engine: Engine, watch: Watcher = unwatched) -> Self:
        with claim_run(folder, recipe.changed(_ON_ALL_ROWS | _WITH_NO_MODEL)) as run:
            (runner := Runner(run, engine, watch)).run_up_to("select")
        stages = ("ingest", "schema", "split", "windows", "build", "select")
        results = (runner.result_of(Step(STAGES[name])) for name in stages)
        tables, schema, split, windowed, features, selection = results
        encoding, data = features.encoding.subset(features.named(selection.kept)), tables["data"]
        inputs = Inputs.of(schema.classes, encoding, state_for(encoding, windowed), data, recipe)
        return cls(inputs, selection, runner.history().notes(), encoding, with_history(data, windowed), schema, split)

    @property
    def parts(self) -> list[SplitPart]:
        return self.split.parts(self.table)

    def read(self, part: SplitPart) -> Iterator[tuple[pa.Table, Codes | None]]:
        """Yield the part's rows with their views. One that was not learnt from may know every label."""
        views = None
        if folds := self.encoding.folds:
            views = np.where(part.rows()["split"] == Split.TRAIN, folds.in_part(part)[:, 0], np.uint8(ALL_FOLDS))
        for held, table in part.part.read(self.encoding.inputs):
            yield table, None if views is None else views[held]


def fit_and_write(
    recipe: Recipe, job: Job, folder: Location, engine: Engine, watch: Watcher
) -> tuple[FittedFeatures, Written]:
    """Fit to the recipe's table, and write the features of the job's, which may share any rows with it."""
    # Nothing in a row says which of its copies it is, so they must all have one view.
    fitted = FittedFeatures.fit(recipe.changed({"split.copies": "together"}), folder, engine, watch)
    learnt = None
    if folds := fitted.encoding.folds:
        learnt = LearntRows.of(folds, fitted.table, fitted.schema, fitted.split, recipe.seed, engine)
    inputs = replace(fitted.inputs, encoding=fitted.encoding)
    assert recipe.data.path
    return fitted, write_features(inputs, job.also_knowing(recipe.data.path), recipe.data, engine, learnt)
