"""Remove the edges between columns that some set of others makes independent (Colombo and Maathuis's PC-stable).

All tests of one depth see the same graph, and every separating set of that depth is noted, so
neither the order of the columns nor the sharing of the tests among tasks changes anything.
"""

import math
from collections.abc import Callable, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from rarebird.arrays import Bools, Ints, Words
from rarebird.errors import InputError
from rarebird.kernels.independence import g_tests

Edge = tuple[int, int]
Separators = dict[Edge, set[int]]  # For each removed edge, the columns that are in half or more of its separating sets.

_MOST_TESTS = 20_000_000  # At one depth.
_TASK_TESTS = 20_000


class Share(NamedTuple):
    """Some of the edges to test at one depth."""

    is_adjacent: Bools
    depth: int
    edges: Ints


def _tests_of(share: Share, x: int, y: int, neighbours: Sequence[list[int]]) -> list[tuple[int, ...]]:
    sets = {*combinations([z for z in neighbours[x] if z != y], share.depth)}
    sets |= {*combinations([z for z in neighbours[y] if z != x], share.depth)}
    return [(*given, x, y) for given in sets]


def separate(bitsets: Words, starts: Ints, alpha: float, share: Share) -> Separators:
    neighbours = [np.flatnonzero(row).tolist() if share.depth else [] for row in share.is_adjacent]
    tests = np.array([test for x, y in share.edges.tolist() for test in _tests_of(share, x, y, neighbours)])
    statistics, freedoms = g_tests(bitsets, starts, tests)
    found = dict[Edge, list[list[int]]]()
    # Where the given columns leave nothing to vary, as a copy of x does, the test shows nothing.
    is_independent = np.where(freedoms > 0, chdtrc(freedoms, statistics) > alpha, share.depth == 0)
    for *given, x, y in tests[is_independent].tolist():
        found.setdefault((x, y), []).append(given)
    return {
        edge: {z for z in set().union(*sets) if 2 * sum(z in given for given in sets) >= len(sets)}
        for edge, sets in found.items()
    }


def find_skeleton(
    n_columns: int, max_depth: int, run: Callable[[list[Share]], list[Separators]], n_slots: int = 1
) -> tuple[Bools, Separators]:
    """run: calls `separate` on each share."""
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
        edges = edges[n_tests > 0]
        n_shares = min(len(edges), max(n_slots, int(n_tests.sum() // _TASK_TESTS)))
        for found in run([Share(is_adjacent.copy(), depth, edges[i::n_shares]) for i in range(n_shares)]):
            separators |= found
            for x, y in found:
                is_adjacent[x, y] = is_adjacent[y, x] = False
    return is_adjacent, separators
