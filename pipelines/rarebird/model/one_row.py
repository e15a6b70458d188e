"""Score one row quickly. Arrow's fixed cost for each column would take many times as long as the model does."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa

from rarebird.arrays import MISSING, Codes
from rarebird.errors import InputError
from rarebird.methods.encoding import Bins, Encoding
from rarebird.methods.views import column_of
from rarebird.model.folder import Model
from rarebird.model.reasons import reasons
from rarebird.model.scoring import find_columns, probability_columns
from rarebird.storage.cells import Cells, blank_missing
from rarebird.storage.names import respell

_REMEMBERED_CELLS = 100_000


class RowScorer:
    """A plain number is binned directly. Any other cell is read as in a table, and its codes are remembered."""

    def __init__(self, model: Model) -> None:
        self._model, encoding = model, model.encoding
        self._places = {name: list[int]() for name in encoding.columns}
        for place, name in enumerate(encoding.names):
            self._places[column_of(name, encoding.views)].append(place)
        plain = [each for each in encoding.features if isinstance(each, Bins) and each.name not in encoding.views]
        self._edges = {each.name: each.edges.tolist() for each in plain}
        self._missing = set(Cells.of(pa.array(model.missing, pa.string())).numbers.tolist())
        self._shown, self._values = probability_columns(model.classes), model.classes.values().to_pylist()
        self._read = lru_cache(_REMEMBERED_CELLS, typed=True)(self._read_cell)

    def _read_cell(self, column: str, value: object) -> list[int]:
        whole = self._model.encoding
        features = [whole.features[place] for place in self._places[column]]
        own = Encoding(features, {each.name: whole.views[each.name] for each in features if each.name in whole.views})
        cell = blank_missing(pa.array([value], from_pandas=True), self._model.missing)
        return own.encode(pa.table({column: cell}))[0][0].tolist()

    def _encode(self, row: Mapping[str, Any]) -> Codes:
        codes = bytearray(len(self._model.encoding.features))
        for column, places in self._places.items():
            value = row[column]
            if isinstance(value, float | int) and not isinstance(value, bool) and column in self._edges:
                is_missing = value != value or value in self._missing
                codes[places[0]] = MISSING if is_missing else 1 + bisect_left(self._edges[column], float(value))
            elif isinstance(value, list | dict | np.ndarray):
                raise InputError(f'"{column}" holds several values. A dict is one row; give more as a frame.')
            else:
                for place, code in zip(places, self._read(column, value), strict=True):
                    codes[place] = code
        return np.frombuffer(codes, np.uint8).reshape(1, -1)

    def __call__(self, row: Mapping[str, Any], keep: Sequence[str] = (), n_reasons: int = 0) -> dict[str, Any]:
        if keep or not row.keys() >= self._places.keys():
            row = dict(zip(respell(list(map(str, row)), self._places), row.values(), strict=True))
            keep = find_columns(self._model, list(row), keep, n_reasons, "The row")
        probabilities = self._model.probabilities(codes := self._encode(row))
        predicted = self._model.decision.predict(probabilities)
        result = {name: row[name] for name in keep}
        result |= {name: float(probabilities[0, label]) for label, name in self._shown.items()}
        result["prediction"] = self._values[predicted[0]]
        told = reasons(self._model, codes, predicted, n_reasons) if n_reasons else {}
        return result | {name: column[0].as_py() for name, column in told.items()}
