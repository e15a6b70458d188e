"""Events in memory, from which frames and single rows get their history features."""

import copy
from collections.abc import Sequence

import numpy as np

from rarebird.arrays import Floats32, Ints, Words
from rarebird.engine import Engine
from rarebird.features.history.coverage import Coverage
from rarebird.features.history.events import ranked, times_in
from rarebird.features.history.in_memory import features_in_memory
from rarebird.features.history.past import distinct
from rarebird.features.history.plan import Grouping, History
from rarebird.kernels.history.ordering import ASKED_RANK, LABEL, ROW_ID, TAG, places_of

_FEW_ASKED = 50  # With so many events for each asked row, it pays to look up only those of their entities.
_FEWEST_NEW, _NEW_SHARE = 4096, 0.02  # So many new events are searched one by one, before all are indexed again.


class Memory:
    """Of two labels for one event, that which was added later holds. It is not safe for threads to add at once."""

    def __init__(self, history: History, state: Words, coverage: Coverage) -> None:
        self.history, self.coverage = history, coverage
        self._rank = ASKED_RANK
        self._last_covered: tuple[float, bool] | None = None
        self._holes: tuple[float, list[str]] | None = None
        self._start_from(state)

    def _start_from(self, events: Words) -> None:
        self._old, self._indexes = events, dict[int, tuple[Words, Ints]]()
        self._new = np.empty((max(_FEWEST_NEW, int(len(events) * _NEW_SHARE)), events.shape[1]), np.uint64)
        self._n_new = 0

    @property
    def n_events(self) -> int:
        """A repeat counts until the events are next merged."""
        return len(self._old) + self._n_new

    def _merge(self, more: Sequence[Words] = (), since: float = -np.inf) -> None:
        events = np.concatenate([self._old, self._new[: self._n_new], *more])
        self._start_from(distinct(self.history.layout, events[times_in(events) >= since]))

    def next_rank(self) -> int:
        return self._rank + 1

    def add(self, events: Words) -> None:
        self._rank += 1
        self._cover(ranked(events, self._rank))
        if self._n_new + len(events) > len(self._new):
            self._merge([events])
        else:
            self._new[self._n_new : self._n_new + len(events)] = events
            self._n_new += len(events)

    def adding(self, events: Words) -> Memory:
        """A copy with more events. It shares the old ones and their indexes."""
        copied = copy.copy(self)
        copied._new = np.concatenate([self._new[: self._n_new], events])
        copied.add(events)
        return copied

    def _cover(self, events: Words) -> None:
        tick = (times_in(events)[0] // self.history.tick, bool(events[0, TAG] & LABEL)) if len(events) == 1 else None
        if tick is None or tick != self._last_covered:  # Single rows mostly come in order, many to a tick.
            self.coverage, self._last_covered = self.coverage + Coverage.of(events, self.history.tick), tick
            self._holes = None

    def holes_before(self, event: Words) -> list[str]:
        """Notes, for one row."""
        tick, holes = times_in(event)[0] // self.history.tick, self._holes
        if holes is None or holes[0] != tick:
            self._holes = holes = tick, self.history.holes(self.coverage, Coverage.of(event, self.history.tick))
        return holes[1]

    def label(self, row_ids: Words, codes: Ints) -> int:
        """Returns how many of the ids it knows."""
        events = distinct(self.history.layout, np.concatenate(self._with(ROW_ID, np.unique(row_ids[row_ids != 0]))))
        last_places = {row_id: place for place, row_id in enumerate(row_ids.tolist())}
        events[:, TAG] = (codes + 1)[[last_places[row_id] for row_id in events[:, ROW_ID].tolist()]]
        self.add(events)
        return np.unique(events[:, ROW_ID]).size

    def forget(self, before: float) -> None:
        self._merge(since=before)
        self.coverage = self.coverage.since(int(before // self.history.tick))
        self._last_covered = self._holes = None

    def _with(self, word: int, keys: Words) -> list[Words]:
        """The events that have one of the keys, which ascend, in that word."""
        if word not in self._indexes:
            order = np.argsort(self._old[:, word])
            self._indexes[word] = self._old[order, word], order
        old, new = places_of(*self._indexes[word], self._new[: self._n_new], word, keys)
        return [self._old.take(old, axis=0), self._new.take(new, axis=0)]

    def features(
        self, grouping: Grouping, asked: Words, more: Sequence[Words] = (), engine: Engine | None = None
    ) -> Floats32:
        """(n_features, n_asked). more: further events, which count only for this once."""
        known = [self._old, self._new[: self._n_new]]
        if grouping.word is not None and len(asked) <= 1 + self.n_events // _FEW_ASKED:
            keys = asked[:, grouping.word]
            known = self._with(grouping.word, keys.copy() if keys.size == 1 else np.unique(keys))
        return features_in_memory(grouping, [*known, *more], asked, engine)
