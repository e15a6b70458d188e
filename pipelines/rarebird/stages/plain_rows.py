"""Read some rows as floats, timestamps and text, whichever each column holds."""

import pyarrow as pa

from rarebird.arrays import Ints
from rarebird.methods.columns import Column
from rarebird.methods.views import as_timestamps
from rarebird.storage.cells import Cells
from rarebird.storage.ingested import Part


def in_plain_type(cells: Cells, column: Column) -> pa.Array:
    if column.kind == "numeric":
        return pa.array(cells.as_numbers(column.name))
    return as_timestamps(cells.as_seconds(column.name, column.day_first)) if column.kind == "date" else cells.as_text()


def in_plain_types(table: pa.Table, columns: list[Column]) -> pa.Table:
    return pa.table({column.name: in_plain_type(Cells.of(table[column.name]), column) for column in columns})


def read_rows(columns: list[Column], part: Part, rows: Ints) -> pa.Table:
    """rows: ascending."""
    tables = part.take([column.name for column in columns], rows)
    return pa.concat_tables(in_plain_types(table, columns) for table in tables)
