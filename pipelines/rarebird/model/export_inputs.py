"""The inputs of an exported graph, from cells in any spelling."""

import numpy as np
import pyarrow as pa

from rarebird.features.categories import Categories
from rarebird.features.encoding import Encoding
from rarebird.io.parsing.cells import Cells, decoded
from rarebird.io.parsing.column_types import Boolean, Category, ColumnType, Datetime, Text

_UNKNOWN = "\N{REPLACEMENT CHARACTER}"  # Not empty, since a missing cell may stand for a category.


def takes_text(column_type: ColumnType) -> bool:
    """Otherwise the input takes doubles."""
    return isinstance(column_type, Category | Datetime | Text) or column_type == Boolean(as_numbers=False)


def onnx_inputs(encoding: Encoding, table: pa.Table) -> dict[str, np.ndarray]:
    inputs, nominal = {}, {each.name: each for each in encoding.features if isinstance(each, Categories)}
    for name in encoding.columns:
        values = decoded(encoding.types[name].read(Cells.in_table(table, name)))
        if feature := nominal.get(name):
            codes, is_missing = feature.encode(values)[0], np.asarray(values.is_null())
            values = pa.array(np.array([_UNKNOWN, *feature.categories], object)[codes], pa.string(), is_missing)
        if takes_text(encoding.types[name]):
            values = values.cast(pa.string()).fill_null("")
        inputs[name] = values.to_numpy(zero_copy_only=False)[:, None]
    return inputs
