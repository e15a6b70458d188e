"""What every transformer must provide, and how they are fitted."""

import pkgutil
from collections.abc import Collection, Container, Iterable, Sequence
from typing import Annotated, Any, Protocol, Self

import numpy as np
import pyarrow as pa
from pydantic import PlainSerializer, field_validator

from rarebird.arrays import Codes, Floats
from rarebird.config.methods import BUILT_TRANSFORMERS, TRANSFORMERS
from rarebird.data.columns import Column
from rarebird.errors import InputError
from rarebird.features.values import Values
from rarebird.io import Record, adapter


class Transformer(Protocol):
    """Derives features from columns. It is a frozen dataclass, whose fields are all that is saved of it.

    To be exported, it also has `to_onnx(graph, values, features)`, which gives doubles for those features' bins.
    If it has views of the labels (see `RowFolds`), `for_scoring()` gives it with only the last.
    Any `doubtful_names` are features that it chose by their labels, perhaps by chance. They would mislead a search.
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

    def transform(self, values: Values, names: Sequence[str]) -> Sequence[pa.Array | Floats]:
        """Some of its features, as numbers or text, from columns like the sample's."""


def transformer_class(method: str) -> Any:
    """A model may name a class of the user's. Only a subclass of `Transformer` is ever made from a model's file."""
    for registry in (TRANSFORMERS, BUILT_TRANSFORMERS):
        if method in registry:
            return registry.load(method)
    try:
        found = pkgutil.resolve_name(method)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"The transformer {method} cannot be imported: {error}. Install its module.") from None
    if Transformer not in getattr(found, "__mro__", ()) or not hasattr(found, "__dataclass_fields__"):
        raise InputError(f"{method} must be a dataclass, and a subclass of rarebird.features.transformer.Transformer.")
    return found


def _as_feature(values: pa.Array | Floats) -> pa.Array:
    array = pa.array(values) if isinstance(values, np.ndarray) else values
    return array if array.type in (pa.string(), pa.float32(), pa.float64()) else array.cast(pa.float64(), safe=False)


class DerivedFeatures(Record):
    """A fitted transformer, the columns that it reads, and those of its features that are in use."""

    method: str
    columns: list[str]
    names: list[str]
    fitted: Annotated[Any, PlainSerializer(lambda fitted: adapter(type(fitted)).dump_python(fitted, mode="json"))]

    @field_validator("fitted")
    @classmethod
    def _as_its_method(cls, fitted: Any, info: Any) -> Transformer:
        return adapter(transformer_class(info.data["method"])).validate_python(fitted)

    @property
    def is_cross_fitted(self) -> bool:
        return hasattr(self.fitted, "for_scoring")

    def compute(self, values: Values) -> dict[str, pa.Array]:
        """As floats or text."""
        return dict(zip(self.names, map(_as_feature, self.fitted.transform(values, self.names)), strict=True))

    def keeping(self, names: Container[str]) -> Self:
        return self.model_copy(update={"names": [name for name in self.names if name in names]})

    def without_doubtful(self) -> Self:
        return self.keeping(set(self.names) - set(getattr(self.fitted, "doubtful_names", ())))

    def for_scoring(self) -> Self:
        return self.model_copy(update={"fitted": self.fitted.for_scoring()}) if self.is_cross_fitted else self


def with_derived(values: Values, derived: Sequence[DerivedFeatures], names: Sequence[str]) -> pa.Table:
    """The named features. One that no transformer gives is the column of its name."""
    features = {name: array for group in derived for name, array in group.compute(values).items()}
    return pa.table({name: features[name] if name in features else values.columns[name].values for name in names})


def fit_transformers(
    columns: Sequence[Column],
    sample: pa.Table,
    labels: Codes,
    taken: Collection[str],
    methods: Iterable[str] = TRANSFORMERS,
) -> list[DerivedFeatures]:
    """In the order of their columns. taken: the names of the other features."""
    wanted = [(method, group) for method in methods for group in transformer_class(method).inputs(columns)]
    derived, taken = [], set(taken)
    for method, group in sorted(wanted, key=lambda pair: columns.index(pair[1][0])):
        inputs = [column.name for column in group]
        fitted = transformer_class(method).fit(group, sample.select(inputs), labels)
        names = [name for name in fitted.feature_names if name not in taken]
        offered = DerivedFeatures(method=method, columns=inputs, names=names, fitted=fitted)
        # What never varies, such as the hour of plain dates, is no feature.
        features = offered.compute(Values.of(sample.select(inputs))).items()
        varied = [name for name, values in features if name in inputs or len(values.unique()) > 1]
        derived.append(offered.keeping(varied))
        taken.update(varied)
    return derived
