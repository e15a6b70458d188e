"""Fit a recipe's features with no model, and give the training rows' own without leaking their labels."""

import operator
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
import pyarrow as pa

from rarebird.arrays import Codes
from rarebird.config.methods import NONE
from rarebird.config.recipe import Recipe
from rarebird.data.splitting.buckets import Split
from rarebird.data.splitting.splits import SplitPart
from rarebird.engine import Engine
from rarebird.evaluation.results import Selection
from rarebird.features.encoding import Encoding
from rarebird.features.folds import ALL_FOLDS
from rarebird.io import Location
from rarebird.io.names import find_column
from rarebird.io.output import Output
from rarebird.model.feature_table import Written, no_features, write_batch
from rarebird.model.folder import Inputs
from rarebird.model.reading import files_to_read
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
    parts: list[SplitPart]
    names: list[str]  # Of the table's columns.

    @classmethod
    def fit(cls, recipe: Recipe, folder: Location, engine: Engine, watch: Watcher = unwatched) -> Self:
        with claim_run(folder, recipe.changed(_ON_ALL_ROWS | _WITH_NO_MODEL)) as run:
            (runner := Runner(run, engine, watch)).run_up_to("select")
        stages = ("ingest", "schema", "split", "build", "select")
        tables, schema, split, features, selection = (runner.result_of(Step(STAGES[name])) for name in stages)
        encoding, data = features.encoding.subset(features.named(selection.kept)), tables["data"]
        inputs = Inputs.of(schema.classes, encoding, data, recipe)
        return cls(inputs, selection, runner.history().notes(), encoding, split.parts(data), data.names)

    def read(self, part: SplitPart, keep: Sequence[str] = ()) -> Iterator[tuple[pa.Table, Codes | None]]:
        """Yield the part's rows with their views. One that was not learnt from may know every label."""
        views = None
        if folds := self.encoding.folds:
            views = np.where(part.rows()["split"] == Split.TRAIN, folds.in_part(part)[:, 0], np.uint8(ALL_FOLDS))
        for held, table in part.part.read(list(dict.fromkeys([*self.encoding.columns, *keep])), keep):
            yield table, None if views is None else views[held]

    def _write_part(self, keep: Sequence[str], parts: Location, number: int) -> Written:
        written, only_kept = Written(), [name for name in keep if name not in self.encoding.columns]
        for i, (table, views) in enumerate(self.read(self.parts[number], only_kept)):
            kept = {name: table[name] for name in keep}
            written += write_batch(self.encoding, kept, table, views, parts, f"{number:06}-{i:06}")
        return written

    def write(self, path: str, out: str, keep: Sequence[str], engine: Engine) -> Written:
        """path: of the table that they were fitted to."""
        output = Output.at(out, files_to_read(path, keep), self.encoding.public_names)
        keep = list(dict.fromkeys(find_column(name, self.names, "A column to keep", path) for name in keep))
        with output.collect(no_features(self.encoding, keep)) as parts:
            return engine.reduce(partial(self._write_part, keep, parts), range(len(self.parts)), operator.add)
