"""Score one row quickly. Arrow's fixed cost for each column would take many times as long as the model does."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa

from rarebird.arrays import Codes
from rarebird.errors import InputError, listing, warn
from rarebird.io.names import respell
from rarebird.io.parsing.cells import missing_numbers
from rarebird.io.parsing.column_types import reads_any_number
from rarebird.io.parsing.notices import in_words
from rarebird.model.explanations import reasons
from rarebird.model.folder import Model
from rarebird.model.scoring import blanked, find_columns, probability_columns

_REMEMBERED_CELLS = 100_000
_SEVERAL = (list, tuple, set, dict, np.ndarray)


def _as_column(value: object) -> pa.Array:
    """What Arrow has no type for, such as a very long whole number, is taken as text."""
    try:
        return pa.array([value], from_pandas=True)
    except pa.ArrowException, TypeError, OverflowError:
        return pa.array([str(value)])


class RowScorer:
    """Plain numbers are binned together. Any other cell is read as in a table, and its codes are remembered."""

    def __init__(self, model: Model) -> None:
        self._model, encoding = model, model.encoding
        self._columns, self._places = set(encoding.columns), defaultdict[tuple[str, ...], list[int]](list)
        for place, source in enumerate(encoding.sources):
            self._places[source].append(place)
        names = {source: [encoding.names[place] for place in places] for source, places in self._places.items()}
        self._encodings = {source: encoding.subset(names[source]) for source in names}
        derived = {name for group in encoding.derived for name in group.names}
        is_plain = ~encoding.is_nominal & [
            name not in derived and reads_any_number(encoding.types[name]) for name in encoding.names
        ]
        self._plain_places = np.flatnonzero(is_plain)
        self._plain = encoding.subset([encoding.names[place] for place in self._plain_places])
        self._not_plain = list(dict.fromkeys(encoding.sources[place] for place in np.flatnonzero(~is_plain)))
        self._missing = missing_numbers(model.missing)
        self._shown, self._values = probability_columns(model.classes), model.classes.values().to_pylist()
        self._read: Callable[..., tuple[list[int], list[str]]]
        self._read = lru_cache(_REMEMBERED_CELLS, typed=True)(self._read_cells)

    def _read_cells(self, source: tuple[str, ...], *values: object) -> tuple[list[int], list[str]]:
        """The codes of the features that come from these columns, and any notes."""
        cells = pa.table(list(map(_as_column, values)), list(source))
        codes, notices = self._encodings[source].encode(blanked(self._model, cells))
        return codes[0].tolist(), in_words(notices)

    def _encode(self, row: Mapping[str, Any]) -> Codes:
        numbers, to_read = [row[name] for name in self._plain.names], self._not_plain.copy()
        for i, value in enumerate(numbers):
            if type(value) not in (float, int, np.float64):
                numbers[i] = np.nan
                to_read.append((self._plain.names[i],))
        plain = np.array([numbers], np.float64)
        for mark in self._missing:
            plain[plain == mark] = np.nan
        codes = np.empty((1, len(self._model.encoding.features)), np.uint8)
        codes[0, self._plain_places] = self._plain.encode_array(plain)[0]
        for source in to_read:
            values, read = [row[name] for name in source], self._read
            for value in values:
                if isinstance(value, _SEVERAL):
                    raise InputError(
                        f"{listing(source)} holds several values. A dict is one row; give more as a frame."
                    )
                if isinstance(value, datetime) and value.tzinfo:
                    read = self._read_cells  # Times in different zones can be equal, yet differ in their local hour.
            of_source, notes = read(source, *values)
            for place, code in zip(self._places[source], of_source, strict=True):
                codes[0, place] = code
            for note in notes:
                warn(note)
        return codes

    def __call__(self, row: Mapping[str, Any], keep: Sequence[str] = (), n_reasons: int = 0) -> dict[str, Any]:
        if keep or not row.keys() >= self._columns:
            row = dict(zip(respell(list(map(str, row)), self._columns), row.values(), strict=True))
            keep = find_columns(self._model, list(row), keep, n_reasons, "The row")
        probabilities = self._model.probabilities(codes := self._encode(row))
        predicted = self._model.decision.predict(probabilities)
        result = {name: row[name] for name in keep}
        result |= {name: float(probabilities[0, label]) for label, name in self._shown.items()}
        result["prediction"] = self._values[predicted[0]]
        told = reasons(self._model, codes, predicted, n_reasons) if n_reasons else {}
        return result | {name: column[0].as_py() for name, column in told.items()}
