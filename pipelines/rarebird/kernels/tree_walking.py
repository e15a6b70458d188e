"""Prediction with a forest."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rarebird.arrays import Codes, Floats, Floats32, Ints, Words
from rarebird.kernels.jit import count_ones, inline_kernel, kernel, lowest_one, signed
from rarebird.kernels.tree_rows import Rows
from rarebird.kernels.tree_rules import LEAF_RULE, goes_right

_TILE_ROWS = 4096
_MOST_SWEPT_NODES, _FEWEST_SWEPT_ROWS = 256, 128


@kernel
def _walk(
    tile: Codes, nodes: NDArray[Any], rules: Words, root: int, walking: Rows, places: Rows, reached: Rows
) -> None:
    """Find each row's leaf. All rows descend a level at a time: their loads overlap, and nothing branches."""
    n_walking = tile.shape[0]
    for row in range(n_walking):
        walking[row], places[row] = row, root
    while n_walking:
        n_kept = np.uint64(0)
        for i in range(n_walking):
            row, node = walking[i], nodes[places[i]]
            rule = node.rule
            reached[row] = node.left
            walking[n_kept] = row
            places[n_kept] = node.left + goes_right(rules, rule, tile[row, node.feature])
            n_kept += np.uint64(rule != LEAF_RULE)
        n_walking = signed(n_kept)


@inline_kernel
def _as_run(rules: Words, rule: np.uint32) -> tuple[int, int]:
    """The first code that goes right and how many do, if they are one run around the circle of codes; else (0, 0)."""
    first = n_runs = n_codes = 0
    for word in range(4):
        bits = rules[rule, word]
        starts = bits & ~(bits << np.uint64(1) | rules[rule, (word + 3) % 4] >> np.uint64(63))
        n_runs, n_codes = n_runs + count_ones(starts), n_codes + count_ones(bits)
        first = 64 * word + lowest_one(starts) if starts else first
    return (first, n_codes) if n_runs == 1 else (0, 0)


@kernel
def _sweep(columns: Codes, tree: NDArray[Any], rules: Words, root: int, places: Codes) -> None:
    """Find each row's node in a small tree. Every node looks at every row, but a vector of them at a time."""
    places[:] = 0
    for index in range(len(tree)):
        node = tree[index]
        if node.rule != LEAF_RULE:
            codes, here, left = columns[node.feature], np.uint8(index), np.uint8(node.left - root)
            first, n_codes = _as_run(rules, node.rule)
            start, width = np.uint8(first), np.uint8(n_codes)
            if n_codes:
                for row in range(places.size):
                    child = np.uint8(left + np.uint8(np.uint8(codes[row] - start) < width))
                    places[row] = child if places[row] == here else places[row]
            else:
                for row in range(places.size):
                    if places[row] == here:
                        places[row] = left + goes_right(rules, node.rule, codes[row])


@kernel
def mean_leaves(codes: Codes, nodes: NDArray[Any], rules: Words, leaves: Floats32, roots: Ints) -> Floats:
    """Average each row's leaves over the trees that start at `roots`. leaves: (n_leaves, n_classes)."""
    sums, ends = np.zeros((leaves.shape[1], codes.shape[0])), np.append(roots[1:], len(nodes))
    spare = np.empty((3, min(len(codes), _TILE_ROWS)), np.uint32)
    walking, places, reached = spare[0], spare[1], spare[2]
    values, may_sweep = np.zeros(_MOST_SWEPT_NODES), (ends - roots <= _MOST_SWEPT_NODES).sum() > codes.shape[1] // 16
    for start in range(0, codes.shape[0], _TILE_ROWS):
        tile = codes[start : start + _TILE_ROWS]
        sweeps = may_sweep and len(tile) >= _FEWEST_SWEPT_ROWS
        columns, small_places = tile[: len(tile) * sweeps].T.copy(), np.empty(len(tile), np.uint8)
        for tree in range(roots.size):
            root, end = roots[tree], ends[tree]
            is_swept = sweeps and end - root <= _MOST_SWEPT_NODES
            if is_swept:
                _sweep(columns, nodes[root:end], rules, root, small_places)
            else:
                _walk(tile, nodes, rules, root, walking, places, reached)
            for label in range(leaves.shape[1]):
                own = sums[label, start:]
                if not is_swept:
                    for row in range(len(tile)):
                        own[row] += leaves[reached[row], label]
                    continue
                for index in range(end - root):
                    node = nodes[root + index]
                    values[index] = leaves[node.left, label] if node.rule == LEAF_RULE else 0
                if values[: end - root].any():  # A boosted tree speaks for one class.
                    for row in range(len(tile)):
                        own[row] += values[small_places[row]]
    return sums.T / roots.size


@kernel
def mean_leaf_changes(
    codes: Codes, typical: Codes, columns: Ints, nodes: NDArray[Any], rules: Words, leaves: Floats32, roots: Ints
) -> Floats:
    """(n_rows, n_columns, n_classes): how `mean_leaves` moves when a column's features take their typical codes.

    A tree's answer can only change from the first node at which that column would send the row the other way.
    """
    changes = np.zeros((len(codes), columns.max() + 1, leaves.shape[1]))
    last_walk, walk = np.full(changes.shape[1], -1), 0
    diverted, ends = np.empty(changes.shape[1], np.int64), np.empty(changes.shape[1], np.uint32)
    for root in roots:
        for row in range(len(codes)):
            node, n_diverted, walk = nodes[root], 0, walk + 1
            while node.rule != LEAF_RULE:
                side, column = goes_right(rules, node.rule, codes[row, node.feature]), columns[node.feature]
                if last_walk[column] != walk and side != goes_right(rules, node.rule, typical[node.feature]):
                    other = nodes[node.left + np.uint64(1) - side]
                    while other.rule != LEAF_RULE:
                        code = typical[other.feature] if columns[other.feature] == column else codes[row, other.feature]
                        other = nodes[other.left + goes_right(rules, other.rule, code)]
                    last_walk[column], diverted[n_diverted], ends[n_diverted] = walk, column, other.left
                    n_diverted += 1
                node = nodes[node.left + side]
            for i in range(n_diverted):
                for label in range(leaves.shape[1]):
                    changes[row, diverted[i], label] += np.float64(leaves[ends[i], label]) - leaves[node.left, label]
    return changes / roots.size
