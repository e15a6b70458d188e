"""Put events in order, and tell which of them are the same event.

An event is a row of 64-bit words: the four below, and then hashes and floats.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rarebird.arrays import Codes, Floats32, Ints, Ints32, Words
from rarebird.kernels.jit import inline_kernel, kernel
from rarebird.kernels.keys import number_keys

TIME, CONTENT, ROW_ID, TAG = range(4)  # A float, two hashes, and the bits below. An event with no row id has 0.
N_FIXED_WORDS = 4
# The last byte of a tag is 1 + the class, or 0. Above it stands an asked row's address, or any other's source's rank.
LABEL_BITS = 8
LABEL = np.uint64((1 << LABEL_BITS) - 1)
ASKED = np.uint64(1 << 63)  # Its features are wanted.
ONLY_ASKED = np.uint64(1 << 62)  # It counts for no other row.
ASKED_RANK = 1
_FEW, _TILE = 16, 512
_LARGEST = np.finfo(np.float32).max


@inline_kernel
def _precedence(tag: np.uint64) -> np.uint64:
    return ASKED if tag & ASKED else tag >> np.uint64(LABEL_BITS)


@inline_kernel
def _sort(order: Ints, values: NDArray[Any]) -> None:
    """By values[order], and stable. Most come in order already."""
    for i in range(1, order.size):
        if values[order[i]] < values[order[i - 1]]:
            if order.size > _FEW:
                order[:] = order[np.argsort(values[order], kind="mergesort")]
                return
            while i and values[order[i]] < values[order[i - 1]]:
                order[i], order[i - 1] = order[i - 1], order[i]
                i -= 1


@kernel
def bring_up_to_date(events: Words, keys: Words, tolerance: float) -> None:
    """Of events with one key and row id at about one time, make each a copy of that from the source of highest rank.

    So a row that was corrected, or whose time another table rounds, still counts once. An asked row ranks highest.
    """
    named = np.flatnonzero(events[:, ROW_ID])
    ids = np.empty(named.size, np.uint64)
    for i, event in enumerate(named):
        ids[i] = keys[event] + events[event, ROW_ID]
    distinct, places = number_keys(ids)
    if distinct.size == named.size:
        return
    latest, times = np.full(distinct.size, -1), events.view(np.float64)[:, TIME]
    for i, event in enumerate(named):
        if latest[places[i]] < 0 or _precedence(events[event, TAG]) > _precedence(events[latest[places[i]], TAG]):
            latest[places[i]] = event
    for i, event in enumerate(named):
        best, tag = latest[places[i]], events[event, TAG]
        if _precedence(tag) < _precedence(events[best, TAG]) and abs(times[event] - times[best]) <= tolerance:
            for word in range(events.shape[1]):
                events[event, word] = events[best, word]
            events[event, TAG] = tag


@kernel
def order_events(events: Words, keys: Words) -> tuple[Ints, Ints]:
    """Group the events by key, and order each group by time, content and row id. Also gives the groups' bounds."""
    distinct, groups = number_keys(keys)
    bounds = np.zeros(distinct.size + 1, np.int64)
    for group in groups:
        bounds[group + 1] += 1
    bounds = np.cumsum(bounds)
    order, cursors = np.empty(keys.size, np.int64), bounds.copy()
    for i in range(keys.size):
        order[cursors[groups[i]]] = i
        cursors[groups[i]] += 1
    times = events[:, TIME].copy().view(np.float64)
    for group in range(distinct.size):
        start, stop = bounds[group], bounds[group + 1]
        _sort(order[start:stop], times)
        for i in range(start + 1, stop + 1):
            if i == stop or times[order[i]] != times[order[start]]:
                if i - start > 1:
                    for word in (ROW_ID, CONTENT):
                        _sort(order[start:i], events[:, word])
                start = i
    return order, bounds


@inline_kernel
def _authority(tag: np.uint64) -> np.uint64:
    """Of two labels for one event, that of the higher rank holds, and then that of the later class."""
    if not tag & LABEL:
        return np.uint64(0)
    return np.uint64(ASKED_RANK << LABEL_BITS) | (tag & LABEL) if tag & ASKED else tag


