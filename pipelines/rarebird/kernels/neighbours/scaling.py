"""Between codes and points in the unit cube, where distances are measured.

positions: (n_features, 256). From code 1 on they never fall, and the last repeats to the end.
"""

import numpy as np

from rarebird.arrays import MISSING, N_CODES, Bools, Codes, Floats, Floats32, Ints
from rarebird.kernels.binning import look_up
from rarebird.kernels.hashing import mix
from rarebird.kernels.jit import inline_kernel, kernel
from rarebird.kernels.summary import summarise_numbers

_N_MARKS = 4096
_STRIPE_ROWS = 4096


@kernel
def place_codes(values: Floats, codes: Codes) -> Floats32:
    """One feature's positions. A code lies at the mean of its values, scaled to their range; missing, at the median."""
    _, _, _, low, high = summarise_numbers(values)
    low, high = (low / 2, high / 2) if low <= high else (0.0, 0.0)  # Halved, so that the range cannot overflow.
    sizes, sums = np.zeros(N_CODES, np.int64), np.zeros(N_CODES)
    for row in range(codes.size):
        if codes[row] != MISSING:
            sizes[codes[row]] += 1
            sums[codes[row]] += (min(max(values[row] / 2, low), high) - low) / (high - low or 1.0)
    positions = np.zeros(N_CODES, np.float32)
    for code in range(MISSING + 1, N_CODES):
        positions[code] = max(positions[code - 1], sums[code] / max(1, sizes[code]))
    positions[MISSING] = positions[np.searchsorted(np.cumsum(sizes), sizes.sum() / 2)]
    return positions


@kernel
def as_points(codes: Codes, positions: Floats32) -> Floats32:
    return look_up(codes, positions)


@inline_kernel
def _nearest_code(positions: Floats32, feature: int, coordinate: np.float32) -> np.uint64:
    coordinate, below = min(coordinate, positions[feature, -1]), np.uint64(0)
    for shift in range(7, -1, -1):
        step = np.uint64(1 << shift)
        below += step * np.uint64(positions[feature, below + step] < coordinate)
    above = below + np.uint64(1)
    is_lower = (below > MISSING) & (coordinate - positions[feature, below] <= positions[feature, above] - coordinate)
    return above - np.uint64(is_lower)


@kernel
def nearest_codes(points: Floats32, positions: Floats32) -> Codes:
    """Snap each coordinate to a value that the feature really takes."""
    codes = np.empty(points.shape, np.uint8)
    for feature in range(points.shape[1]):
        for row in range(points.shape[0]):
            codes[row, feature] = _nearest_code(positions, feature, points[row, feature])
    return codes


@kernel
def snapped(points: Floats32, positions: Floats32) -> Floats32:
    return as_points(nearest_codes(points, positions), positions)


@kernel
def rows_between(
    codes: Codes, pairs: Ints, shares: Floats32, positions: Floats32, is_nominal: Bools, seed: np.uint64
) -> Codes:
    """A new row for each pair of rows, its numbers that share of the way from the first to the second.

    A category, or a number that either row lacks, comes from one of the two by the toss of a coin.
    """
    made, columns, stream = np.empty((len(pairs), codes.shape[1]), np.uint8), codes.T.copy(), mix(seed)
    # Most coordinates fall between two marks that have the same code, and need no search.
    marks = np.repeat(np.arange(_N_MARKS + 2) / _N_MARKS, codes.shape[1]).astype(np.float32)
    code_at = nearest_codes(marks.reshape(-1, codes.shape[1]), positions).T.copy()
    # Feature by feature, so that its tables stay in the nearest cache.
    for start in range(0, len(pairs), _STRIPE_ROWS):
        firsts = pairs[start : start + _STRIPE_ROWS, 0].astype(np.uint32)
        seconds = pairs[start : start + _STRIPE_ROWS, 1].astype(np.uint32)
        stripe_shares, stripe = shares[start : start + _STRIPE_ROWS], made[start : start + _STRIPE_ROWS]
        for feature in range(codes.shape[1]):
            column, places, marked, tossed = columns[feature], positions[feature], code_at[feature], is_nominal[feature]
            coins = stream + np.uint64(feature * len(pairs) + start)
            for row in range(firsts.size):
                a, b = column[firsts[row]], column[seconds[row]]
                if tossed or a == MISSING or b == MISSING:
                    code = np.uint8(a ^ (a ^ b) * (mix(coins + np.uint64(row)) >> np.uint64(63)))
                else:
                    coordinate = places[a] + stripe_shares[row] * (places[b] - places[a])
                    mark = np.uint32(coordinate * np.float32(_N_MARKS))
                    code = marked[mark]
                    if code != marked[mark + np.uint32(1)]:
                        code = np.uint8(_nearest_code(positions, feature, coordinate))
                stripe[row, feature] = min(max(code, min(a, b)), max(a, b))
    return made
