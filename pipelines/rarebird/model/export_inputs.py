"""The inputs of an exported graph, from cells in any spelling."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rarebird.features.categories import Categories
from rarebird.features.encoding import Encoding
from rarebird.features.values import ColumnValues
from rarebird.features.vocabulary import Vocabulary
from rarebird.io.parsing.cells import decoded
from rarebird.io.parsing.column_types import Boolean, Category, ColumnType, Datetime, Text

_UNKNOWN = "\N{REPLACEMENT CHARACTER}"  # Not empty, since a missing cell may stand for a category.


def takes_text(column_type: ColumnType) -> bool:
    """Otherwise the input takes doubles."""
    return isinstance(column_type, Category | Datetime | Text) or column_type == Boolean(as_numbers=False)


def _known_spellings(vocabulary: Vocabulary, column: ColumnValues) -> pa.Array:
    """Each cell as training wrote it, or null."""
    written = vocabulary.values(pa.string())
    return written.take(pc.index_in(column.hashes, pa.array(ColumnValues(written).hashes)))


def onnx_inputs(vocabularies: Mapping[str, Vocabulary], encoding: Encoding, table: pa.Table) -> dict[str, np.ndarray]:
    inputs, nominal = {}, {each.name: each for each in encoding.features if isinstance(each, Categories)}
    for name, column in encoding.read(table).columns.items():
        values = decoded(column.values)
        if isinstance(column.type, Category) and (name in nominal or name in vocabularies):
            known = []
            if feature := nominal.get(name):
                spelt = np.array([None, *feature.categories, None], object)[feature.encode(values)[0]]
                known.append(pa.array(spelt, pa.string()))
            if name in vocabularies:
                known.append(_known_spellings(vocabularies[name], column))
            is_blank = pa.array(column.hashes == 0)
            values = pc.if_else(values.is_null(), values, pc.coalesce(*known, pc.if_else(is_blank, values, _UNKNOWN)))
        if column.type is None:  # A history feature.
            values = values.cast(pa.float64())
        elif takes_text(column.type):
            values = values.cast(pa.string()).fill_null("")
        inputs[name] = values.to_numpy(zero_copy_only=False)[:, None]
    return inputs
