"""Each statistic of a window, for all asked rows. One call serves all of an entity's windows over one subject.

edges: (n_edges, n_asked), see `find_edges`. plan: for each feature its row in `out`, its `Statistic`, and which edges
are its window's first event, its end, and the first event of its baseline. out: (n_features, n_asked).
"""

from enum import IntEnum

import numpy as np

from rarebird.arrays import Bools, Floats, Floats32, Ints, Ints32, Words
from rarebird.kernels.history.nearby import km_between
from rarebird.kernels.history.windows import (
    first_flagged,
    last_flagged,
    number_values,
    running_counts,
    running_totals,
    window_maxima,
    window_moments,
    window_values,
)
from rarebird.kernels.jit import inline_kernel, kernel


class Statistic(IntEnum):
    """`features.history.subjects` puts each in words."""

    COUNT, BURST, SINCE_LAST, SINCE_FIRST, RHYTHM = range(5)
    RATIO, DEVIATIONS, MEAN, SUM, SPREAD, TREND, UNSTEADINESS, HIGHEST, LOWEST, OVER_HIGHEST, CHANGE = range(10, 21)
    REPEATS, DISTINCT, NEW, SHARE, SINCE_MET = range(30, 35)
    RATE, HITS, STREAK, SINCE_HIT, SINCE_FIRST_HIT, SINCE_MISS = range(40, 46)
    DISTANCE, SPEED = range(50, 52)


@inline_kernel
def _at(values: Floats, event: int, is_there: bool) -> float:
    return values[np.uint64(event)] if is_there else np.nan


@kernel
def of_events(times: Floats, asked: Floats, edges: Ints32, plan: Ints, out: Floats32) -> None:
    for place, statistic, first, end, baseline in plan:
        firsts, ends, found = edges[first], edges[end], out[place]
        for i in range(found.size):
            n_events = ends[i] - firsts[i]
            if statistic == Statistic.COUNT:
                found[i] = n_events
            elif statistic == Statistic.BURST:
                found[i] = n_events / (ends[i] - edges[baseline, i])
            elif statistic == Statistic.RHYTHM:
                last = _at(times, ends[i] - 1, n_events > 1)
                found[i] = (asked[i] - last) / (last - _at(times, ends[i] - 2, n_events > 1))
            else:
                event = ends[i] - 1 if statistic == Statistic.SINCE_LAST else firsts[i]
                found[i] = asked[i] - _at(times, event, n_events > 0)


@kernel
def of_quantity(
    numbers: Floats, own: Floats, centre: float, scale: float, edges: Ints32, plan: Ints, out: Floats32
) -> None:
    totals = running_totals(numbers, centre, scale)
    for place, statistic, first, end, baseline in plan:
        firsts, ends, found = edges[first], edges[end], out[place]
        if statistic == Statistic.CHANGE:
            for i in range(found.size):
                found[i] = own[i] - _at(numbers, ends[i] - 1, ends[i] > firsts[i])
        elif Statistic.HIGHEST <= statistic <= Statistic.OVER_HIGHEST:
            extremes = window_maxima(numbers, -1.0 if statistic == Statistic.LOWEST else 1.0, firsts, ends)
            for i in range(found.size):
                found[i] = own[i] / extremes[i] if statistic == Statistic.OVER_HIGHEST else extremes[i]
        else:
            for i in range(found.size):
                total, mean, spread = window_moments(totals, firsts[i], ends[i], centre, scale)
                if statistic == Statistic.RATIO:
                    found[i] = own[i] / mean
                elif statistic == Statistic.DEVIATIONS:
                    found[i] = (own[i] - mean) / spread
                elif Statistic.TREND <= statistic <= Statistic.UNSTEADINESS:
                    _, usual, usual_spread = window_moments(totals, edges[baseline, i], ends[i], centre, scale)
                    found[i] = (mean - usual if statistic == Statistic.TREND else spread) / usual_spread
                else:
                    found[i] = mean if statistic == Statistic.MEAN else total if statistic == Statistic.SUM else spread


@kernel
def of_kinds(times: Floats, asked: Floats, values: Words, own: Words, edges: Ints32, plan: Ints, out: Floats32) -> None:
    places, n_places = number_values(values, own)
    for place, statistic, first, end, baseline in plan:
        firsts, ends, found = edges[first], edges[end], out[place]
        distinct, repeats, last_met = window_values(places, n_places, edges[baseline], ends)
        before = window_values(places, n_places, edges[baseline], firsts)[0] if statistic == Statistic.NEW else distinct
        for i in range(found.size):
            if statistic == Statistic.DISTINCT:
                found[i] = distinct[i]
            elif statistic == Statistic.SINCE_MET:
                found[i] = asked[i] - _at(times, last_met[i], repeats[i] > 0)
            elif statistic == Statistic.NEW:
                found[i] = distinct[i] - before[i]
            else:
                found[i] = repeats[i] / (ends[i] - firsts[i]) if statistic == Statistic.SHARE else repeats[i]


@kernel
def of_hits(
    times: Floats, asked: Floats, is_hit: Bools, is_miss: Bools, edges: Ints32, plan: Ints, out: Floats32
) -> None:
    """An event that is neither has a missing value."""
    hits, misses = running_counts(is_hit), running_counts(is_miss)
    for place, statistic, first, end, _ in plan:
        firsts, ends, found = edges[first], edges[end], out[place]
        if Statistic.RATE <= statistic <= Statistic.HITS:
            for i in range(found.size):
                n_hits, n_misses = hits[ends[i]] - hits[firsts[i]], misses[ends[i]] - misses[firsts[i]]
                found[i] = n_hits / (n_hits + n_misses) if statistic == Statistic.RATE else n_hits
            continue
        if statistic == Statistic.SINCE_FIRST_HIT:
            events = first_flagged(is_hit, firsts, ends)
        else:
            events = last_flagged(is_hit if statistic == Statistic.SINCE_HIT else is_miss, firsts, ends)
        for i in range(found.size):
            if statistic == Statistic.STREAK:
                found[i] = hits[ends[i]] - hits[max(firsts[i], events[i])]
            else:
                found[i] = asked[i] - _at(times, events[i], events[i] >= 0)


@kernel
def of_places(
    times: Floats, asked: Floats, points: Floats, own: Floats, edges: Ints32, plan: Ints, out: Floats32
) -> None:
    """points, own: (n, 3), on the unit sphere."""
    for place, statistic, first, end, _ in plan:
        for i in range(out.shape[1]):
            last = edges[end, i] - 1
            if last < edges[first, i]:
                out[place, i] = np.nan
            else:
                km = km_between(((points[last] - own[i]) ** 2).sum())
                out[place, i] = km / (asked[i] - times[last]) if statistic == Statistic.SPEED else km
