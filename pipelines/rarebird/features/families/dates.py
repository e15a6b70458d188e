"""Features from a column of dates."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rarebird.arrays import Codes
from rarebird.data.columns import Column
from rarebird.features.binning import Bins
from rarebird.features.values import MILLISECONDS_A_DAY, GraphValues, Values
from rarebird.io.onnx_graph import INT64, Graph
from rarebird.io.parsing.column_types import Datetime

_PARTS = {"month": pc.month, "day": pc.day, "weekday": pc.day_of_week, "hour": pc.hour}
_HOUR, _DAY = MILLISECONDS_A_DAY / 24, MILLISECONDS_A_DAY
_CYCLE_DAYS = 146_097  # In 400 years, after which the calendar repeats.


@dataclass(frozen=True)
class DateParts:
    """The time itself, under the column's name, and its month, day, weekday and hour."""

    column: str

    @classmethod
    def inputs(cls, columns: Sequence[Column]) -> list[list[Column]]:
        return [[column] for column in columns if isinstance(column.type, Datetime)]

    @classmethod
    def fit(cls, columns: Sequence[Column], sample: pa.Table, labels: Codes) -> Self:
        return cls(columns[0].name)

    @property
    def feature_names(self) -> list[str]:
        return [self.column, *(f"{self.column}: {part}" for part in _PARTS)]

    def transform(self, values: Values, names: Sequence[str]) -> list[pa.Array]:
        parts = dict(zip(self.feature_names, [partial(pc.cast, target_type=pa.int64()), *_PARTS.values()], strict=True))
        return [parts[name](values[self.column]) for name in names]

    def to_onnx(self, g: Graph, values: GraphValues, features: Sequence[Bins]) -> list[str]:
        milliseconds = values[self.column]
        is_missing = g("IsNaN", milliseconds)
        known = g("Where", is_missing, 0.0, milliseconds)
        days = g("Floor", g("Div", known, _DAY))
        day_of_cycle = g("Mod", g("Cast", days, to=INT64), _CYCLE_DAYS)
        cycle = pa.array(np.arange(_CYCLE_DAYS).astype("datetime64[D]"))

        def part(name: str) -> str:
            if name == "hour":
                return g("Floor", g("Div", g("Sub", known, g("Mul", days, _DAY)), _HOUR))
            return g.as_doubles(g("Gather", _PARTS[name](cycle).to_numpy().astype(np.uint8), day_of_cycle))

        parts = dict(zip(self.feature_names[1:], _PARTS, strict=True))
        names = [parts.get(feature.name) for feature in features]
        return [g("Where", is_missing, np.nan, part(name)) if name else milliseconds for name in names]
