"""Features from a column of dates."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

import pyarrow as pa
import pyarrow.compute as pc

from rarebird.arrays import Codes
from rarebird.data.columns import Column
from rarebird.io.parsing.cells import Cells

_PARTS = {"month": pc.month, "day": pc.day, "weekday": pc.day_of_week, "hour": pc.hour}


@dataclass(frozen=True)
class DateParts:
    """The time itself, under the column's name, and its month, day, weekday and hour."""

    column: str
    day_first: bool | None

    @classmethod
    def inputs(cls, columns: Sequence[Column]) -> list[list[Column]]:
        return [[column] for column in columns if column.kind == "date"]

    @classmethod
    def fit(cls, columns: Sequence[Column], sample: pa.Table, labels: Codes) -> Self:
        return cls(columns[0].name, columns[0].day_first)

    @property
    def feature_names(self) -> list[str]:
        return [self.column, *(f"{self.column}: {part}" for part in _PARTS)]

    def transform(self, table: pa.Table, names: Sequence[str]) -> list[pa.Array]:
        times = Cells.of(table[self.column]).as_timestamps(self.column, self.day_first)
        parts = dict(zip(self.feature_names, [partial(pc.cast, target_type=pa.int64()), *_PARTS.values()], strict=True))
        return [parts[name](times) for name in names]
