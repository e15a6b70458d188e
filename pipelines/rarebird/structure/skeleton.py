"""Remove the edges between columns that some set of others makes independent (Colombo and Maathuis's PC-stable).

All tests of one depth see the same graph, and every separating set of that depth is noted, so
neither the order of the columns nor the sharing of the tests among tasks changes anything.
"""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import chain, combinations
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from rarebird.arrays import Bools, Ints, Words
from rarebird.errors import InputError
from rarebird.kernels.independence import g_tests

Edge = tuple[int, int]
Separators = dict[Edge, set[int]]  # For a removed edge, the columns that are in half or more of its separating sets.

_MOST_TESTS = 20_000_000  # At one depth.
_TASK_TESTS = 20_000


class Shard(NamedTuple):
    """Some of the edges to test at one depth."""

    neighbours: Sequence[list[int]]  # By column. Depth 0 needs none.
    depth: int
    edges: Ints


Removed = tuple[Ints, Separators]  # Edges, and the separators of those that needed any.


def _tests_of(shard: Shard, x: int, y: int) -> list[tuple[int, ...]]:
    sets = {*combinations([z for z in shard.neighbours[x] if z != y], shard.depth)}
    sets |= {*combinations([z for z in shard.neighbours[y] if z != x], shard.depth)}
    return [(*given, x, y) for given in sets]


def _independent(bitsets: Words, starts: Ints, alpha: float, tests: Ints) -> Ints:
    statistics, freedoms = g_tests(bitsets, starts, np.ascontiguousarray(tests))
    # Where the given columns leave nothing to vary, as a copy of x does, the test shows nothing.
    return tests[np.where(freedoms > 0, chdtrc(freedoms, statistics) > alpha, tests.shape[1] == 2)]


def separate(bitsets: Words, starts: Ints, alpha: float, shard: Shard) -> Removed:
    if not shard.depth:
        return _independent(bitsets, starts, alpha, shard.edges), {}
    tests = np.array([test for x, y in shard.edges.tolist() for test in _tests_of(shard, x, y)])
    found = dict[Edge, list[list[int]]]()
    for *given, x, y in _independent(bitsets, starts, alpha, tests).tolist():
        found.setdefault((x, y), []).append(given)
    votes = {edge: Counter(chain(*sets)) for edge, sets in found.items()}
    separating = {edge: {z for z, n in votes[edge].items() if 2 * n >= len(sets)} for edge, sets in found.items()}
    return np.array(list(found), np.int64).reshape(-1, 2), separating


def find_skeleton(
    n_columns: int, max_depth: int, run: Callable[[list[Shard]], list[Removed]], n_slots: int = 1
) -> tuple[Bools, Separators]:
    """run: calls `separate` on each shard."""
    is_adjacent, separators = ~np.eye(n_columns, dtype=bool), Separators()
    for depth in range(max_depth + 1):
        n_sets = np.array([math.comb(max(0, degree - 1), depth) for degree in is_adjacent.sum(axis=1).tolist()], float)
        edges = np.argwhere(np.triu(is_adjacent))
        n_tests = n_sets[edges].sum(axis=1)
        if n_tests.sum() > _MOST_TESTS and depth:
            raise InputError(
                f"The graph is so dense that depth {depth} would take {n_tests.sum():,.0f} tests; the limit is "
                f"{_MOST_TESTS:,}. Give --depth {depth - 1}, a lower --alpha or fewer columns."
            )
        edges, neighbours = edges[n_tests > 0], [np.flatnonzero(row).tolist() for row in is_adjacent if depth]
        n_shards = min(len(edges), max(n_slots, int(n_tests.sum() // _TASK_TESTS)))
        for removed, found in run([Shard(neighbours, depth, edges[i::n_shards]) for i in range(n_shards)]):
            separators |= found
            is_adjacent[*removed.T] = is_adjacent[*removed.T[::-1]] = False
    return is_adjacent, separators
