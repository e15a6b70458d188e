"""A loaded model's events, to which a program can add."""

import os
import tempfile
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from rarebird.api.frames import as_table, column_names
from rarebird.arrays import Floats, Words
from rarebird.config.data import ReadingOptions
from rarebird.data.classes import UNLABELLED
from rarebird.engine import ThreadEngine
from rarebird.errors import InputError, listing, warn
from rarebird.features.history.coverage import Coverage
from rarebird.features.history.events import ranked, times_in
from rarebird.features.history.in_memory import table_in_memory
from rarebird.features.history.memory import Memory
from rarebird.io import Location
from rarebird.io.names import respell
from rarebird.io.parsing.cells import Cells
from rarebird.model.earlier_files import read_history, refuse_absent
from rarebird.model.folder import Model
from rarebird.model.reading import blanked
from rarebird.model.rereading import map_frame
from rarebird.model.row_cells import RowCells, as_column


def named_columns(rows: Any, wanted: Collection[str]) -> dict[str, Any]:
    """Those of the wanted columns that a dict or a frame has, with how it spells them."""
    names = list(rows if isinstance(rows, Mapping) else column_names(rows))
    spelled = zip(respell(list(map(str, names)), wanted), names, strict=True)
    return {name: given for name, given in spelled if name in wanted}


def _as_table(rows: Any, named: Mapping[str, Any]) -> pa.Table:
    if isinstance(rows, Mapping):
        return pa.table({name: as_column(rows[given]) for name, given in named.items()})
    return as_table(rows, list(named.values())).rename_columns(list(named))


def events_in_table(model: Model, table: pa.Table, n_cores: int | None = None) -> Words:
    """Of a table whose columns have the model's spellings."""
    history = model.encoding.history
    assert history
    plain = blanked(model, table.select(history.layout.columns))
    for name in set(table.column_names) - set(plain.column_names):
        plain = plain.append_column(name, table[name])
    with ThreadEngine(n_cores) as engine:
        batches = map_frame(
            lambda encoding, batch: history.layout.read(batch, encoding.types), model.encoding, plain, engine
        )
    return np.concatenate(batches)


class LiveHistory:
    """It starts with the last events of training. Threads may score at once, but not while one adds."""

    def __init__(self, model: Model) -> None:
        assert model.encoding.history
        self._model, self._history, self.cells = model, model.encoding.history, RowCells(model)
        self.memory = Memory(self._history, model.state.read(self._history.layout), model.state.coverage)

    def __getstate__(self) -> tuple[Model, Memory]:
        return self._model, self.memory

    def __setstate__(self, state: tuple[Model, Memory]) -> None:
        self._model, self.memory = state
        self._history, self.cells = self.memory.history, RowCells(self._model)

    @property
    def row_id(self) -> str | None:
        """The column by which `label` finds events."""
        return self._history.layout.row_id

    @property
    def reach(self) -> float:
        """How far back any feature looks: in seconds, or in a numeric time's own unit."""
        return self._history.reach

    def events(self, rows: Any, with_labels: bool = True) -> Words:
        """Of a dict, a frame in memory, or files."""
        layout = self._history.layout
        if isinstance(rows, str | os.PathLike):
            with tempfile.TemporaryDirectory() as scratch, ThreadEngine() as engine:
                stored = read_history(self._model, [os.fspath(rows)], ReadingOptions(), Location.of(scratch), engine)
                return stored.read(layout)
        unread = () if with_labels else layout.verbatim
        named = named_columns(
            rows, [name for name in (*layout.columns, *layout.optional_columns) if name not in unread]
        )
        refuse_absent(self._model, list(named), "The row" if isinstance(rows, Mapping) else "The history")
        if isinstance(rows, Mapping):
            return self.cells.whole_event({name: rows[given] for name, given in named.items()}, layout)
        return events_in_table(self._model, _as_table(rows, named))

    def times(self, rows: Any) -> Floats:
        """In the unit of `reach`; of dates, since 1970 in UTC. NaN for a row with none."""
        return times_in(self.events(rows, with_labels=False))

    def add(self, rows: Any) -> None:
        """Events, with their labels where known. One that is there already counts once, and takes any new label."""
        self.memory.add(self.events(rows))

    def label(self, rows: Any) -> int:
        """Give labels to events that are there, by their row id. Returns how many were found."""
        classes = self._model.classes
        if not self.row_id:
            raise InputError("The training table had no row id. Give each label with its whole event.")
        named = named_columns(rows, wanted := [self.row_id, classes.label])
        if absent := [name for name in wanted if name not in named]:
            raise InputError(f"The labels lack {listing(absent)}. Add that.")
        table = _as_table(rows, named)
        row_ids, codes = Cells.of(table[self.row_id]).hashes(), classes.codes(table[classes.label])
        return self.memory.label(row_ids[codes != UNLABELLED], codes[codes != UNLABELLED])

    def forget(self, before: float) -> None:
        self.memory.forget(before)

    def features(self, asked: Words, more: Any = None) -> pa.Table:
        """more: rows that count for this once. Warns of any hole."""
        history, known, coverage = self._history, [], self.memory.coverage
        if more is not None:
            known = [ranked(self.events(more), self.memory.next_rank())]
            coverage += Coverage.of(known[0], history.tick)
        for note in history.holes(coverage, Coverage.of(asked, history.tick)):
            warn(note)
        return table_in_memory(history, lambda grouping, engine: self.memory.features(grouping, asked, known, engine))
