"""Some events in order, and for each asked row the range of them that a window holds."""

import numpy as np

from rarebird.arrays import Floats, Ints32, Words
from rarebird.features.history.events import EventLayout, times_in
from rarebird.kernels.history.ordering import TAG, bring_up_to_date, distinct_events, order_events
from rarebird.kernels.history.windows import find_edges


def distinct(layout: EventLayout, events: Words) -> Words:
    """Each event once, with its label and no rank, in an order that depends on the events alone."""
    bring_up_to_date(events, keys := np.zeros(len(events), np.uint64), layout.tolerance)
    order, bounds = order_events(events, keys)
    kept, labels, *_ = distinct_events(events := events.take(order, axis=0), bounds)
    events = events.take(kept, axis=0)
    events[:, TAG] = labels
    return events


class Past:
    """The distinct events of each key, by time. Every event must have a time, and the given ones may be changed."""

    def __init__(self, layout: EventLayout, events: Words, keys: Words) -> None:
        bring_up_to_date(events, keys, layout.tolerance)
        order, bounds = order_events(events, keys)
        self._layout, self._events = layout, events.take(order, axis=0)
        self._kept, self.labels, self._asked, self._starts, self._stops = distinct_events(self._events, bounds)
        self.asked_rows = order[self._asked]  # Among the events as they were given.
        self.times, self.asked_times = self._of_both(times_in(self._events))

    def _of_both[Column: np.ndarray](self, column: Column) -> tuple[Column, Column]:
        return column[self._kept], column[self._asked]  # type: ignore[return-value]

    def keys(self, column: str) -> tuple[Words, Words]:
        """Of the events, and of the asked rows."""
        return self._of_both(self._events[:, self._layout.word_of_key(column)])

    def numbers(self, column: str) -> tuple[Floats, Floats]:
        """Of the events, and of the asked rows."""
        return self._of_both(self._events.view(np.float64)[:, self._layout.word_of_number(column)])

    def edges(self, backs: Floats, lags: Floats) -> Ints32:
        """See `find_edges`. A window lies between the edge of its length and that of 0."""
        return find_edges(self.times, self.asked_times, self._starts, self._stops, backs, lags)
