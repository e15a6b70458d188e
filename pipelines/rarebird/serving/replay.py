"""Bring a model's history up to date from the journal."""

from collections.abc import Sequence
from itertools import groupby

from rarebird.errors import InputError
from rarebird.serving.champion import Champion
from rarebird.serving.journal import Entry, Kind
from rarebird.serving.log import logger, muted


class Replay:
    """The rows were posted for some earlier model, so this one may be unable to read some. They are left out."""

    def __init__(self, champion: Champion) -> None:
        self._champion, self._n_left_out, self._reason = champion, 0, ""
        self.last_number = 0
        self.changed_times: dict[int, float | None] = {}  # By entry. This model may tell time by another column.

    def add(self, entries: Sequence[Entry]) -> None:
        # Scored rows go first, to make large batches. They hold no label, so only the labels' order matters.
        ordered = sorted(entries, key=lambda entry: entry.kind is not Kind.SCORED)
        with muted():
            for kind, of_kind in groupby(ordered, lambda entry: entry.kind):
                self._add(kind, list(of_kind))
        self.last_number = entries[-1].number if entries else self.last_number

    def _add(self, kind: Kind, entries: Sequence[Entry]) -> None:
        try:
            rows = [self._champion.read(kind, entry.row, 0, is_replay=True) for entry in entries]
            if kind is Kind.LABEL:
                self._champion.label_by_id(rows)
                return
            times = self._champion.add(rows)
        except InputError as error:
            if len(entries) > 1:
                self._add(kind, entries[: len(entries) // 2])
                self._add(kind, entries[len(entries) // 2 :])
                return
            self._n_left_out, self._reason, times = self._n_left_out + 1, str(error), [None]
        pairs = zip(entries, times, strict=True)
        self.changed_times |= {entry.number: time for entry, time in pairs if time != entry.time}

    def report(self) -> None:
        if self._n_left_out:
            logger.warning(f"This model cannot read {self._n_left_out:,} row(s) of the journal. One: {self._reason}")
