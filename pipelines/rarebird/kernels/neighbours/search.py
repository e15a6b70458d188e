"""The nearest-neighbour search. Of equally near references, the one of lowest index wins."""

import numpy as np

from rarebird.arrays import Floats32, Ints, Ints32, Words
from rarebird.kernels.jit import kernel
from rarebird.kernels.neighbours.distances import GROUP, TILE, as_tiles, group_distances

NO_NEIGHBOUR = -1
_NONE = np.uint64(2**64 - 1)
_HALF = np.uint64(32)


@kernel
def search_tiles(
    tiles: Floats32, references: Floats32, features: Ints, k: int, skip_copies: bool
) -> tuple[Ints32, Floats32]:
    """As `nearest`, on some features alone, for rows that are searched for many times."""
    indices, distances = np.empty((len(tiles) * TILE, k), np.int32), np.empty((len(tiles) * TILE, k), np.float32)
    squares = np.empty((GROUP, TILE), np.float32)
    bits = squares.view(np.uint32)
    # A key is a distance's bits above its reference's index, so keys sort as neighbours should.
    keys, best = np.empty((GROUP, TILE), np.uint64), np.empty((k, TILE), np.uint64)
    shift = np.uint32(skip_copies)  # Takes a distance of 0 round to the largest.
    for tile in range(len(tiles)):
        best[:] = _NONE
        for first in range(0, len(references), GROUP):
            group_distances(tiles, tile, references, first, features, squares)
            bits[len(references) - first :] = np.uint32(shift - np.uint32(1))  # Padding is never found.
            if k == 1:  # The commonest search takes a single pass.
                for lane in range(TILE):
                    least = best[0, lane]
                    for i in range(GROUP):
                        least = min(least, np.uint64(np.uint32(bits[i, lane] - shift)) << _HALF | np.uint64(first + i))
                    best[0, lane] = least
                continue
            n_nearer = 0
            for lane in range(TILE):
                for i in range(GROUP):
                    key = np.uint64(np.uint32(bits[i, lane] - shift)) << _HALF | np.uint64(first + i)
                    keys[i, lane] = key
                    n_nearer += key < best[k - 1, lane]
            for rank in range(k if n_nearer else 0):
                for lane in range(TILE):
                    least = best[rank, lane]
                    for i in range(GROUP):
                        key = keys[i, lane]
                        least, keys[i, lane] = min(least, key), max(least, key)
                    best[rank, lane] = least
        for lane in range(TILE):
            for rank in range(k):
                key = best[rank, lane]
                is_found = key >> _HALF != _NONE >> _HALF
                indices[tile * TILE + lane, rank] = np.int32(key) if is_found else NO_NEIGHBOUR
                square = np.uint32((key >> _HALF) + shift).view(np.float32)
                distances[tile * TILE + lane, rank] = square if is_found else np.inf
    return indices, distances


@kernel
def nearest(rows: Floats32, references: Floats32, k: int, skip_copies: bool) -> tuple[Ints32, Floats32]:
    """Each row's k nearest references and their squared distances, nearest first: both (n_rows, k).

    With `skip_copies`, a reference at distance 0 is the row itself or a copy, and never counts.
    Where references run out, the index is NO_NEIGHBOUR and the distance infinite.
    """
    indices, distances = search_tiles(as_tiles(rows), references, np.arange(rows.shape[1]), k, skip_copies)
    return indices[: len(rows)], distances[: len(rows)]


@kernel
def nearest_others(rows: Floats32, references: Floats32, selves: Ints, k: int) -> Ints32:
    """As `nearest`, where only the row itself does not count. selves: its index among the references, or -1."""
    found = np.empty((len(rows), k), np.int32)
    found[selves < 0] = nearest(rows[selves < 0], references, k, False)[0]
    inside = np.flatnonzero(selves >= 0)
    one_more = nearest(rows[inside], references, k + 1, False)[0]
    for i, row in enumerate(inside):
        is_past_self = False
        for rank in range(k):
            is_past_self |= one_more[i, rank] == selves[row]
            found[row, rank] = one_more[i, rank + is_past_self]
    return found


@kernel
def within_reach(rows: Floats32, reaches: Floats32, references: Floats32) -> Words:
    """Per reference, a bitset of the rows to which it is nearer than their reach, yet no copy.

    reaches: (n_rows,), squared. Returns (n_references, n_words).
    """
    tiles, features = as_tiles(rows), np.arange(rows.shape[1])
    padded = np.zeros(len(tiles) * TILE, np.float32)
    padded[: len(rows)] = reaches
    bitsets, squares = np.empty((len(references) + GROUP, len(tiles)), np.uint64), np.empty((GROUP, TILE), np.float32)
    for tile in range(len(tiles)):
        tile_reaches = padded[tile * TILE :]
        for first in range(0, len(references), GROUP):
            group_distances(tiles, tile, references, first, features, squares)
            for i in range(GROUP):
                word = np.uint64(0)
                for lane in range(TILE):
                    word |= np.uint64((squares[i, lane] > 0) & (squares[i, lane] < tile_reaches[lane])) << np.uint64(
                        lane
                    )
                bitsets[first + i, tile] = word
    return bitsets[: len(references)]
