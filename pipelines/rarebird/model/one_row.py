"""Score one row quickly. Arrow's fixed cost for each column would take many times as long as the model does."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

import numpy as np

from rarebird.arrays import Codes
from rarebird.config.section import as_list
from rarebird.errors import warn
from rarebird.features.encoding import Encoding
from rarebird.features.history.memory import Memory
from rarebird.features.values import Values
from rarebird.io.names import respell
from rarebird.io.parsing.column_types import reads_any_number
from rarebird.io.parsing.notices import in_words
from rarebird.model.explanations import reasons
from rarebird.model.folder import Model
from rarebird.model.row_cells import NUMBERS, Remembered, RowCells
from rarebird.model.scoring import find_columns, probability_columns


class RowScorer:
    """Plain numbers are binned together. Any other cell is read as in a table, and its codes are remembered.

    Features of several columns are worked out anew for each row, from the remembered cells.
    """

    def __init__(self, model: Model, cells: RowCells, memory: Memory | None) -> None:
        self._model, self._cells, self._memory, encoding = model, cells, memory, model.encoding
        history_names = encoding.history.grouped_names if encoding.history else []
        self._history_places = [encoding.names.index(name) for name in history_names]
        self._history = self._subset(self._history_places)
        self._columns, self._places = set(encoding.columns), defaultdict[str | None, list[int]](list)
        for place, source in enumerate(encoding.sources):
            if place not in self._history_places:
                self._places[source[0] if len(source) == 1 else None].append(place)
        self._row_id = as_list(encoding.history and encoding.history.layout.row_id)
        self._encodings = {name: self._subset(places) for name, places in self._places.items()}
        self._joint = self._encodings.get(None)
        derived = {name for group in encoding.derived for name in group.names} | set(history_names)
        is_plain = ~encoding.is_nominal & [
            name not in derived and reads_any_number(encoding.types[name]) for name in encoding.names
        ]
        self._plain_places = np.flatnonzero(is_plain)
        self._plain = self._subset(self._plain_places)
        self._not_plain = [name for name, places in self._places.items() if name and not is_plain[places].all()]
        self._shown, self._values = probability_columns(model.classes), model.classes.values().to_pylist()
        self._by_the_hour = {
            name
            for name, each in self._encodings.items()
            if name not in each.names and all(map(each.is_from_date, each.names))
        }
        self._codes = Remembered(self._encode_cell)

    def _subset(self, places: Iterable[int]) -> Encoding:
        return self._model.encoding.subset([self._model.encoding.names[place] for place in places])

    def _to_the_hour(self, name: str, value: Any) -> Any:
        """Each row has a new time, but its hour, day and month have been met before."""
        if name not in self._by_the_hour or (seconds := self._cells.plain_seconds(name, value)) is None:
            return value
        return datetime.fromtimestamp(round(seconds, 3) // 3600 * 3600, UTC).replace(tzinfo=None)

    def _encode_cell(self, name: str, value: object) -> tuple[list[int], list[str]]:
        """The codes of the features that come from this column alone, and any notes."""
        (column, notes), encoding = self._cells.read(name, value), self._encodings[name]
        codes, notices = encoding.encode_features(encoding.as_features(Values({name: column})))
        return codes[0].tolist(), notes + in_words(notices)

    def _encode_joint(self, encoding: Encoding, row: Mapping[str, Any]) -> tuple[Codes, list[str]]:
        cells = {name: self._cells.read(name, row[name]) for name in encoding.columns}
        values = Values({name: column for name, (column, _) in cells.items()})
        notes = [note for name, (_, notes) in cells.items() if name not in self._places for note in notes]
        if encoding.is_nominal.any():
            return encoding.encode_features(encoding.as_features(values))[0], notes
        features: dict[str, Any] = {}
        for group in encoding.derived:
            features.update(zip(group.names, group.fitted.transform(values, group.names), strict=True))
        return encoding.encode_array(np.array([features[name] for name in encoding.names], np.float64).T), notes

    def _encode(self, row: Mapping[str, Any]) -> Codes:
        numbers, to_read = [row[name] for name in self._plain.names], self._not_plain.copy()
        for i, value in enumerate(numbers):
            if type(value) not in NUMBERS:
                numbers[i] = np.nan
                to_read.append(self._plain.names[i])
        plain = np.array([numbers], np.float64)
        for mark in self._cells.missing:
            plain[plain == mark] = np.nan
        codes, notes = np.empty((1, len(self._model.encoding.features)), np.uint8), list[str]()
        codes[0, self._plain_places] = self._plain.encode_array(plain)[0]
        for name in to_read:
            of_column, of_cell = self._codes(name, self._to_the_hour(name, row[name]))
            notes += of_cell
            for place, code in zip(self._places[name], of_column, strict=True):
                codes[0, place] = code
        if self._joint:
            codes[:, self._places[None]], of_cells = self._encode_joint(self._joint, row)
            notes += of_cells
        if memory := self._memory:
            event = self._cells.event(row)
            features = np.concatenate([memory.features(each, event) for each in memory.history.groupings])
            codes[:, self._history_places] = self._history.encode_array(features.T)
            notes += memory.holes_before(event)
        for note in notes:
            warn(note)
        return codes

    def __call__(self, row: Mapping[str, Any], keep: Sequence[str] = (), n_reasons: int = 0) -> dict[str, Any]:
        if keep or not row.keys() >= self._columns:
            row = dict(zip(respell(list(map(str, row)), {*self._columns, *self._row_id}), row.values(), strict=True))
            keep = find_columns(self._model, list(row), keep, n_reasons, "The row")
        probabilities = self._model.probabilities(codes := self._encode(row))
        predicted = self._model.decision.predict(probabilities)
        result = {name: row[name] for name in keep}
        result |= {name: float(probabilities[0, label]) for label, name in self._shown.items()}
        result["prediction"] = self._values[predicted[0]]
        told = reasons(self._model, codes, predicted, n_reasons) if n_reasons else {}
        return result | {name: column[0].as_py() for name, column in told.items()}
