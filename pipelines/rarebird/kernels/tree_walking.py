"""Prediction with a forest."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rarebird.arrays import Codes, Floats, Floats32, Ints, Words
from rarebird.kernels.jit import kernel, signed
from rarebird.kernels.tree_rules import LEAF_RULE, goes_right

_TILE_ROWS = 4096


@kernel
def mean_leaves(codes: Codes, nodes: NDArray[Any], rules: Words, leaves: Floats32, roots: Ints) -> Floats:
    """Average each row's leaves over the trees that start at `roots`. leaves: (n_leaves, n_classes)."""
    sums = np.zeros((leaves.shape[1], codes.shape[0]))
    walking, places = np.empty(_TILE_ROWS, np.uint32), np.empty(_TILE_ROWS, np.uint32)
    reached = np.empty(_TILE_ROWS, np.uint32)
    for start in range(0, codes.shape[0], _TILE_ROWS):
        tile = codes[start : start + _TILE_ROWS]
        for root in roots:
            n_walking = tile.shape[0]
            for row in range(n_walking):
                walking[row], places[row] = row, root
            # All rows descend a level at a time: their loads overlap, and nothing branches.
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
            for label in range(leaves.shape[1]):
                own = sums[label, start:]
                for row in range(tile.shape[0]):
                    own[row] += leaves[reached[row], label]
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
