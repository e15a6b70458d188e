"""Read the parts of a table as events, and give them their history features."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from rarebird.arrays import Floats, Ints, Words
from rarebird.data.table import Part, Table, by_part
from rarebird.engine import Engine
from rarebird.features.history.events import times_in
from rarebird.features.history.exchange import StoredEvents, answer_parts
from rarebird.features.history.plan import History
from rarebird.io import Location
from rarebird.io.parsing.column_types import ColumnType
from rarebird.kernels.history.ordering import TAG

PartReader = Callable[[], Iterable[pa.Table]]  # Called in a task.
Labeller = Callable[[pa.Table], Ints]  # Gives the rows' classes.


@dataclass(frozen=True)
class Windowed:
    """The history features of a run's rows, in a file for each part; and the events that later rows will need."""

    history: History
    types: dict[str, ColumnType]
    folder: Location
    state: StoredEvents = field(default_factory=StoredEvents)

    def files(self, table: Table) -> list[Location]:
        return [self.folder / table.role / f"{part.name}.arrow" for part in table.parts]

    def at(self, records: NDArray[Any], table: Table, engine: Engine) -> pa.Table:
        """Of the rows of records with a `part` and a `row`, in their order."""
        wanted, order = by_part(records, self.files(table))
        return pa.concat_tables(engine.map(_take, wanted)).take(order)


def _take(wanted: tuple[Location, Ints]) -> pa.Table:
    file, rows = wanted
    return file.read_arrow().take(rows)


def with_history(table: Table, windowed: Windowed | None) -> Table:
    """Its parts give the history features too, as if they were columns."""
    if not windowed:
        return table
    parts = [replace(part, added=file) for part, file in zip(table.parts, windowed.files(table), strict=True)]
    return table.model_copy(update={"parts": parts})


@dataclass(frozen=True)
class EventReader:
    """A row from `until` on is taken to have no time."""

    history: History
    types: Mapping[str, ColumnType]
    until: float = np.inf
    labeller: Labeller | None = None

    def _events(self, table: pa.Table) -> Words:
        events = self.history.layout.read(table, self.types)
        if self.labeller:
            events[:, TAG] = self.labeller(table) + 1
        return events

    def _store_part(self, folder: Location, numbered: tuple[int, PartReader]) -> StoredEvents:
        (number, read), layout = numbered, self.history.layout
        batches = list(map(self._events, read()))
        events = batches[0] if len(batches) == 1 else np.concatenate([layout.no_events(), *batches])
        times = times_in(events)
        times[times >= self.until] = np.nan
        return StoredEvents.write(events, folder / f"{number:06}.npy", self.history.tick)

    def store(self, readers: Sequence[PartReader], folder: Location, engine: Engine) -> StoredEvents:
        stored = engine.map(partial(self._store_part, folder), list(enumerate(readers))) if readers else []
        return sum(stored, StoredEvents())

    def _read(self, part: Part) -> Iterable[pa.Table]:
        layout, names = self.history.layout, [*part.positions, *part.constants]
        return (table for _, table in part.read(layout.columns_in(names), layout.verbatim))

    def store_table(self, parts: Sequence[Part], folder: Location, engine: Engine) -> StoredEvents:
        return self.store([partial(self._read, part) for part in parts], folder, engine)

    def features_at(
        self, records: NDArray[Any], parts: Sequence[Part], beside: Location, engine: Engine
    ) -> dict[str, Floats]:
        """Of the rows of records with a `part` and a `row`, in their order."""
        wanted, order = by_part(records, range(len(parts)))
        with beside.temporary() as folder:
            events = self.store_table(parts, folder, engine).parts
            for number, rows in wanted:
                events[number] = replace(events[number], answers=folder / f"{number}.arrow", rows=np.unique(rows))
            answer_parts(self.history, events, folder, engine)
            answers = [(folder / f"{number}.arrow", np.unique(rows, return_inverse=True)[1]) for number, rows in wanted]
            table = pa.concat_tables(map(_take, answers))
        return {name: table[name].to_numpy()[order] for name in table.column_names}
