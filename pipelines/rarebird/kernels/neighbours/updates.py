"""Nearest neighbours among references that differ only a little from a set whose neighbours are known."""

from typing import NamedTuple, Self

import numpy as np

from rarebird.arrays import Bools, Floats32, Ints, Ints32
from rarebird.kernels.jit import kernel
from rarebird.kernels.neighbours.search import NO_NEIGHBOUR, nearest_others, search_tiles

_LISTED = 5


class Baseline(NamedTuple):
    """Each row's nearest few among some of a pool of references, by their numbers in the pool."""

    listed: Ints32
    distances: Floats32

    @classmethod
    def of(cls, tiles: Floats32, pool: Floats32, is_present: Bools) -> Self:
        present = np.flatnonzero(is_present).astype(np.int32)
        found, distances = search_tiles(tiles, pool[present], np.arange(pool.shape[1]), _LISTED, False)
        return cls(np.append(present, np.int32(NO_NEIGHBOUR))[found], distances)


@kernel
def nearest_after_change(
    rows: Floats32, tiles: Floats32, selves: Ints, baseline: Baseline, pool: Floats32, is_kept: Bools, is_new: Bools
) -> Ints32:
    """Each row's nearest in the pool, among the baseline's references that are kept, and the new ones.

    selves: each row's own number in the pool, which never counts, or -1.
    """
    new = np.flatnonzero(is_new)
    k = 2 if (selves >= 0).any() else 1
    among_new, to_new = search_tiles(tiles, pool[new], np.arange(pool.shape[1]), k, False)
    found, is_open = np.empty(len(rows), np.int32), np.zeros(len(rows), np.bool_)
    listed, distances = baseline
    for row in range(len(rows)):
        rank = 0
        while (
            rank < _LISTED
            and listed[row, rank] != NO_NEIGHBOUR
            and (listed[row, rank] == selves[row] or not is_kept[listed[row, rank]])
        ):
            rank += 1
        if rank == _LISTED:
            is_open[row] = True
            continue
        found[row], distance = listed[row, rank], distances[row, rank]
        for i in range(k):
            if to_new[row, i] <= distance and among_new[row, i] != NO_NEIGHBOUR:
                rival = new[among_new[row, i]]
                if rival != selves[row] and (to_new[row, i] < distance or rival < found[row]):
                    found[row], distance = rival, to_new[row, i]

    # A row that has lost its whole list is searched for anew.
    if is_open.any():
        is_present = is_kept | is_new
        present, number_of = np.flatnonzero(is_present), np.cumsum(is_present) - 1
        present_selves = np.array([number_of[i] if i >= 0 and is_present[i] else -1 for i in selves[is_open]])
        anew = nearest_others(rows[is_open], pool[present], present_selves, 1).ravel()
        found[is_open] = np.array([present[i] if i != NO_NEIGHBOUR else i for i in anew], np.int32)
    return found
