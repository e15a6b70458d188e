"""Read the cells of one row. Arrow's fixed cost for each would take many times as long as a model does."""

from collections.abc import Callable, Mapping
from datetime import datetime
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa

from rarebird.arrays import Words
from rarebird.data.splitting.event_time import times_of
from rarebird.errors import InputError, listing
from rarebird.features.history.events import EventLayout
from rarebird.features.values import ColumnValues, Values
from rarebird.io.parsing.cells import Cells, missing_numbers
from rarebird.io.parsing.column_types import reads_any_number
from rarebird.io.parsing.notices import in_words
from rarebird.kernels.history.ordering import ROW_ID, TAG
from rarebird.model.folder import Model
from rarebird.model.reading import blanked

_REMEMBERED_CELLS = 20_000
NUMBERS = (float, int, np.float64)
_SEVERAL = (list, tuple, set, dict, np.ndarray)


def as_column(value: object) -> pa.Array:
    """What Arrow has no type for, such as a very long whole number, is taken as text."""
    try:
        return pa.array([value], from_pandas=True)
    except pa.ArrowException, TypeError, OverflowError:
        return pa.array([str(value)])


class Remembered[Result]:
    """A function of a column's name and one cell."""

    def __init__(self, read: Callable[[str, Any], Result]) -> None:
        self._read, self._recall = read, lru_cache(_REMEMBERED_CELLS, typed=True)(read)

    def __call__(self, name: str, value: Any) -> Result:
        if isinstance(value, _SEVERAL):
            raise InputError(f"{listing([name])} holds several values. A dict is one row; give more as a frame.")
        if isinstance(value, datetime) and value.tzinfo:
            return self._read(name, value)  # Times in different zones can be equal, yet differ in their local hour.
        return self._recall(name, value)


class RowCells:
    """Each cell is read as in a table, and remembered."""

    def __init__(self, model: Model) -> None:
        self._model, self.missing = model, missing_numbers(model.missing)
        self.read, self._class_code = Remembered(self._read), Remembered(self._read_label)
        self._row_id = Remembered(lambda _, value: Cells.of(as_column(value)).hashes())

    def _read(self, name: str, value: object) -> tuple[ColumnValues, list[str]]:
        """Also returns any notes."""
        column_type = self._model.encoding.types[name]
        if type(value) in NUMBERS and reads_any_number(column_type) and not self.missing:
            return ColumnValues(pa.array(np.array([value], np.float64))), []
        cell = blanked(self._model, pa.table([as_column(value)], [name]))
        values = Values.of(cell, {name: column_type})
        return values.columns[name], in_words(self._model.encoding.notices(values))

    def _read_label(self, _: str, value: object) -> int:
        return int(self._model.classes.codes(as_column(value))[0])

    def event(self, row: Mapping[str, Any]) -> Words:
        """(1, n_words), with no row id and no label."""
        encoding = self._model.encoding
        assert encoding.history
        layout = encoding.history.layout
        columns = {name: self.read(name, row[name])[0] for name in layout.columns}
        times = times_of([(encoding.types[name], columns[name].cells) for name in layout.time])
        return layout.of_values(Values(columns), times)

    def whole_event(self, row: Mapping[str, Any], layout: EventLayout) -> Words:
        event = self.event(row)
        if layout.row_id and layout.row_id in row:
            event[:, ROW_ID] = self._row_id(layout.row_id, row[layout.row_id])
        if layout.classes and (label := layout.classes.label) in row:
            event[:, TAG] = self._class_code(label, row[label]) + 1
        return event
