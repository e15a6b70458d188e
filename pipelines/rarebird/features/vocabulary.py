"""The values that a model's tables know, as training wrote them. Only an export needs them."""

import json
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
import pyarrow as pa

from rarebird.data.splitting.buckets import Split
from rarebird.data.splitting.splits import SplitPart
from rarebird.engine import Engine
from rarebird.features.encoding import Encoding
from rarebird.features.families.key_tables import KeyTable
from rarebird.features.values import Values
from rarebird.io.packed import Packed

ByColumn = dict[str, pa.Array]


@dataclass(frozen=True)
class Vocabulary:
    """A column's texts or numbers. They stay packed, so that a model with millions opens quickly."""

    as_json: Packed

    @classmethod
    def of(cls, values: pa.Array) -> Self:
        return cls(np.frombuffer(json.dumps(values.drop_null().sort().to_pylist()).encode(), np.uint8))

    def values(self, kind: pa.DataType) -> pa.Array:
        return pa.array(json.loads(self.as_json.tobytes()), kind)


def key_tables(encoding: Encoding) -> list[KeyTable]:
    return [group.fitted for group in encoding.derived if isinstance(group.fitted, KeyTable)]


def _united(a: ByColumn, b: ByColumn) -> ByColumn:
    return a | {name: pa.concat_arrays([a[name], b[name]]).unique() if name in a else b[name] for name in b}


def _collect_part(encoding: Encoding, part: SplitPart) -> ByColumn:
    tables, found = key_tables(encoding), ByColumn()
    names, splits = list(dict.fromkeys(name for table in tables for name in table.columns)), part.rows()["split"]
    for held, cells in part.part.read(names):
        values = Values.of(cells.filter(splits[held] == Split.TRAIN), encoding.types)
        is_known = {name: np.zeros(values.n_rows, bool) for name in names}
        for table in tables:
            is_in_table = table.index.find(values.keys(table.columns)) < table.keys.size
            for name in table.columns:
                is_known[name] |= is_in_table
        found = _united(found, {name: values[name].filter(is_known[name]).unique() for name in names})
    return found


def collect_vocabularies(encoding: Encoding, parts: list[SplitPart], engine: Engine) -> dict[str, Vocabulary]:
    """By column, from the training rows."""
    found = engine.reduce(partial(_collect_part, encoding), parts, _united) if key_tables(encoding) else {}
    return {name: Vocabulary.of(found[name]) for name in sorted(found)}
