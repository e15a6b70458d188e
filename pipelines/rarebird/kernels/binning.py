"""Numbers to one-byte codes, and codes to coarser levels."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rarebird.arrays import MISSING, N_CODES, Codes, Floats, Ints
from rarebird.kernels.jit import inline_kernel, kernel

_STRIP = 1024
_FEW_EDGES = 24  # Comparing with so many in vectors is faster than searching.
_PADDED = N_CODES + 4  # Or the features' tables would all compete for the same cache lines.


@kernel
def group_by_mass(mass: Floats, n_groups: int) -> Ints:
    """Number at most n_groups runs of adjacent items so that their masses are about equal.

    The fair share is worked out anew for each run, so one heavy item uses up only one group.
    """
    groups = np.zeros(mass.size, np.int64)
    group, held, left = 0, 0.0, mass.sum()
    for i in range(mass.size):
        n_open = n_groups - group
        is_full = held + mass[i] / 2 > left / n_open or mass.size - i < n_open
        if i > 0 and n_open > 1 and is_full:
            group += 1
            left -= held
            held = 0.0
        groups[i] = group
        held += mass[i]
    return groups


@inline_kernel
def _count_below(numbers: NDArray[Any], edges: Floats, below: NDArray[np.uint32]) -> None:
    """A binary search in which all numbers take each step together, so that none waits for its last comparison."""
    if edges.size <= _FEW_EDGES:
        below[:] = 0
        for edge in edges:
            for i in range(numbers.size):
                below[i] += np.uint32(edge < numbers[i])
        return
    step = 1
    while 2 * step <= edges.size:
        step *= 2
    padded = np.full(2 * step, np.inf)
    padded[: edges.size], below[:] = edges, 0
    while step:
        reach, stride = padded[step - 1 :], np.uint32(step)
        for i in range(numbers.size):
            below[i] += stride * np.uint32(reach[below[i]] < numbers[i])
        step //= 2


@kernel
def bin_numbers(numbers: Floats, edges: Floats) -> tuple[Codes, int]:
    """Give each number 1 + the count of edges below it, and count the infinite. edges: ascending, at most 254."""
    codes, below, n_infinite = np.empty(numbers.size, np.uint8), np.empty(_STRIP, np.uint32), 0
    for start in range(0, numbers.size, _STRIP):
        strip, strip_codes = numbers[start : start + _STRIP], codes[start : start + _STRIP]
        _count_below(strip, edges, below)
        for i in range(strip.size):
            strip_codes[i] = MISSING if np.isnan(strip[i]) else np.uint8(below[i] + 1)
            n_infinite += abs(strip[i]) == np.inf
    return codes, n_infinite


@kernel
def bin_rows(rows: NDArray[Any], edges: Floats, starts: Ints) -> Codes:
    """`bin_numbers` for each column of an array. Column j's edges are edges[starts[j]:starts[j + 1]]."""
    codes, column = np.empty(rows.shape, np.uint8), np.empty(_STRIP)
    for start in range(0, len(rows), _STRIP):
        strip, strip_codes = rows[start : start + _STRIP], codes[start : start + _STRIP]
        for feature in range(rows.shape[1]):
            for i in range(len(strip)):
                column[i] = strip[i, feature]
            binned = bin_numbers(column[: len(strip)], edges[starts[feature] : starts[feature + 1]])[0]
            for i in range(len(strip)):
                strip_codes[i, feature] = binned[i]
    return codes


@kernel
def transposed(table: NDArray[Any]) -> NDArray[Any]:
    """In strips, since NumPy's own copy misses the cache on every cell of a large table."""
    turned = np.empty(table.shape[::-1], table.dtype)
    for left in range(0, table.shape[1], _STRIP):
        for top in range(0, table.shape[0], 64):
            for column in range(np.uint64(left), np.uint64(min(left + _STRIP, table.shape[1]))):
                for row in range(np.uint64(top), np.uint64(min(top + 64, table.shape[0]))):
                    turned[column, row] = table[row, column]
    return turned


@kernel
def look_up(codes: Codes, table: NDArray[Any]) -> NDArray[Any]:
    """Replace each code by its feature's entry. table: (n_features, 256)."""
    entries = np.empty(codes.shape, table.dtype)
    for row in range(codes.shape[0]):
        for feature in range(codes.shape[1]):
            entries[row, feature] = table[feature, codes[row, feature]]
    return entries


@kernel
def count_codes(codes: Codes, labels: Codes, n_classes: int) -> Ints:
    """codes: (n_rows, n_features). Returns (n_features, n_classes, 256); blocks' tables add up."""
    counts = np.zeros((codes.shape[1], n_classes, _PADDED), np.int64)
    for row in range(codes.shape[0]):
        label = labels[row]
        for feature in range(codes.shape[1]):
            counts[feature, label, codes[row, feature]] += 1
    return counts[:, :, :N_CODES].copy()


@kernel
def count_weighted_codes(codes: Codes, weights: Ints) -> Ints:
    """Returns (2, n_features, 256): the rows that have a weight, and their weights."""
    counts = np.zeros((codes.shape[1], _PADDED, 2), np.int64)
    for row in range(codes.shape[0]):
        weight = weights[row]
        if weight:
            for feature in range(codes.shape[1]):
                counts[feature, codes[row, feature], 0] += 1
                counts[feature, codes[row, feature], 1] += weight
    return counts[:, :N_CODES].transpose(2, 0, 1)
