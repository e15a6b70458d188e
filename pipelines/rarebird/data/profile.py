"""What a table holds, column by column. Profiles of its parts merge in any order."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Annotated, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BeforeValidator, PlainSerializer

from rarebird.arrays import Words
from rarebird.data.column_profile import ColumnProfile
from rarebird.io.parsing.cells import Cells
from rarebird.io.parsing.spellings import hash_strings
from rarebird.kernels.hashing import add_column

MAX_CLASSES = 1000
LabelValue = bool | int | float | str
# Saved as pairs, since the keys of JSON are all text.
LabelCounts = Annotated[Counter[LabelValue], BeforeValidator(dict), PlainSerializer(lambda counts: [*counts.items()])]


def hash_column_names(names: list[str]) -> Words:
    """Letter case counts only where it tells two of the names apart."""
    n_alike = Counter(name.casefold() for name in names)
    folded = [name if n_alike[name.casefold()] > 1 else name.casefold() for name in names]
    return hash_strings(pa.array(folded, pa.string()))


@dataclass
class TableProfile:
    """The rows, each column's profile, and the label's values."""

    n_rows: int = 0
    columns: dict[str, ColumnProfile] = field(default_factory=dict)  # All but the label.
    label_counts: LabelCounts = field(default_factory=Counter)  # As spelled; no nulls.

    @classmethod
    def of(cls, table: pa.Table, label: str | None) -> tuple[Self, Words]:
        """Profile a table, and in the same pass hash each row's cells other than the label."""
        profile, row_hashes = cls(table.num_rows), np.zeros(table.num_rows, np.uint64)
        names = table.column_names
        for name, name_hash, column in zip(names, hash_column_names(names), table.columns, strict=True):
            if name == label:
                profile.label_counts = _count_labels(column)
                continue
            cells = Cells.of(column)
            hashes = cells.hashes()
            add_column(row_hashes, hashes, name_hash)
            profile.columns[name] = ColumnProfile.of(cells, hashes)
        return profile, row_hashes

    def merge(self, other: Self) -> Self:
        self.n_rows += other.n_rows
        for name, column in other.columns.items():
            self.columns.setdefault(name, ColumnProfile()).merge(column)
        if len(self.label_counts) <= MAX_CLASSES:
            self.label_counts.update(other.label_counts)
        return self

    def count_distinct(self) -> None:
        """Once all parts are merged."""
        for column in self.columns.values():
            column.count_distinct()


def _count_labels(column: pa.ChunkedArray) -> Counter[LabelValue]:
    counts = pc.value_counts(column.drop_null())[: MAX_CLASSES + 1]
    values = counts.field("values")
    if pa.types.is_dictionary(values.type):
        values = values.dictionary_decode()
    if pa.types.is_decimal(values.type) or pa.types.is_temporal(values.type):
        values = pa.array(Cells.of(values).numbers)
    return Counter(dict(zip(map(_as_label, values.to_pylist()), counts.field("counts").to_pylist(), strict=True)))


def _as_label(value: LabelValue | bytes) -> LabelValue:
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return str(value) if isinstance(value, float) and not np.isfinite(value) else value
