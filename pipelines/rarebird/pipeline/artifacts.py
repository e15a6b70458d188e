"""The results that stages hand on. Each is small; rows and arrays stay in the files that it points to."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
from pydantic import Field

from rarebird.arrays import Codes
from rarebird.data.blocks import Blocks, SmallBlocks
from rarebird.data.schema import Schema
from rarebird.data.splitting.splits import SplitTable
from rarebird.data.table import Tables
from rarebird.data.training_sample import TrainingSample
from rarebird.data.training_set import TrainingSet
from rarebird.evaluation.blend import Blend
from rarebird.evaluation.results import ClassBalance, Metrics, Selection
from rarebird.evaluation.row_details import Details
from rarebird.features.blocks import as_training_set
from rarebird.features.building import Builder, Family
from rarebird.features.categories import CategoryPolicy
from rarebird.features.encoding import Encoding
from rarebird.features.sample import Sample
from rarebird.features.search.rounds import Found
from rarebird.features.transformer import DerivedFeatures, with_derived
from rarebird.features.values import Values
from rarebird.features.vocabulary import Vocabulary
from rarebird.io import Location, Record
from rarebird.io.packed import Packed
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
    policy: CategoryPolicy
    left_out: dict[str, str] = Field(default_factory=dict)  # By public name, why.
    families: dict[Family, list[str]] = Field(default_factory=dict)  # The names of the built features.
    views: Packed | None = None  # Of the sample's rows, if any feature is cross-fitted.

    @classmethod
    def fit(
        cls,
        drawn: TrainingSample,
        derived: Sequence[DerivedFeatures],
        names: Sequence[str],
        types: Mapping[str, ColumnType],
        policy: CategoryPolicy,
        folder: Location,
    ) -> Self:
        """Fit bins or categories to the named features."""
        rows = drawn.rows()
        values = with_derived(Values.of(drawn.read(list(types))), derived, names)
        sample = Sample.of(values, rows["label"].copy(), rows["rank"], derived, types, policy)
        (file := folder / "codes.npy").write_array(sample.codes)
        return cls(encoding=sample.encoding, codes_file=file, policy=policy)

    @property
    def lasting(self) -> list[str]:
        """The names of those that are not left out."""
        named = zip(self.encoding.names, self.encoding.public_names, strict=True)
        return [name for name, public in named if public not in self.left_out]

    def named(self, public_names: Sequence[str]) -> list[str]:
        name_of = dict(zip(self.encoding.public_names, self.encoding.names, strict=True))
        return [name_of.get(name, name) for name in public_names]  # A run of format 1 has the names themselves.

    def adding(self, built: Sequence[DerivedFeatures], builder: Builder, labels: Codes, folder: Location) -> Self:
        """Fit bins to more features."""
        values, plain = builder.sample.values, self.encoding
        added = with_derived(values, built, [name for group in built for name in group.names])
        fitted = Encoding.fit(added, labels)
        encoding = Encoding(plain.features + fitted.features, [*plain.derived, *built], plain.types, builder.folds)
        (file := folder / "codes.npy").write_array(
            np.hstack([self.codes_file.read_array(), fitted.encode_features(added)[0]])
        )
        return self.model_copy(update={"encoding": encoding, "codes_file": file, "views": values.views})

    def sample(self, drawn: TrainingSample, names: Sequence[str]) -> Sample:
        """With only these features."""
        encoding, rows = self.encoding.subset(names), drawn.rows()
        place_of = {name: place for place, name in enumerate(self.encoding.names)}
        codes = self.codes_file.read_array().take([place_of[name] for name in names], axis=1)
        labels, ranks = rows["label"].copy(), rows["rank"].copy()
        read = partial(drawn.read, encoding.columns)
        return Sample(
            codes,
            labels,
            encoding.is_nominal,
            ranks,
            encoding,
            lambda: encoding.as_features(Values.of(read(), views=self.views)),
        )


class Encoded(Record):
    """The kept features' encoding, and all training rows under it."""

    encoding: Encoding
    blocks: Blocks
    positions_file: Location
    views: Packed | None = None  # As in `Features`.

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
    encoded: Encoded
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
    plain: Features
    found: Found
    features: Features
    selection: Selection
    encoded: Encoded
    rebalancing: Rebalancing
    learners: dict[str, StoredLearner]  # Each step of `train` gives one.
    baseline: StoredLearner | None = None
    held_out: Location  # `Predictions` of every learner's raw scores.
    calibration: Calibration
    refit: Fit | None
    vocabularies: dict[str, Vocabulary]
    predictions: dict[str, Location]  # By split.
    fold_predictions: Sequence[dict[str, Location]] = ()
    metrics: Metrics


def type_of(stage: Stage) -> Any:
    return Artifacts.__annotations__.get(stage.gives, type(None))
