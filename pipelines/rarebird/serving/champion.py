"""The model in service, with its history in memory."""

import contextlib
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from rarebird.api.scorer import Scorer
from rarebird.data.classes import UNLABELLED
from rarebird.errors import InputError, listing
from rarebird.io import Location
from rarebird.io.names import folded
from rarebird.model.folder import Model
from rarebird.model.registry import version_of
from rarebird.serving.journal import Kind
from rarebird.serving.log import muted
from rarebird.serving.rows import BadRequest, Batch, Row, as_batches, one_by_one, select

_FEWEST_ROWS_FOR_A_TABLE = 24  # Fewer are scored sooner one by one.


class Champion:
    """For one thread at a time. A call that refuses a row leaves the history as it was."""

    def __init__(self, folder: Location) -> None:
        self.version, self.scorer = version_of(folder), Scorer(Model.load(folder))
        self.history: Any = getattr(self.scorer, "history", None)
        self.columns, self.label = self.scorer.columns, self.scorer.model.classes.label
        self.row_id: str | None = None if self.history is None else self.history.row_id
        self._ids = [self.row_id] if self.row_id else []
        self._class_of = lru_cache(1000, typed=True)(self.scorer.model.classes.code_of)
        self._warm_up()

    def _warm_up(self) -> None:
        """Load the kernels, so that no request waits for them."""
        blank = dict.fromkeys(self.columns)
        for rows in ([blank], [blank, blank]):
            with muted(), contextlib.suppress(InputError):
                self._score(as_batches(rows), 0)

    def kind_of_labels(self, rows: Sequence[Row]) -> Kind:
        """If any row lacks one of the model's columns, only the ids and labels are read."""
        columns = set(map(folded, self.columns))
        are_whole = all(columns.issubset(map(folded, names)) for names in set(map(tuple, rows)))
        return Kind.LABEL if self.row_id and not are_whole else Kind.LABELLED

    def without_label(self, row: Row) -> Row:
        return {name: cell for name, cell in row.items() if name != self.label}

    def read(self, kind: Kind, row: Row, place: int, may_lack_columns: bool = False) -> Row:
        """The fields that count. A row to score has no label among them."""
        labels = [] if kind is Kind.SCORED else [self.label]
        if kind is Kind.LABEL:
            cells = select(row, place, [*self._ids, *labels])
        elif may_lack_columns:
            cells = select(row, place, labels, [*self.columns, *self._ids])
        else:
            cells = select(row, place, [*self.columns, *labels], self._ids)
        if labels and (cells[self.label] is None or self._class_of(cells[self.label]) in (None, UNLABELLED)):
            raise BadRequest(f'"{self.label}" must be one of: {listing(self.scorer.classes)}.', self.label, place)
        return cells

    def _score(self, batches: Sequence[Batch], n_reasons: int) -> list[Row]:
        results: dict[int, Row] = {}
        for batch in batches:
            with batch.naming_the_field():
                scored = self.scorer.score(batch.data, reasons=n_reasons)
            results.update(zip(batch.places, [scored] if isinstance(scored, dict) else scored.to_pylist(), strict=True))
        return [results[place] for place in range(len(results))]

    def _add(self, batches: Sequence[Batch]) -> list[float]:
        """Returns each row's time."""
        times = np.empty(sum(len(batch.places) for batch in batches))
        for batch in batches:
            with batch.naming_the_field():
                times[batch.places] = self.history.times(batch.data)
        for batch in batches:
            with batch.naming_the_field():
                self.history.add(batch.data)
        return times.tolist()

    def score(self, events: Sequence[Row], n_reasons: int) -> tuple[list[Row], list[float]]:
        """Also adds the events to any history, and returns their times."""
        if self.history is None:
            is_short = len(events) < _FEWEST_ROWS_FOR_A_TABLE
            return self._score(one_by_one(events) if is_short else as_batches(events), n_reasons), []
        # Scoring comes first, since it reads every cell. A batch counts its own earlier rows, but not another's.
        if len(batches := as_batches(events)) == 1:
            return self._score(batches, n_reasons), self._add(batches)
        with muted():
            self._score(batches, 0)
        times = self._add(batches)
        return self._score(batches, n_reasons), times

    def record(self, kind: Kind, rows: Sequence[Row]) -> Sequence[float | None]:
        """Add rows of one kind to the history. Returns their times; a bare label has none."""
        if kind is not Kind.LABEL:
            return self._add(as_batches(rows))
        for batch in as_batches(rows):
            with batch.naming_the_field():
                self.history.label(batch.data)
        return [None] * len(rows)
