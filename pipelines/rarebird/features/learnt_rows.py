"""Tell, by their content, which of a table's rows the features were fitted to."""

import operator
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
import pyarrow as pa

from rarebird.arrays import Codes, Words
from rarebird.data.schema import Schema
from rarebird.data.splitting.assigner import RowKeys
from rarebird.data.splitting.buckets import Split
from rarebird.data.splitting.splits import SplitPart, SplitTable
from rarebird.data.table import Table
from rarebird.engine import Engine
from rarebird.features.folds import ALL_FOLDS, RowFolds
from rarebird.io.parsing.cells import Cells
from rarebird.io.parsing.column_types import ColumnType, Number
from rarebird.kernels.hashing import rehash

# A new row passes for a learnt one once in 17 million up to a million training rows, and once in 50 at 32 million.
_BYTES_A_ROW, _MOST_BYTES, _N_PROBES = 32, 32 << 20, 4


def _probes(keys: Words, places: Words, n_bytes: int) -> Iterator[tuple[Words, Codes]]:
    """Yield each row's byte in the filter and its bit there, once for each probe."""
    for probe in range(_N_PROBES):
        hashes = rehash(rehash(keys, np.uint64(probe)) + places, np.uint64(probe))
        yield (hashes >> 3) % n_bytes, np.uint8(1) << (hashes & 7).astype(np.uint8)


def _filter_of(folds: RowFolds, n_bytes: int, parts: Sequence[SplitPart]) -> Codes:
    bits = np.zeros(n_bytes, np.uint8)
    for part in parts:
        rows = part.rows()
        is_learnt = rows["split"] == Split.TRAIN
        for at, bit in _probes(rows["key"][is_learnt], folds.places_in(part)[is_learnt], n_bytes):
            np.bitwise_or.at(bits, at, bit)
    return bits


def _stored_as_float32(names: list[str], part: SplitPart) -> set[str]:
    _, table = next(part.part.read(names))
    return {field.name for field in table.schema if field.type == pa.float32()}


@dataclass(frozen=True)
class LearntRows:
    """A Bloom filter of the training rows, each known by its key and its group or time.

    It misses none of them. A new row that passes for one only loses a fold's labels.
    """

    folds: RowFolds
    keys: RowKeys
    types: dict[str, ColumnType]  # Of the columns that tell a row.
    float32: set[str]  # Those that training stored so.
    bits: Codes

    @classmethod
    def of(cls, folds: RowFolds, table: Table, schema: Schema, split: SplitTable, seed: int, engine: Engine) -> Self:
        types = {column.name: column.type for column in (*schema.features, *folds.columns)}
        parts, numbers = split.parts(table), [name for name in types if isinstance(types[name], Number)]
        float32 = engine.reduce(partial(_stored_as_float32, numbers), parts, operator.and_) if numbers else set()
        n_bytes = min(_MOST_BYTES, _BYTES_A_ROW * sum(split.rows["train"]))
        bits = engine.reduce(partial(_filter_of, folds, n_bytes), engine.in_shards(parts), operator.ior)
        return cls(folds, RowKeys.of(table, schema, seed), types, float32, bits)

    def views(self, table: pa.Table, types: Mapping[str, ColumnType]) -> Codes:
        """Of rows as they are stored. types: `self.types`, with this table's order of day and month."""
        for name in self.float32:
            # Written as text, such a number loses the digits that it has as a double.
            numbers = types[name].read(Cells.in_table(table, name)).cast(pa.float32(), safe=False)
            table = table.set_column(table.column_names.index(name), name, numbers)
        keys = self.keys.in_table(table, types)
        places = self.folds.with_types(types).places(keys, table)
        is_learnt = np.all([self.bits[at] & bit for at, bit in _probes(keys, places, self.bits.size)], axis=0)
        return np.where(is_learnt, self.folds.at(places)[:, 0], np.uint8(ALL_FOLDS))
