"""What every transformer must provide, and how they are fitted."""

from collections.abc import Collection, Container, Sequence
from typing import Annotated, Any, Protocol, Self

import pyarrow as pa
from pydantic import PlainSerializer, field_validator

from rarebird.arrays import Codes
from rarebird.config.methods import TRANSFORMERS
from rarebird.data.columns import Column
from rarebird.io import Record, adapter
from rarebird.io.parsing.cells import decoded


class Transformer(Protocol):
    """Derives features from columns. It is a frozen dataclass, whose fields are all that is saved of it.

    To be exported, it also has `to_onnx(graph, values, features)`, which gives doubles for those features' bins.
    """

    @classmethod
    def inputs(cls, columns: Sequence[Column]) -> list[list[Column]]:
        """The groups of columns that it wants. One transformer is fitted to each."""

    @classmethod
    def fit(cls, columns: Sequence[Column], sample: pa.Table, labels: Codes) -> Self:
        """sample: training rows of those columns, as floats, timestamps and text."""

    @property
    def feature_names(self) -> list[str]:
        """As a user should read them."""

    def transform(self, table: pa.Table, names: Sequence[str]) -> list[pa.Array]:
        """Some of its features, as numbers or text, from columns like the sample's."""


class DerivedFeatures(Record):
    """A fitted transformer, the columns that it reads, and those of its features that are in use."""

    method: str
    columns: list[str]
    names: list[str]
    fitted: Annotated[Any, PlainSerializer(lambda fitted: adapter(type(fitted)).dump_python(fitted, mode="json"))]

    @field_validator("fitted")
    @classmethod
    def _as_its_method(cls, fitted: Any, info: Any) -> Transformer:
        return adapter(TRANSFORMERS.load(info.data["method"])).validate_python(fitted)

    def compute(self, table: pa.Table) -> dict[str, pa.Array]:
        arrays = self.fitted.transform(pa.table({name: decoded(table[name]) for name in self.columns}), self.names)
        arrays = [array if array.type == pa.string() else array.cast(pa.float64(), safe=False) for array in arrays]
        return dict(zip(self.names, arrays, strict=True))

    def keeping(self, names: Container[str]) -> Self:
        return self.model_copy(update={"names": [name for name in self.names if name in names]})


def with_derived(table: pa.Table, derived: Sequence[DerivedFeatures], names: Sequence[str]) -> pa.Table:
    """The named features. One that no transformer gives is the column of its name."""
    features = dict(zip(table.column_names, table.columns, strict=True))
    for group in derived:
        features |= group.compute(table)
    return pa.table({name: features[name] for name in names})


def fit_transformers(
    columns: Sequence[Column], sample: pa.Table, labels: Codes, taken: Collection[str]
) -> list[DerivedFeatures]:
    """In the order of their columns. taken: the names of the other features."""
    wanted = [(method, group) for method in TRANSFORMERS for group in TRANSFORMERS.load(method).inputs(columns)]
    derived, taken = [], set(taken)
    for method, group in sorted(wanted, key=lambda pair: columns.index(pair[1][0])):
        inputs = [column.name for column in group]
        fitted = TRANSFORMERS.load(method).fit(group, sample.select(inputs), labels)
        names = [name for name in fitted.feature_names if name not in taken]
        offered = DerivedFeatures(method=method, columns=inputs, names=names, fitted=fitted)
        # What never varies, such as the hour of plain dates, is no feature.
        features = offered.compute(sample).items()
        varied = [name for name, values in features if name in inputs or len(values.unique()) > 1]
        derived.append(offered.keeping(varied))
        taken.update(varied)
    return derived
