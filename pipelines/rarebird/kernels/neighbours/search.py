"""The nearest-neighbour search, a tile of rows against four others at a time. Of equals, the lowest index wins.

Differences are squared and added in feature order. So a pair's distance is the same in any batch,
and exactly 0 between copies, neither of which a matrix product would promise.
"""

from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from rarebird.arrays import Floats, Floats32, Ints, Ints32, Words
from rarebird.kernels.jit import inline_kernel, kernel

TILE = 64  # Rows in a tile: one for each bit of a word.
GROUP = 4  # A tile's sums for so many references fill half of AVX-512's registers.
NO_NEIGHBOUR = -1
_NONE = np.uint64(2**64 - 1)
_HALF = np.uint64(32)


@kernel
def as_tiles(rows: Floats32) -> Floats32:
    """Returns (n_tiles, n_features, TILE), the last tile padded with zeros."""
    tiles = np.zeros(((len(rows) + TILE - 1) // TILE, rows.shape[1], TILE), np.float32)
    for row in range(len(rows)):
        for feature in range(rows.shape[1]):
            tiles[row // TILE, feature, row % TILE] = rows[row, feature]
    return tiles


@intrinsic
def _sum_squares(_: Any, tiles: Any, tile: Any, references: Any, group: Any, features: Any, out: Any) -> Any:
    """In vector code, since Numba's own loops would keep the sums in memory."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        vector = ir.VectorType(ir.FloatType(), TILE)
        lanes, zero = ir.Constant(ir.VectorType(ir.IntType(32), TILE), None), ir.Constant(vector, None)

        def array(argument: int) -> Any:
            return context.make_array(signature.args[argument])(context, builder, arguments[argument])

        def address(argument: int, *indices: Any) -> Any:
            places = [context.get_constant(numba.intp, i) if isinstance(i, int) else i for i in indices]
            return cgutils.get_item_pointer(context, builder, signature.args[argument], array(argument), places)

        sums = [cgutils.alloca_once_value(builder, zero) for _ in range(GROUP)]
        with cgutils.for_range(builder, array(4).nitems) as loop:
            feature = builder.load(address(4, loop.index))
            cells = builder.load(builder.bitcast(address(0, arguments[1], feature, 0), vector.as_pointer()), align=4)
            for total, row in zip(sums, cgutils.unpack_tuple(builder, arguments[3]), strict=True):
                cell = builder.insert_element(zero, builder.load(address(2, row, feature)), ir.IntType(32)(0))
                gap = builder.fsub(cells, builder.shuffle_vector(cell, zero, lanes))
                square = builder.fmul(gap, gap, flags=["contract"])
                builder.store(builder.fadd(builder.load(total), square, flags=["contract"]), total)
        for i, total in enumerate(sums):
            builder.store(builder.load(total), builder.bitcast(address(5, i, 0), vector.as_pointer()), align=4)

    return numba.void(tiles, numba.intp, references, group, features, out), emit


@inline_kernel
def group_distances(
    tiles: Floats32, tile: int, references: Floats32, first: int, features: Ints, out: Floats32
) -> None:
    """Fill out, (GROUP, TILE), for the references from `first` on. Past their end, the last repeats."""
    last = len(references) - 1
    group = (first, min(first + 1, last), min(first + 2, last), min(first + 3, last))
    _sum_squares(tiles, tile, references, group, features, out)


@kernel
def squared_distances(rows: Floats32, references: Floats32) -> Floats32:
    """Returns (n_references, n_rows)."""
    tiles, features = as_tiles(rows), np.arange(rows.shape[1])
    result = np.empty((len(references) + GROUP, len(tiles) * TILE), np.float32)
    for tile in range(len(tiles)):
        for first in range(0, len(references), GROUP):
            out = result[first : first + GROUP, tile * TILE : (tile + 1) * TILE]
            group_distances(tiles, tile, references, first, features, out)
    return result[: len(references), : len(rows)]


@kernel
def kernel_weights(rows: Floats32, references: Floats32, neighbours: Ints32, widths: Floats, multiply: bool) -> Floats:
    """The product, or else the sum, of a kernel per feature. Each row's largest weight is 1."""
    weights, logs = np.empty(neighbours.shape), np.empty(widths.size)
    for row in range(len(rows)):
        for rank, neighbour in enumerate(neighbours[row]):
            for feature in range(widths.size):
                logs[feature] = -0.5 * ((rows[row, feature] - references[neighbour, feature]) / widths[feature]) ** 2
            weights[row, rank] = logs.sum() if multiply else logs.max() + np.log(np.exp(logs - logs.max()).sum())
        weights[row] = np.exp(weights[row] - weights[row].max())
    return weights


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
                    is_within = (squares[i, lane] > 0) & (squares[i, lane] < tile_reaches[lane])
                    word |= np.uint64(is_within) << np.uint64(lane)
                bitsets[first + i, tile] = word
    return bitsets[: len(references)]
