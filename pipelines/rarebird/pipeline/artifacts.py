"""The results that stages hand on. Each is small; rows and arrays stay in the files that it points to."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pyarrow as pa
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
from rarebird.features.history.tables import Windowed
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


class Sampled(Record):
    """What the sample's features depend on, besides its cells."""

    views: Packed | None = None  # If any feature is cross-fitted.
    history_file: Location | None = None

    def values(self, drawn: TrainingSample, encoding: Encoding) -> Values:
        stored = set(drawn.names)  # A column that only the history reads may be no feature.
        values = Values.of(drawn.read([name for name in encoding.columns if name in stored]), views=self.views)
        if self.history_file:
            return replace(values, columns={**values.columns, **Values.of(self.history_file.read_arrow()).columns})
        return values


class Features(Record):
    """Every feature's encoding, and the sample's codes under it."""

    encoding: Encoding
    codes_file: Location
    policy: CategoryPolicy
    left_out: dict[str, str] = Field(default_factory=dict)  # By public name, why.
    families: dict[Family, list[str]] = Field(default_factory=dict)  # The names of the built features.
    sampled: Sampled = Sampled()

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

    def _adding(self, encoding: Encoding, added: pa.Table, labels: Codes, sampled: Sampled, file: Location) -> Self:
        """encoding: as it will be, but for the bins of the added features."""
        fitted = Encoding.fit(added, labels)
        file.write_array(np.hstack([self.codes_file.read_array(), fitted.encode_features(added)[0]]))
        encoding = replace(encoding, features=encoding.features + fitted.features)
        return self.model_copy(update={"encoding": encoding, "codes_file": file, "sampled": sampled})

    def adding(self, built: Sequence[DerivedFeatures], builder: Builder, labels: Codes, folder: Location) -> Self:
        values, plain = builder.sample.values, self.encoding
        added = with_derived(values, built, [name for group in built for name in group.names])
        encoding = replace(plain, derived=[*plain.derived, *built], folds=builder.folds)
        sampled = self.sampled.model_copy(update={"views": values.views})
        return self._adding(encoding, added, labels, sampled, folder / "codes.npy")

    def adding_history(self, windowed: Windowed, of_sample: pa.Table, labels: Codes, folder: Location) -> Self:
        (file := folder / "history.arrow").write_arrow(of_sample)
        encoding = replace(self.encoding, types=windowed.types | self.encoding.types, history=windowed.history)
        sampled = self.sampled.model_copy(update={"history_file": file})
        return self._adding(encoding, of_sample, labels, sampled, folder / "codes.npy")

    def sample(self, drawn: TrainingSample, names: Sequence[str]) -> Sample:
        """With only these features."""
        encoding, rows = self.encoding.subset(names), drawn.rows()
        place_of = {name: place for place, name in enumerate(self.encoding.names)}
        codes = self.codes_file.read_array().take([place_of[name] for name in names], axis=1)
        labels, ranks = rows["label"].copy(), rows["rank"].copy()
        return Sample(
            codes,
            labels,
            encoding.is_nominal,
            ranks,
            encoding,
            lambda: encoding.as_features(self.sampled.values(drawn, encoding)),
        )


class Encoded(Record):
    """The kept features' encoding, and all training rows under it."""

    encoding: Encoding
    blocks: Blocks
    positions_file: Location
    sampled: Sampled = Sampled()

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
    windowed: Windowed | None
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
