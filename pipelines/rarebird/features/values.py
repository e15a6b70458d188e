"""Some rows as transformers read them. Each column is parsed when it is first asked for, and only once."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa

from rarebird.arrays import Codes, Floats, Words
from rarebird.io.parsing.cells import Cells, decimal_mark_of, decoded, in_one_piece
from rarebird.io.parsing.column_types import Category, ColumnType
from rarebird.io.parsing.spellings import as_floats
from rarebird.kernels.hashing import hash_numbers, hash_roughly

MILLISECONDS_A_DAY = 86_400_000.0
KEY_BITS = np.uint64(
    2**64 - 2**16
)  # Sums and multiples leave the last 16 at 0 too, free to say what is being added up.
_KEY_FACTOR = 0x9E3779B97F4A7C15


def key_factor(position: int) -> np.uint64:
    """A key is the sum of its columns' hashes, each times an odd factor. An ONNX graph can do as much."""
    return np.uint64(pow(_KEY_FACTOR, position, 2**64))


@dataclass(frozen=True)
class ColumnValues:
    """One column. With no type, its cells are values already."""

    stored: pa.Array | pa.ChunkedArray
    type: ColumnType | None = None
    name: str = ""
    decimal: str | None = None

    @cached_property
    def cells(self) -> Cells:
        return Cells.of(self.stored, self.name, self.decimal)

    @cached_property
    def values(self) -> pa.Array:
        """Floats, timestamps, or text that may be dictionary-encoded."""
        return self.type.read(self.cells) if self.type else in_one_piece(self.stored)

    @cached_property
    def numbers(self) -> Floats:
        if pa.types.is_timestamp(self.values.type):
            return as_floats(self.values.cast(pa.int64())) / MILLISECONDS_A_DAY
        return as_floats(self.values)

    @cached_property
    def hashes(self) -> Words:
        """0 for a missing value."""
        cells = self.cells if isinstance(self.type, Category) else Cells.of(self.values)
        return cells.hashes() & KEY_BITS if cells.spellings else hash_numbers(cells.numbers, KEY_BITS)

    @cached_property
    def rough_hashes(self) -> Words:
        """Equal for a number that one file holds as a 32-bit float, and another as text."""
        return self.hashes if isinstance(self.type, Category) else hash_roughly(self.numbers)

    def knowing(self, **properties: Any) -> Self:
        """With some of the above given, by a caller that can work them out more quickly."""
        vars(self).update(properties)
        return self


@dataclass(frozen=True)
class Values:
    """`values[name]` is a column of floats, timestamps or text."""

    columns: Mapping[str, ColumnValues]
    views: Codes | None = None  # Of training rows, whose labels each may know. See `RowFolds`.

    @classmethod
    def of(cls, table: pa.Table, types: Mapping[str, ColumnType] | None = None, views: Codes | None = None) -> Self:
        """With types, the table holds cells as they are stored."""
        decimal, named = decimal_mark_of(table), zip(table.column_names, table.columns, strict=True)
        return cls({name: ColumnValues(cells, (types or {}).get(name), name, decimal) for name, cells in named}, views)

    @property
    def n_rows(self) -> int:
        return len(next(iter(self.columns.values())).stored)

    def __getitem__(self, name: str) -> pa.Array:
        return decoded(self.columns[name].values)

    def numbers(self, name: str) -> Floats:
        """NaN where one is missing. A date is its days since 1970."""
        return self.columns[name].numbers

    def keys(self, names: Sequence[str]) -> Words:
        """A hash of each row's values in these columns. A missing value is a value like any other."""
        if not names:
            return np.zeros(self.n_rows, np.uint64)
        keys = self.columns[names[0]].hashes
        for position, name in enumerate(names[1:], 1):
            keys = keys + self.columns[name].hashes * key_factor(position)
        return keys


@dataclass(frozen=True)
class GraphValues(Mapping[str, str]):
    """The same in an ONNX graph: by column, the name of its text or doubles. A date is in milliseconds."""

    tensors: Mapping[str, str]
    numbers: Callable[[str], str]
    hashes: Callable[[str], str]  # As int64. A value that no table knows has one that none does.

    def __getitem__(self, name: str) -> str:
        return self.tensors[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.tensors)

    def __len__(self) -> int:
        return len(self.tensors)
