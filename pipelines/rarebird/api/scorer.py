"""Score frames, and single rows, with a saved model."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
import pyarrow as pa

from rarebird.api.frames import as_table, beside, column_names, library_of
from rarebird.api.history import LiveHistory, named_columns
from rarebird.api.spark_history import with_history_columns
from rarebird.arrays import MISSING, Ints
from rarebird.engine import ThreadEngine
from rarebird.errors import InputError, warn
from rarebird.features.encoding import Encoding
from rarebird.io.names import respell
from rarebird.io.parsing.notices import Notices
from rarebird.model.export_inputs import onnx_inputs
from rarebird.model.folder import Model
from rarebird.model.one_row import RowScorer
from rarebird.model.reading import blanked
from rarebird.model.registry import find_model
from rarebird.model.rereading import map_frame
from rarebird.model.row_cells import RowCells
from rarebird.model.scoring import find_columns, no_results, result_columns, scoring_notes


def _ready(model: Model, table: pa.Table) -> pa.Table:
    """Named and blanked. A history feature that equals a spelling of a missing value is no such thing."""
    names = model.encoding.inputs
    own = blanked(model, table.rename_columns(names).select(model.encoding.columns))
    return pa.table([*own.columns, *table.columns[own.num_columns :]], names)


def _results(model: Model, n_reasons: int, table: pa.Table, n_cores: int | None = None) -> pa.Table:
    """table: the encoding's inputs, in order. Warns of what the command line would note."""
    table = _ready(model, table)

    def of_batch(encoding: Encoding, batch: pa.Table) -> tuple[pa.Table, Notices, Ints]:
        codes, notices = encoding.encode(batch)
        results = pa.table(result_columns(model, codes, model.probabilities(codes), n_reasons))
        return results, notices, np.count_nonzero(encoding.only_known(codes) == MISSING, axis=0)

    with ThreadEngine(n_cores) as engine:
        results, notices, n_missing = zip(*map_frame(of_batch, model.encoding, table, engine), strict=True)
    for note in scoring_notes(model, sum(notices, Notices()), np.vstack(n_missing).sum(axis=0), table.num_rows):
        warn(note)
    return pa.concat_tables(results)


def _score_batches(
    shared: Any, n_reasons: int, n_kept: int, batches: Iterator[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        results = _results(shared.value, n_reasons, pa.table(batch.columns[n_kept:], batch.schema.names[n_kept:]), 1)
        columns = [*batch.columns[:n_kept], *(column.combine_chunks() for column in results.columns)]
        yield pa.record_batch(columns, [*batch.schema.names[:n_kept], *results.column_names])


@dataclass(frozen=True, repr=False)
class Scorer:
    """A saved model, open for scoring."""

    model: Model
    history: LiveHistory | None = None  # If any feature reads earlier events.

    @classmethod
    def of(cls, model: Model) -> Self:
        return cls(model, LiveHistory(model) if model.encoding.history else None)

    @property
    def columns(self) -> list[str]:
        """Those that scoring needs."""
        return self.model.encoding.columns

    @property
    def classes(self) -> list[Any]:
        """Of two, the positive one is last."""
        return self.model.classes.values().to_pylist()

    @property
    def threshold(self) -> float | None:
        return self.model.threshold

    def __repr__(self) -> str:
        return f"<rarebird model of {self.model.classes.label!r}: {', '.join(self.model.learners)}>"

    def __getstate__(self) -> dict[str, Any]:
        return {"model": self.model, "history": self.history}

    @cached_property
    def _by_row(self) -> RowScorer:
        if self.history:
            return RowScorer(self.model, self.history.cells, self.history.memory)
        return RowScorer(self.model, RowCells(self.model), None)

    def score(self, data: Any, keep: str | Sequence[str] = (), reasons: int = 0, history: Any = None) -> Any:
        """The columns of `rarebird score`, in a frame of the kind given; or for a dict of one row, in a dict.

        A Spark frame is scored lazily, on its executors. history: a frame or files of events, for this call alone.
        """
        keep = [keep] if isinstance(keep, str) else list(map(str, keep))
        if isinstance(data, Mapping):
            by_row = self._by_row
            if self.history and history is not None:
                by_row = RowScorer(
                    self.model, self.history.cells, self.history.memory.adding(self.history.events(history))
                )
            return by_row(data, keep, reasons)
        features, keep = self._find_columns(data, keep, reasons)
        if library_of(data) == "pyspark":
            return self._score_lazily(data, keep, features, reasons, history)
        return beside(data, keep, _results(self.model, reasons, self._inputs(data, features, history)))

    def _inputs(self, frame: Any, features: list[str], history: Any) -> pa.Table:
        table = as_table(frame, features)
        if not self.history:
            return table
        added = self.history.features(self.history.events(frame, with_labels=False), history)
        columns = [*table.columns, *(added[name] for name in self.model.encoding.history_names)]
        return pa.table(columns, self.model.encoding.inputs)

    def onnx_inputs(self, data: Any, history: Any = None) -> dict[str, np.ndarray]:
        """What the exported graph takes for a frame in memory, however its cells are spelled."""
        features, _ = self._find_columns(data, [], 0)
        table = _ready(self.model, self._inputs(data, features, history))
        with ThreadEngine() as engine:
            batches = map_frame(partial(onnx_inputs, self.model.vocabularies), self.model.encoding, table, engine)
        return {name: np.vstack([batch[name] for batch in batches]) for name in self.model.encoding.inputs}

    def probabilities(self, data: Any, history: Any = None) -> np.ndarray:
        """(n_rows, n_classes), in the order of `classes`, for a frame in memory."""
        if library_of(data) == "pyspark":
            raise InputError("A Spark frame does not fit an array. Use score().")
        scored = self.score(as_table(data), history=history)
        columns = [scored[name].to_numpy() for name in scored.column_names[:-1]]
        return np.column_stack([1 - columns[0], columns[0]] if len(columns) == 1 else columns)

    def _find_columns(self, frame: Any, keep: Sequence[str], n_reasons: int) -> tuple[list[str], list[str]]:
        """The model's and those to keep, as the frame spells them."""
        names = column_names(frame)
        given = dict(zip(respell(names, self.columns), names, strict=True))
        keep = find_columns(self.model, list(given), keep, n_reasons, "The frame")
        return [given[name] for name in self.columns], [given[name] for name in keep]

    def _score_lazily(self, frame: Any, keep: list[str], features: list[str], n_reasons: int, history: Any) -> Any:
        from pyspark.sql.pandas.types import from_arrow_schema

        from rarebird.engine.shipping import ship_package
        from rarebird.engine.spark_tables import by_position

        ship_package(context := frame.sparkSession.sparkContext)
        plain, results = by_position(frame, [*keep, *features]), pa.table(no_results(self.model, n_reasons))
        if live := self.history:
            row_id = named_columns(frame, [live.row_id] if live.row_id else [])
            plain = by_position(frame, [*keep, *features, *row_id.values()])
            names = dict(zip([*self.columns, *row_id], plain.columns[len(keep) :], strict=True))
            plain = with_history_columns(self.model, live, plain, names, history).drop(*map(names.get, row_id))
        schema = type(plain.schema)([*plain.schema.fields[: len(keep)], *from_arrow_schema(results.schema)])
        task = partial(_score_batches, context.broadcast(self.model), n_reasons, len(keep))
        return plain.mapInArrow(task, schema).toDF(*keep, *results.column_names)


def load(path: str | os.PathLike[str]) -> Scorer:
    """Open a run folder, a model folder, or a model registry."""
    return Scorer.of(Model.load(find_model(os.fspath(path))))
