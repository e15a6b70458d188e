"""Direct the edges that the independences decide.

A graph is a matrix: [a, b] alone is a → b, and with [b, a] it is a — b.
"""

from itertools import combinations

import numpy as np

from rarebird.arrays import Bools
from rarebird.structure.skeleton import Separators


def _colliders(is_adjacent: Bools, separators: Separators) -> Bools:
    arrows = np.zeros_like(is_adjacent)
    for middle, row in enumerate(is_adjacent):
        for a, b in combinations(np.flatnonzero(row).tolist(), 2):
            if not is_adjacent[a, b] and middle not in separators.get((a, b), ()):
                arrows[[a, b], middle] = True
    return arrows


def _follows(graph: Bools, a: int, b: int) -> bool:
    """Meek's rules: whether b → a would make a new collider or a cycle."""
    into_a, into_b = graph[:, a] & ~graph[a], graph[:, b] & ~graph[b]
    beside_a = np.flatnonzero(graph[a] & graph[:, a] & into_b)
    follows = (into_a & ~graph[b] & ~graph[:, b]).any() or (graph[a] & ~graph[:, a] & into_b).any()
    return bool(follows) or any(not graph[c, d] and not graph[d, c] for c, d in combinations(beside_a, 2))


def orient(is_adjacent: Bools, separators: Separators) -> Bools:
    """Rules are applied to all edges at once, and an edge that they would direct both ways is left undirected."""
    graph, arrows = is_adjacent.copy(), _colliders(is_adjacent, separators)
    is_disputed = np.zeros_like(graph)
    while True:
        is_disputed |= arrows & arrows.T
        if not (arrows := arrows & ~is_disputed).any():
            return graph
        graph &= ~arrows.T
        arrows = np.zeros_like(graph)
        for a, b in np.argwhere(graph & graph.T).tolist():
            arrows[a, b] = _follows(graph, a, b)