@kernel
def distinct_events(events: Words, bounds: Ints) -> tuple[Ints32, Codes, Ints32, Ints32, Ints32]:
    """For events in order. Those of one time and content are one event, unless their row ids differ.

    Returns where the distinct events lie, and their labels; where the asked rows lie; and for each of those, where its
    group starts and stops among the distinct events.
    """
    n_events = len(events)
    kept, asked = np.empty(n_events, np.int32), np.empty(n_events, np.int32)
    starts, stops, labels = np.empty(n_events, np.int32), np.empty(n_events, np.int32), np.empty(n_events, np.uint8)
    n_kept, n_asked, best, best_without_id = 0, 0, np.uint64(0), np.uint64(0)
    for group in range(bounds.size - 1):
        first_kept, first_asked = n_kept, n_asked
        for i in range(bounds[group], bounds[group + 1]):
            tag, row_id = events[i, TAG], events[i, ROW_ID]
            if tag & ASKED:
                asked[n_asked] = i
                n_asked += 1
            if tag & ONLY_ASKED:
                continue
            last = kept[n_kept - 1] if n_kept > first_kept else i
            if last == i or events[last, TIME] != events[i, TIME] or events[last, CONTENT] != events[i, CONTENT]:
                n_kept, best, best_without_id = n_kept + 1, np.uint64(0), np.uint64(0)
            elif events[last, ROW_ID] and events[last, ROW_ID] != row_id:
                n_kept, best = n_kept + 1, best_without_id
            best = max(best, _authority(tag))
            if not row_id:
                best_without_id = best
            kept[n_kept - 1], labels[n_kept - 1] = i, best & LABEL
        starts[first_asked:n_asked], stops[first_asked:n_asked] = first_kept, n_kept
    return kept[:n_kept], labels[:n_kept], asked[:n_asked], starts[:n_asked], stops[:n_asked]


@kernel
def scatter_columns(by_feature: NDArray[np.floating], places: Ints, out: NDArray[np.floating]) -> None:
    """out[places[i]] = by_feature[:, i]"""
    for i in range(places.size):
        for feature in range(len(by_feature)):
            out[places[i], feature] = by_feature[feature, i]


@kernel
def add_rows(rows: NDArray[np.floating], places: Ints, out: NDArray[np.floating]) -> None:
    """out[places[i]] += rows[i]"""
    for i in range(places.size):
        for feature in range(out.shape[1]):
            out[places[i], feature] += rows[i, feature]


@kernel
def finite_columns(rows: Floats32) -> Floats32:
    """The transpose, with no infinities. A ratio to a mean of 0 is large, and no fault of the table's."""
    columns = np.empty(rows.shape[::-1], np.float32)
    for start in range(0, len(rows), _TILE):
        for feature in range(rows.shape[1]):
            for i in range(start, min(start + _TILE, len(rows))):
                value = rows[i, feature]
                columns[feature, i] = np.copysign(_LARGEST, value) if np.isinf(value) else value
    return columns


@kernel
def places_of(sorted_keys: Words, order: Ints, unsorted: Words, word: int, keys: Words) -> tuple[Ints, Ints]:
    """Where the ascending keys occur: among events that `order` sorts by a word, and among other events."""
    starts, stops = np.searchsorted(sorted_keys, keys), np.searchsorted(sorted_keys, keys, "right")
    found, n_found = np.empty((stops - starts).sum(), np.int64), 0
    for i in range(keys.size):
        found[n_found : n_found + stops[i] - starts[i]] = order[starts[i] : stops[i]]
        n_found += stops[i] - starts[i]
    others, n_others = np.empty(len(unsorted), np.int64), 0
    for i in range(len(unsorted) if keys.size else 0):
        key = unsorted[i, word]
        if keys[0] <= key <= keys[-1] and keys[np.searchsorted(keys, key)] == key:
            others[n_others] = i
            n_others += 1
    return found, others[:n_others]
