"""The model in service, with its history in memory."""

import contextlib
import math
from collections.abc import Sequence
from functools import lru_cache

from rarebird.api.scorer import Scorer
from rarebird.data.classes import UNLABELLED
from rarebird.errors import InputError, listing
from rarebird.features.history.events import times_in
from rarebird.io import Location
from rarebird.io.names import folded
from rarebird.model.folder import Model
from rarebird.model.registry import version_of
from rarebird.serving.journal import Kind
from rarebird.serving.log import muted
from rarebird.serving.rows import BadRequest, Batch, Row, as_batches, one_by_one, select

# Fewer rows are scored sooner one by one than as a table.
_FEWEST_FOR_A_TABLE, _FEWEST_WITH_HISTORY = 48, 12


class Champion:
    """For one thread at a time. A call that refuses a row leaves the history as it was."""

    def __init__(self, folder: Location) -> None:
        self.version, model = version_of(folder), Model.load(folder)
        self.scorer = Scorer.of(model)
        self.history, self.columns, self.label = self.scorer.history, self.scorer.columns, model.classes.label
        layout = model.encoding.history.layout if model.encoding.history else None
        self.event_columns = layout.columns if layout else []
        self.row_id = layout.row_id if layout else None
        self.has_dates = bool(layout and layout.is_date)
        self._ids = [self.row_id] if self.row_id else []
        self._class_of = lru_cache(1000, typed=True)(model.classes.code_of)
        self._warm_up()

    def _warm_up(self) -> None:
        """Load the kernels, so that no request waits for them."""
        blank = dict.fromkeys(self.columns)
        for rows in ([blank], [blank, blank]):
            with muted(), contextlib.suppress(InputError):
                self._score(as_batches(rows), 0)

    def kind_of_labels(self, rows: Sequence[Row]) -> Kind:
        """Unless every row is a whole event, only the ids and labels are read."""
        needed = set(map(folded, self.event_columns))
        are_whole = all(needed.issubset(map(folded, names)) for names in set(map(tuple, rows)))
        return Kind.LABEL if self.row_id and not are_whole else Kind.LABELLED

    def without_label(self, row: Row) -> Row:
        return {name: cell for name, cell in row.items() if name != self.label}

    def read(self, kind: Kind, row: Row, place: int, is_replay: bool = False) -> Row:
        """The fields that count. A row to score has no label among them, and a replayed one may lack columns."""
        labels = [] if kind is Kind.SCORED else [self.label]
        if kind is Kind.LABEL:
            cells = select(row, place, [*self._ids, *labels])
        elif is_replay:
            cells = select(row, place, labels, [*self.event_columns, *self._ids])
        else:
            cells = select(row, place, [*self.event_columns, *labels] if labels else self.columns, self._ids)
        if labels and (cells[self.label] is None or self._class_of(cells[self.label]) in (None, UNLABELLED)):
            raise BadRequest(f'"{self.label}" must be one of: {listing(self.scorer.classes)}.', self.label, place)
        return cells

    def _batches(self, rows: Sequence[Row]) -> list[Batch]:
        is_short = len(rows) < (_FEWEST_WITH_HISTORY if self.history else _FEWEST_FOR_A_TABLE)
        return one_by_one(rows) if is_short else as_batches(rows)

    def _score(self, batches: Sequence[Batch], n_reasons: int) -> list[Row]:
        results: dict[int, Row] = {}
        for batch in batches:
            with batch.naming_the_field():
                scored = self.scorer.score(batch.data, reasons=n_reasons)
            results.update(zip(batch.places, [scored] if isinstance(scored, dict) else scored.to_pylist(), strict=True))
        return [results[place] for place in range(len(results))]

    def _add(self, batches: Sequence[Batch]) -> list[float | None]:
        assert self.history
        events, times = [], dict[int, float]()
        for batch in batches:  # Every batch is read before any is added.
            with batch.naming_the_field():
                events.append(self.history.events(batch.data))
            times.update(zip(batch.places, times_in(events[-1]).tolist(), strict=True))
        for of_batch in events:
            self.history.memory.add(of_batch)
        return [None if math.isnan(time) else time for _, time in sorted(times.items())]

    def score(self, events: Sequence[Row], n_reasons: int) -> tuple[list[Row], list[float | None]]:
        """Also adds the events to any history, and returns their times."""
        batches = self._batches(events)
        if not self.history:
            return self._score(batches, n_reasons), []
        # Scoring comes first, since it reads every cell. A batch counts its own earlier rows, but not another's.
        if len(batches) == 1:
            return self._score(batches, n_reasons), self._add(batches)
        with muted():
            self._score(batches, 0)
        times = self._add(batches)
        return self._score(batches, n_reasons), times

    def add(self, events: Sequence[Row]) -> list[float | None]:
        """With no scoring. Returns their times."""
        return self._add(self._batches(events))

    def label_by_id(self, labels: Sequence[Row]) -> list[bool]:
        """Returns whether each one's event is in the history."""
        assert self.history
        if not self.row_id:  # An earlier champion had one.
            raise InputError("A label has only an id, and this model knows no row id.")
        if len(batches := as_batches(labels)) == 1:
            with batches[0].naming_the_field():
                n_found = self.history.label(batches[0].data)
            if n_found in (0, len({row[self.row_id] for row in labels})):
                return [n_found > 0] * len(labels)
        # The history only counts what it finds, so halve the list until each part is found whole or not at all.
        middle = len(labels) // 2
        return self.label_by_id(labels[:middle]) + self.label_by_id(labels[middle:])
