"""Joint counts of feature values, from one bitset of rows per value.

A *value* is one level of one feature. Values are numbered through all features in order.
"""

import itertools

import numpy as np

from rarebird.arrays import Codes, Ints, Ints32, Words
from rarebird.kernels.jit import count_ones, kernel, signed

NO_VALUE = -1
_TILE = 4  # Sixteen running counts stay in registers, so each loaded word serves four of them.
_PANEL_WORDS = 1 << 16  # As many bitsets as stay in the second-level cache are swept together.


@kernel
def _aligned_zeros(n_bitsets: int, n_words: int) -> Words:
    """A load across two cache lines costs double."""
    memory = np.zeros(n_bitsets * n_words + 8, np.uint64)
    start = -signed(memory.ctypes.data) % 64 // 8
    return memory[start : start + memory.size - 8].reshape(n_bitsets, n_words)


@kernel
def pack_values(codes: Codes, rows: Ints, value_of: Ints32, n_values: int) -> Words:
    """Set bit i of a value's bitset where row rows[i] has that value.

    codes: (n_rows, n_features). value_of: (n_features, 256), NO_VALUE for a code to skip.
    Returns (more than n_values, n_words), the padding empty.
    """
    # An odd number of cache lines, so that neighbouring bitsets do not compete for the same ones.
    n_words = ((rows.size + 511) // 512 | 1) * 8
    bitsets = _aligned_zeros(n_values + _TILE, n_words)
    strip = np.empty((64, codes.shape[1]), np.uint8)
    lines = np.zeros((8, n_values + 1), np.uint64)  # Slot 0 absorbs NO_VALUE.
    for start in range(0, rows.size, 512):
        for word in range((min(512, rows.size - start) + 63) // 64):
            n_bits = min(64, rows.size - start - 64 * word)
            for bit in range(n_bits):
                row = codes[rows[start + 64 * word + bit]]
                for feature in range(row.size):
                    strip[bit, feature] = row[feature]
            for feature in range(codes.shape[1]):
                for bit in range(n_bits):
                    slot = np.uint32(value_of[feature, strip[bit, feature]] + 1)
                    lines[word, slot] |= np.uint64(1) << np.uint64(bit)
        for value in range(n_values):
            for word in range(8):
                bitsets[value, start // 64 + word] = lines[word, value + 1]
        lines[:] = 0
    return bitsets


@kernel
def _count_tile(left: Words, a: int, right: Words, b: int, tile: Ints) -> None:
    a0, a1, a2, a3 = left[a], left[a + 1], left[a + 2], left[a + 3]
    b0, b1, b2, b3 = right[b], right[b + 1], right[b + 2], right[b + 3]
    n00 = n01 = n02 = n03 = n10 = n11 = n12 = n13 = 0
    n20 = n21 = n22 = n23 = n30 = n31 = n32 = n33 = 0
    for w in range(left.shape[1]):
        n00 += count_ones(a0[w] & b0[w])
        n01 += count_ones(a0[w] & b1[w])
        n02 += count_ones(a0[w] & b2[w])
        n03 += count_ones(a0[w] & b3[w])
        n10 += count_ones(a1[w] & b0[w])
        n11 += count_ones(a1[w] & b1[w])
        n12 += count_ones(a1[w] & b2[w])
        n13 += count_ones(a1[w] & b3[w])
        n20 += count_ones(a2[w] & b0[w])
        n21 += count_ones(a2[w] & b1[w])
        n22 += count_ones(a2[w] & b2[w])
        n23 += count_ones(a2[w] & b3[w])
        n30 += count_ones(a3[w] & b0[w])
        n31 += count_ones(a3[w] & b1[w])
        n32 += count_ones(a3[w] & b2[w])
        n33 += count_ones(a3[w] & b3[w])
    tile[0, 0], tile[0, 1], tile[0, 2], tile[0, 3] = n00, n01, n02, n03
    tile[1, 0], tile[1, 1], tile[1, 2], tile[1, 3] = n10, n11, n12, n13
    tile[2, 0], tile[2, 1], tile[2, 2], tile[2, 3] = n20, n21, n22, n23
    tile[3, 0], tile[3, 1], tile[3, 2], tile[3, 3] = n30, n31, n32, n33


def even_stripes(n_rows: int, most: int) -> list[tuple[int, int]]:
    """Cut a lower triangle into runs of rows with about equal areas."""
    ends = np.unique(np.ceil(n_rows * np.sqrt(np.linspace(0, 1, most + 1))).astype(int))
    return list(itertools.pairwise(ends.tolist()))


@kernel
def add_pair_counts(bitsets: Words, first: int, weight: int, counts: Ints) -> None:
    """Add weight × the rows shared by values a and b to counts[a - first, b], for b ≤ a.

    counts: (n, first + n), a stripe of the lower triangle. Its diagonal counts single values.
    """
    stop = first + counts.shape[0]
    panel = max(_TILE, _PANEL_WORDS // max(1, bitsets.shape[1]) // _TILE * _TILE)
    tile = np.empty((_TILE, _TILE), np.int64)
    for panel_start in range(0, stop, panel):
        for a in range(first, stop, _TILE):
            for b in range(panel_start, min(panel_start + panel, a + _TILE, stop), _TILE):
                _count_tile(bitsets, a, bitsets, b, tile)
                for i in range(min(_TILE, stop - a)):
                    for j in range(min(_TILE, a + i + 1 - b)):
                        counts[a + i - first, b + j] += weight * tile[i, j]


@kernel
def add_joint_counts(bitsets: Words, combinations: Ints, children: Ints, weight: int, counts: Ints) -> None:
    """Add weight × the rows that have all of combinations[i], and children[j], to counts[i, j].

    combinations: (n, at least 1) values. children: values, ascending.
    """
    joint, tile = _aligned_zeros(_TILE, bitsets.shape[1]), np.empty((_TILE, _TILE), np.int64)
    for first in range(0, len(combinations), _TILE):
        n_joint = min(_TILE, len(combinations) - first)
        for i in range(n_joint):
            shared, start = joint[i], bitsets[combinations[first + i, 0]]
            for word in range(shared.size):
                shared[word] = start[word]
            for value in combinations[first + i, 1:]:
                other = bitsets[value]
                for word in range(shared.size):
                    shared[word] &= other[word]
        j = 0
        while j < children.size:
            b = children[j]
            _count_tile(joint, 0, bitsets, b, tile)
            while j < children.size and children[j] < b + _TILE:
                for i in range(n_joint):
                    counts[first + i, j] += weight * tile[i, children[j] - b]
                j += 1
