"""Squared Euclidean distances, from a tile of rows to four others at a time.

Differences are squared and added in feature order. So a pair's distance is the same in any batch,
and exactly 0 between copies, neither of which a matrix product would promise.
"""

from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from rarebird.arrays import Floats32, Ints
from rarebird.kernels.jit import inline_kernel, kernel

TILE = 64  # Rows in a tile: one for each bit of a word.
GROUP = 4  # A tile's sums for so many references fill half of AVX-512's registers.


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
