"""The results that stages hand on. Each is small; rows and arrays stay in the files that it points to."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
from pydantic import Field

from rarebird.data.blocks import Blocks, SmallBlocks
from rarebird.data.schema import Schema, SplitRule
from rarebird.data.splitting.splits import SplitTable
from rarebird.data.table import Tables
from rarebird.data.training_sample import TrainingSample
from rarebird.data.training_set import TrainingSet
from rarebird.evaluation.blend import Blend
from rarebird.evaluation.results import ClassBalance, Metrics, Selection
from rarebird.evaluation.row_details import Details
from rarebird.features.blocks import as_training_set
from rarebird.features.encoding import Encoding
from rarebird.features.sample import Sample
from rarebird.features.transformer import DerivedFeatures, with_derived
from rarebird.io import Location, Record
from rarebird.io.parsing.column_types import ColumnType
from rarebird.learners.base import StoredLearner
from rarebird.pipeline.graph import Stage
from rarebird.validation.expectations import Outcomes


class Choices(Record):
    """What `auto` chose, as changes to the recipe, and why."""

    changes: dict[str, object]
    reasons: list[str]


class Repeats(Record):
    """What the checks for repeated rows found."""

    checks: Outcomes
    n_overlapping: int


class Features(Record):
    """Every feature's encoding, and the sample's codes under it."""

    encoding: Encoding
    codes_file: Location
    left_out: dict[str, str] = Field(default_factory=dict)  # Those that do not carry over to later rows, and why.

    @classmethod
    def fit(
        cls,
        drawn: TrainingSample,
        derived: Sequence[DerivedFeatures],
        names: Sequence[str],
        types: Mapping[str, ColumnType],
        rule: SplitRule,
        folder: Location,
    ) -> Self:
        """Fit bins or categories to the named features."""
        rows = drawn.rows()
        values = with_derived(drawn.read(list(types)), derived, names)
        sample = Sample.of(values, rows["label"].copy(), rows["rank"], derived, types, blind=rule.time is not None)
        (file := folder / "codes.npy").write_array(sample.codes)
        return cls(encoding=sample.encoding, codes_file=file)

    def sample(self, drawn: TrainingSample, names: Sequence[str]) -> Sample:
        """With only these features."""
        encoding, rows = self.encoding.subset(names), drawn.rows()
        place_of = {name: place for place, name in enumerate(self.encoding.names)}
        codes = self.codes_file.read_array().take([place_of[name] for name in names], axis=1)
        labels, ranks = rows["label"].copy(), rows["rank"].copy()
        read = partial(drawn.read, encoding.columns)
        return Sample(codes, labels, encoding.is_nominal, ranks, encoding, lambda: encoding.as_features(read()))


class Encoded(Record):
    """The kept features' encoding, and all training rows under it."""

    encoding: Encoding
    blocks: Blocks
    positions_file: Location

    def training_set(self) -> TrainingSet:
        return as_training_set(self.blocks, self.encoding, self.positions_file.read_array())


class Rebalancing(Record):
    """The training rows with their weights."""

    blocks: Blocks
    small_blocks: SmallBlocks | None
    balance: ClassBalance

    def applied_to(self, data: TrainingSet) -> TrainingSet:
        rows, weights = np.array(self.balance.rows), np.array(self.balance.weights)
        return replace(data, blocks=self.blocks, class_rows=rows, class_weights=weights, small_blocks=self.small_blocks)


class Calibration(Record):
    """From the learners' scores to probabilities."""

    blends: dict[str, Blend]  # The model's, and any baseline's.
    weights: dict[str, float]  # Each learner's in the model, adding up to 1.
    validation: Location  # `Predictions` of every learner's probabilities, the model's and the baseline's.


class Fit(Record):
    """Learners, with the rows and the encoding that they were fitted to."""

    split: SplitTable
    sample: TrainingSample
    encoding: Encoding
    learners: dict[str, StoredLearner]


class Artifacts:
    """The results by the names in the graph. A stage is given only those that it says it needs."""

    tables: Tables
    schema: Schema
    checks: Outcomes
    details: Details
    choices: Choices
    split: SplitTable
    repeats: Repeats
    sample: TrainingSample
    features: Features
    selection: Selection
    encoded: Encoded
    rebalancing: Rebalancing
    learners: dict[str, StoredLearner]  # Each step of `train` gives one.
    baseline: StoredLearner | None = None
    held_out: Location  # `Predictions` of every learner's raw scores.
    calibration: Calibration
    refit: Fit | None
    predictions: dict[str, Location]  # By split.
    fold_predictions: Sequence[dict[str, Location]] = ()
    metrics: Metrics


def type_of(stage: Stage) -> Any:
    return Artifacts.__annotations__.get(stage.gives, type(None))
