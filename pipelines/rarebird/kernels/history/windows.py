"""Slide a window over each entity's events. A row's window is a range of them, from `firsts` to before `ends`."""

import numpy as np

from rarebird.arrays import Bools, Floats, Ints, Ints32, Words
from rarebird.kernels.jit import inline_kernel, kernel
from rarebird.kernels.keys import number_keys

# Numbers are added as whole steps, so a window's sum is the same wherever the adding began.
STEPS = 2.0**32  # In one unit of a number's scale.
_STRIDE = 4
_MOST_UNITS = 1024.0
_LEAST_VARIANCE = 4 / STEPS  # Less would be the rounding's.


@kernel
def find_edges(times: Floats, asked: Floats, starts: Ints32, stops: Ints32, backs: Floats, lags: Floats) -> Ints32:
    """(n_edges, n_asked): the first event of each asked row's group that is at most `back` before it.

    With a lag, one that is exactly so far back lies before the edge: a label counts from the moment that it is known.
    """
    edges, padded = np.empty((backs.size, asked.size), np.int32), np.append(times, np.full(_STRIDE, np.inf))
    for number in range(backs.size):
        back, is_after, edge = backs[number] + lags[number], lags[number] > 0, 0
        for i in range(asked.size):
            edge, limit, n_passed = max(edge, starts[i]), asked[i] - back, _STRIDE
            while n_passed == _STRIDE:  # Several at a time, since the processor cannot guess how many will pass.
                n_passed = 0
                for ahead in range(_STRIDE):
                    time = padded[np.uint64(edge + ahead)]
                    n_passed += (time <= limit if is_after else time < limit) & (edge + ahead < stops[i])
                edge += n_passed
            edges[number, i] = edge
    return edges


@inline_kernel
def in_steps(units: float) -> int:
    return np.int64(np.rint(max(-_MOST_UNITS, min(_MOST_UNITS, units)) * STEPS))  # type: ignore[return-value]


@kernel
def running_totals(numbers: Floats, centre: float, scale: float) -> Ints:
    """(n + 1, 3): how many of the numbers before each are known, their sum and that of their squares.

    A total may wrap round, which leaves the difference of two right.
    """
    totals = np.empty((numbers.size + 1, 3), np.int64)
    n_known = total = squares = 0
    totals[0] = 0
    for i in range(numbers.size):
        units = (numbers[i] - centre) / scale
        if not np.isnan(units):
            n_known, total, squares = n_known + 1, total + in_steps(units), squares + in_steps(units * units)
        totals[i + 1, 0], totals[i + 1, 1], totals[i + 1, 2] = n_known, total, squares
    return totals


@inline_kernel
def window_moments(totals: Ints, first: int, end: int, centre: float, scale: float) -> tuple[float, float, float]:
    """A window's sum, its mean (NaN of no numbers), and its standard deviation (NaN of under two)."""
    start, stop = np.uint64(first), np.uint64(end)
    n_known, units = totals[stop, 0] - totals[start, 0], (totals[stop, 1] - totals[start, 1]) / STEPS
    mean = units / n_known
    variance = (totals[stop, 2] - totals[start, 2]) / STEPS / n_known - mean * mean
    spread = scale * np.sqrt(max(variance, _LEAST_VARIANCE)) if n_known > 1 else np.nan
    return n_known * centre + scale * units, centre + scale * mean, spread


@kernel
def number_values(values: Words, asked: Words) -> tuple[Ints32, int]:
    """The events' values and then the asked rows', numbered from 0, which is a missing one; and how many there are."""
    distinct, places = number_keys(np.concatenate((np.zeros(1, np.uint64), values, asked)))
    return places[1:], distinct.size


@kernel
def window_values(places: Ints32, n_places: int, firsts: Ints32, ends: Ints32) -> tuple[Ints32, Floats, Ints32]:
    """How many distinct values each window holds, how often the asked row's own, and where last if at all.

    places: see `number_values`.
    """
    counts, latest = np.zeros(n_places, np.int32), np.zeros(n_places, np.int32)
    distinct, repeats, last_met = np.empty_like(firsts), np.empty(firsts.size), np.empty_like(firsts)
    first = end = n_distinct = 0
    for i, own in enumerate(places[places.size - firsts.size :]):
        for event in range(first, min(firsts[i], end)):
            counts[places[event]] -= 1
            n_distinct -= counts[places[event]] == 0
        for event in range(max(end, firsts[i]), ends[i]):
            n_distinct += counts[places[event]] == 0
            counts[places[event]] += 1
            latest[places[event]] = event
        first, end = firsts[i], ends[i]
        distinct[i], repeats[i], last_met[i] = n_distinct - (counts[0] > 0), counts[own] if own else np.nan, latest[own]
    return distinct, repeats, last_met


@kernel
def running_counts(flags: Bools) -> Ints32:
    """(n + 1,): how many of the flags before each are set."""
    counts = np.zeros(flags.size + 1, np.int32)
    for i in range(flags.size):
        counts[i + 1] = counts[i] + flags[i]
    return counts


@kernel
def last_flagged(flags: Bools, firsts: Ints32, ends: Ints32) -> Ints32:
    """Each window's last event with its flag set, or -1."""
    found, latest, end = np.empty(firsts.size, np.int32), -1, 0
    for i in range(firsts.size):
        for event in range(max(end, firsts[i]), ends[i]):
            latest = event if flags[event] else latest
        end = ends[i]
        found[i] = latest if latest >= firsts[i] else -1
    return found


@kernel
def first_flagged(flags: Bools, firsts: Ints32, ends: Ints32) -> Ints32:
    """Each window's first event with its flag set, or -1."""
    found, event = np.empty(firsts.size, np.int32), 0
    for i in range(firsts.size):
        event = max(event, firsts[i])
        while event < ends[i] and not flags[event]:
            event += 1
        found[i] = event if event < ends[i] else -1
    return found


@kernel
def window_maxima(numbers: Floats, sign: float, firsts: Ints32, ends: Ints32) -> Floats:
    """Minima, if the sign is -1. NaN of no numbers. A queue holds those that no later one in the window exceeds."""
    found, queue = np.empty(firsts.size), np.empty(numbers.size, np.int32)
    head = tail = end = 0
    for i in range(firsts.size):
        while head < tail and queue[head] < firsts[i]:
            head += 1
        for event in range(max(end, firsts[i]), ends[i]):
            if not np.isnan(numbers[event]):
                while head < tail and sign * numbers[queue[tail - 1]] <= sign * numbers[event]:
                    tail -= 1
                queue[tail] = event
                tail += 1
        end = ends[i]
        found[i] = numbers[queue[head]] if head < tail else np.nan
    return found
