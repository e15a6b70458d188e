"""Sums over earlier events under a product of Gaussian kernels, on place, day of the year and time of day."""

import numpy as np

from rarebird.arrays import Floats, Ints, Ints32
from rarebird.kernels.history.windows import STEPS, in_steps
from rarebird.kernels.jit import inline_kernel, kernel

EARTH_KM = 6371.0


@inline_kernel
def km_between(chord_squared: float) -> float:
    """Along the surface, for two points on the unit sphere."""
    return 2 * EARTH_KM * np.arcsin(np.minimum(1.0, np.sqrt(chord_squared) / 2))


@kernel
def weighted_sums(
    units: Floats,
    cell_of: Ints,
    cells: Ints,
    place_bounds: Ints,
    places: Floats,
    asked_moments: Ints,
    asked_places: Floats,
    edges: Ints32,
    by_apart: Floats,
    width: float,
    n_widths: float,
) -> Floats:
    """(2, n_asked): the sum of weight × number, and of weight, over each asked row's window.

    Events that share a place, a day and a minute are added up in one cell as they enter the window.
    units, cell_of: each event's number, which may be NaN, and its cell.
    cells, asked_moments: (n, 2), a day and a minute. Each place's cells lie between two `place_bounds`.
    places, asked_places: (n, 3), points on the unit sphere.
    edges: (2, n_asked), of each window.
    by_apart: (2, n), the weight of being so many days, and minutes, apart.
    width: of the kernel on place, in km. Places more than n_widths away are passed over.
    """
    firsts, ends = edges[0], edges[1]
    counts, totals = np.zeros(len(cells), np.int64), np.zeros(len(cells), np.int64)
    sums, first, end = np.zeros((2, firsts.size)), 0, 0
    furthest = (2 * np.sin(min(np.pi, n_widths * width / EARTH_KM) / 2)) ** 2 + 1e-12
    for i in range(firsts.size):
        for start, stop, sign in ((end, np.int64(ends[i]), 1), (first, np.int64(firsts[i]), -1)):
            for event in range(start, stop):
                if not np.isnan(units[event]):
                    counts[cell_of[event]] += sign
                    totals[cell_of[event]] += sign * in_steps(units[event])
        first, end = firsts[i], ends[i]
        (x, y, z), (day, minute) = asked_places[i], asked_moments[i]
        for place in range(len(places)):
            chord_squared = (places[place, 0] - x) ** 2 + (places[place, 1] - y) ** 2 + (places[place, 2] - z) ** 2
            if chord_squared <= furthest:  # Never so of an unknown place.
                km = km_between(chord_squared)
                of_place = np.exp(-((km / width) ** 2))
                for cell in range(place_bounds[place], place_bounds[place + 1]):
                    weight = (
                        of_place * by_apart[0, abs(cells[cell, 0] - day)] * by_apart[1, abs(cells[cell, 1] - minute)]
                    )
                    sums[0, i] += weight * totals[cell] / STEPS
                    sums[1, i] += weight * counts[cell]
    return sums
