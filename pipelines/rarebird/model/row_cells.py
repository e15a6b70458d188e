"""Read the cells of one row. Arrow's fixed cost for each would take many times as long as a model does."""

import re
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
from rarebird.features.values import KEY_BITS, MILLISECONDS_A_DAY, ColumnValues, Values
from rarebird.io.parsing.cells import Cells, missing_numbers
from rarebird.io.parsing.column_types import UTC, Category, Datetime, reads_any_number
from rarebird.io.parsing.notices import in_words
from rarebird.io.parsing.spellings import hash_of_plain
from rarebird.kernels.hashing import hash_numbers
from rarebird.kernels.history.ordering import ROW_ID, TAG
from rarebird.model.folder import Model
from rarebird.model.reading import blanked

_REMEMBERED_CELLS = 20_000
NUMBERS = (float, int, np.float64)
_ISO = re.compile(r"(?P<clock>[12]\d{3}-\d\d-\d\d[ T](?!24)\d\d:\d\d:\d\d(\.\d{1,6})?)(?P<utc>Z|\+00:00)?", re.ASCII)
_EPOCH, _MOST_DIGITS = datetime(1970, 1, 1), 15
_SEVERAL = (list, tuple, set, dict, np.ndarray)


def as_column(value: object) -> pa.Array:
    """What Arrow has no type for, such as a very long whole number, is taken as text."""
    try:
        return pa.array([value], from_pandas=True)
    except pa.ArrowException, TypeError, OverflowError:
        return pa.array([str(value)])


def _is_digits(value: object) -> bool:
    return isinstance(value, str) and value.isascii() and value.isdigit() and len(value) <= _MOST_DIGITS


def _hash_of_id(_: str, value: object) -> Words:
    hashes = hash_of_plain(str(value)) if type(value) in (int, str) else None
    return Cells.of(as_column(value)).hashes() if hashes is None else hashes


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
        self._row_id, self._features = Remembered(_hash_of_id), set(model.encoding.names)

    def _read_quickly(self, name: str, value: Any) -> ColumnValues | None:
        """The cells that are new in nearly every row, if they are written in the plainest way."""
        column_type = self._model.encoding.types[name]
        if isinstance(column_type, Datetime):
            if (seconds := self.plain_seconds(name, value)) is None:
                return None
            milliseconds = round(seconds * 1000)
            stored = pa.array([milliseconds], pa.timestamp("ms"))
            return ColumnValues(stored).knowing(numbers=np.array([milliseconds / MILLISECONDS_A_DAY]))
        if reads_any_number(column_type) and (type(value) in NUMBERS or _is_digits(value)):
            numbers = np.array([value], np.float64)
            return ColumnValues(pa.array(numbers)).knowing(numbers=numbers, hashes=hash_numbers(numbers, KEY_BITS))
        is_only_a_key = isinstance(column_type, Category) and name not in self._features
        if is_only_a_key and type(value) in (int, str) and (hashes := hash_of_plain(str(value))) is not None:
            return ColumnValues(pa.array([str(value)], pa.string()), column_type, name).knowing(
                hashes=hashes & KEY_BITS
            )
        return None

    def plain_seconds(self, name: str, value: Any) -> float | None:
        """Since 1970, of a date in ISO 8601 whose clock is both its local time and its instant."""
        column_type = self._model.encoding.types[name]
        if not isinstance(column_type, Datetime) or column_type.format or self._model.missing:
            return None
        text = value.isoformat() if isinstance(value, datetime) and value == value else value
        match = isinstance(text, str) and _ISO.fullmatch(text)
        if not match or (match["utc"] and column_type.zone not in (None, UTC)):
            return None
        try:
            return (datetime.fromisoformat(match["clock"]) - _EPOCH).total_seconds()
        except ValueError:
            return None

    def _read(self, name: str, value: object) -> tuple[ColumnValues, list[str]]:
        """Also returns any notes."""
        if not self._model.missing and (column := self._read_quickly(name, value)):
            return column, []
        cell = blanked(self._model, pa.table([as_column(value)], [name]))
        values = Values.of(cell, {name: self._model.encoding.types[name]})
        return values.columns[name], in_words(self._model.encoding.notices(values))

    def _read_label(self, _: str, value: object) -> int:
        return int(self._model.classes.codes(as_column(value))[0])

    def event(self, row: Mapping[str, Any]) -> Words:
        """(1, n_words), with no label."""
        encoding = self._model.encoding
        assert encoding.history
        layout = encoding.history.layout
        if (seconds := self.plain_seconds(layout.time[0], row[layout.time[0]])) is not None:
            times = np.array([seconds])
        else:
            times = times_of([(encoding.types[name], self.read(name, row[name])[0].cells) for name in layout.time])
        event = layout.of_values(Values({name: self.read(name, row[name])[0] for name in layout.content}), times)
        if layout.row_id and layout.row_id in row:
            event[:, ROW_ID] = self._row_id(layout.row_id, row[layout.row_id])
        return event

    def whole_event(self, row: Mapping[str, Any], layout: EventLayout) -> Words:
        event = self.event(row)
        if layout.classes and (label := layout.classes.label) in row:
            event[:, TAG] = self._class_code(label, row[label]) + 1
        return event
