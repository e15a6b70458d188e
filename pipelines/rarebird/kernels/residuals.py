"""How well a key foretells a model's errors: what other rows with that key say of a row's."""

import numpy as np

from rarebird.arrays import Floats, Ints, Ints32
from rarebird.kernels.jit import inline_kernel, kernel

_PRIOR_CURVATURE = 4.0  # A key's effect is taken to be about half a unit of log-odds.


@inline_kernel
def _add(sums: Floats, places: Ints32, slopes: Floats, curvatures: Floats, start: int, stop: int, sign: float) -> None:
    for row in range(start, stop):
        place = places[row]
        sums[place, 0] += sign * slopes[row]
        sums[place, 1] += sign * curvatures[row]
        sums[place, 2] += sign


@kernel
def held_out_steps(
    places: Ints32, n_keys: int, bounds: Ints, is_forward: bool, slopes: Floats, curvatures: Floats
) -> tuple[Floats, Ints32]:
    """For each row, the Newton step in log-odds that its key's rows in other folds ask for, and how many they are.

    places: each row's key, below n_keys. Fold i is rows bounds[i] to bounds[i + 1]. If forward, only earlier folds
    count. slopes, curvatures: of the log-likelihood, by row.
    """
    sums, steps, counts = np.zeros((n_keys, 3)), np.empty(places.size), np.empty(places.size, np.int32)
    if not is_forward:
        _add(sums, places, slopes, curvatures, 0, places.size, 1.0)
    for fold in range(bounds.size - 1):
        start, stop = bounds[fold], bounds[fold + 1]
        if not is_forward:
            _add(sums, places, slopes, curvatures, start, stop, -1.0)
        for row in range(start, stop):
            place = places[row]
            counts[row] = sums[place, 2]
            steps[row] = sums[place, 0] / (sums[place, 1] + _PRIOR_CURVATURE) if counts[row] else 0.0
        _add(sums, places, slopes, curvatures, start, stop, 1.0)
    return steps, counts


@kernel
def agreement(steps: Floats, slopes: Floats) -> tuple[float, float]:
    """How fast the log-likelihood rises along the steps, and that rise's variance if they meant nothing."""
    total = squares = 0.0
    for row in range(steps.size):
        total += steps[row] * slopes[row]
        squares += (steps[row] * slopes[row]) ** 2
    return total, squares
