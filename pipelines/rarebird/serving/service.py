"""What the routes do: score and label with the champion, and keep the journal in step with its history."""

import math
import statistics
import threading
import time
from collections.abc import Sequence
from itertools import compress
from pathlib import Path

from rarebird.io import Location
from rarebird.serving.champion import Champion
from rarebird.serving.journal import Journal, Kind
from rarebird.serving.log import logger
from rarebird.serving.replay import Replay
from rarebird.serving.rows import Row

_N_EVENTS_FOR_CLOCK = 1000
_ALLOWANCE = 0.25  # Of the history's reach, kept besides for events that arrive late.
_ENTRIES_AT_ONCE = 2000
_DAY = 86_400


class Service:
    """Any thread may call it. Requests take turns, since each may change what the next one sees."""

    champion: Champion

    def __init__(self, model: Location, state: Path) -> None:
        self._state, self._lock, self._n_unchecked = state, threading.Lock(), 0
        self._opened: Journal | None = None
        self.is_stale = False  # A newer model does not load.
        self.switch(model)

    @property
    def version(self) -> str:
        return self.champion.version

    @property
    def is_busy(self) -> bool:
        return self._lock.locked()

    @property
    def _journal(self) -> Journal:
        """Opened on first use, so that a model with no history leaves no files."""
        if self._opened is None:
            self._opened = Journal(self._state)
            logger.info(f"Posted events are kept in {self._state}")
        return self._opened

    def switch(self, model: Location) -> None:
        """The present champion goes on answering until the new one has nearly caught up with the journal."""
        champion = Champion(model)
        if champion.history is None:
            with self._lock:
                self.champion = champion
            return
        replay = Replay(champion)
        while True:
            with self._lock:
                entries = self._journal.read(replay.last_number, _ENTRIES_AT_ONCE)
                if len(entries) < _ENTRIES_AT_ONCE:
                    replay.add(entries)
                    self._journal.change_times(replay.changed_times)
                    self.champion = champion
                    self._forget_old_events()
                    break
            replay.add(entries)
        replay.report()

    def score(self, rows: Sequence[Row], n_reasons: int) -> tuple[list[Row], str]:
        """Also returns the version that scored."""
        with self._lock:
            champion = self.champion
            events = [champion.read(Kind.SCORED, row, place) for place, row in enumerate(rows)]
            results, times = champion.score(events, n_reasons)
            if champion.history is not None:
                self._save(Kind.SCORED, list(map(champion.without_label, rows)), events, times)
            return results, champion.version

    def label(self, rows: Sequence[Row]) -> tuple[int, str]:
        """Returns how many labels the history took, and the version that it belongs to."""
        with self._lock:
            champion = self.champion
            if not champion.history or not rows:
                return 0, champion.version
            kind = champion.kind_of_labels(rows)
            labels = [champion.read(kind, row, place) for place, row in enumerate(rows)]
            if kind is Kind.LABELLED:
                self._save(kind, rows, labels, champion.add(labels))
            else:
                labels = list(compress(labels, champion.label_by_id(labels)))
                self._save(kind, labels, labels, [None] * len(labels))
            return len(labels), champion.version

    def _save(self, kind: Kind, posted: Sequence[Row], read: Sequence[Row], times: Sequence[float | None]) -> None:
        row_id = self.champion.row_id
        ids = [None if row_id is None or row[row_id] is None else str(row[row_id]) for row in read]
        self._journal.write(kind, zip(posted, ids, times, strict=True))
        self._n_unchecked += len(posted)
        if self._n_unchecked >= _N_EVENTS_FOR_CLOCK:
            self._forget_old_events()

    def _forget_old_events(self) -> None:
        """The present is the median time of the latest arrivals, which a few wild times cannot move."""
        self._n_unchecked, history = 0, self.champion.history
        # A date after tomorrow is a mistake, however many rows have it.
        latest_possible = time.time() + _DAY if self.champion.has_dates else math.inf
        times = self._journal.latest_times(_N_EVENTS_FOR_CLOCK, latest_possible)
        if history and math.isfinite(history.reach) and len(times) == _N_EVENTS_FOR_CLOCK:
            now = statistics.median_low(times)
            before = now - (1 + _ALLOWANCE) * history.reach
            self._journal.forget(before, now)
            history.forget(before)

    def close(self) -> None:
        with self._lock:
            if self._opened:
                self._opened.close()
