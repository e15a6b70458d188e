"""The loops over a node's rows: histograms of their codes, and their division between its children."""

import numpy as np
from numpy.typing import NDArray

from rarebird.arrays import N_CODES, Codes, Ints, Words
from rarebird.kernels.jit import inline_kernel, kernel, lowest_one, prefetch, signed
from rarebird.kernels.trees.rules import goes_right

SMALL_NODE = 96  # Below this many rows, noting the codes met is cheaper than scanning all.
_ROWS_AHEAD = 16
_CACHE_LINE, _MOST_FETCHED = 64, 256  # In bytes.

Rows = NDArray[np.uint32]


@kernel
def fill_histograms(codes: Codes, rows: Rows, tallies: Ints, features: Rows, histograms: Ints, seen: Words) -> None:
    if rows.size < SMALL_NODE:
        for i in range(rows.size):
            row, tally = rows[i], tallies[i]
            for slot in range(features.size):
                code = np.uint64(codes[row, features[slot]])
                histograms[slot, code] += tally
                seen[slot, code >> np.uint64(6)] |= np.uint64(1) << (code & np.uint64(63))
    else:
        last = min(codes.shape[1], _MOST_FETCHED) - 1
        for i in range(rows.size):
            row, tally, coming = rows[i], tallies[i], rows[np.uint64(min(i + _ROWS_AHEAD, rows.size - 1))]
            prefetch(codes, coming, last)
            for column in range(0, last, _CACHE_LINE):
                prefetch(codes, coming, column)
            for slot in range(features.size):
                histograms[slot, codes[row, features[slot]]] += tally


@inline_kernel
def drain_histogram(
    histograms: Ints, seen: Words, slot: int, n_rows: int, n_codes: int, codes: Ints, tallies: Ints
) -> int:
    """List a histogram's codes and tallies in order, leaving it empty. Returns how many."""
    n = np.uint64(0)
    if n_rows < SMALL_NODE:
        for word in range(N_CODES // 64):
            bits, seen[slot, word] = seen[slot, word], 0
            while bits:
                code = np.uint64(64 * word + lowest_one(bits))
                codes[n], tallies[n] = code, histograms[slot, code]
                histograms[slot, code] = 0
                n += np.uint64(1)
                bits &= bits - np.uint64(1)
    else:
        for each in range(n_codes):
            codes[n], tallies[n] = each, histograms[slot, each]
            n += np.uint64(histograms[slot, each] != 0)
            histograms[slot, each] = 0
    return signed(n)


@kernel
def partition(
    codes: Codes, feature: int, rules: Words, rule: int, rows: Rows, tallies: Ints, spare: Ints
) -> tuple[int, int]:
    """Move the rows that go left to the front, keeping order. Returns their number and tally."""
    n_left, n_right, left = np.uint64(0), np.uint64(0), 0
    for i in range(rows.size):
        row, tally = rows[i], tallies[i]
        prefetch(codes, rows[np.uint64(min(i + 2 * _ROWS_AHEAD, rows.size - 1))], feature)
        right = goes_right(rules, np.uint32(rule), codes[row, np.uint64(feature)])
        # Writing to both sides costs less than a branch that cannot be predicted.
        rows[n_left], tallies[n_left] = row, tally
        spare[n_right, 0], spare[n_right, 1] = row, tally
        left += tally * signed(np.uint64(1) - right)
        n_left += np.uint64(1) - right
        n_right += right
    for i in range(n_right):
        rows[n_left + i], tallies[n_left + i] = spare[i, 0], spare[i, 1]
    return signed(n_left), left
