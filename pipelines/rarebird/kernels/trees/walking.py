"""Prediction with a forest."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rarebird.arrays import Codes, Floats, Floats32, Ints, Words
from rarebird.kernels.jit import count_ones, inline_kernel, kernel, lowest_one
from rarebird.kernels.trees.rows import Rows
from rarebird.kernels.trees.rules import LEAF_RULE, goes_right

# A node laid out for speed. A leaf leads to itself. If the codes that go right are one run, `width` is not 0.
STEP = np.dtype([("left", "u4"), ("feature", "u4"), ("rule", "u4"), ("first", "u1"), ("width", "u1")], align=True)
_TILE_ROWS = 4096
_MOST_SWEPT_NODES, _FEWEST_SWEPT_ROWS = 256, 128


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
def as_steps(nodes: NDArray[Any], rules: Words) -> NDArray[Any]:
    steps = np.zeros(len(nodes), STEP)
    for index in range(len(nodes)):
        node, step = nodes[index], steps[index]
        step.left = index if node.rule == LEAF_RULE else node.left
        step.feature, step.rule = node.feature, node.rule
        step.first, step.width = _as_run(rules, node.rule)
    return steps


@inline_kernel
def _step(
    cells: Codes, start: np.uint64, steps: NDArray[Any], rules: Words, by_runs: bool, place: np.uint64
) -> np.uint64:
    """The next node of the row whose cells begin at `start`."""
    step = steps[place]
    code = cells[start + step.feature]
    right = np.uint64(np.uint8(code - step.first) < step.width) if by_runs else goes_right(rules, step.rule, code)
    return np.uint64(step.left) + right


@inline_kernel
def _walk(tile: Codes, steps: NDArray[Any], rules: Words, by_runs: bool, root: int, reached: Rows) -> None:
    """Find each row's last node. Eight rows descend together in registers, so that their loads overlap."""
    cells, width = tile.ravel(), np.uint64(tile.shape[1])
    last = np.uint64(cells.size) - width
    for row in range(0, len(tile), 8):
        r0 = np.uint64(row) * width
        r1, r2 = min(last, r0 + width), min(last, r0 + width + width)
        r3, r4 = min(last, r2 + width), min(last, r2 + width + width)
        r5, r6 = min(last, r4 + width), min(last, r4 + width + width)
        r7 = min(last, r6 + width)
        a = b = c = d = e = f = g = h = np.uint64(root)
        while True:
            before = a + b + c + d + e + f + g + h
            a, b = _step(cells, r0, steps, rules, by_runs, a), _step(cells, r1, steps, rules, by_runs, b)
            c, d = _step(cells, r2, steps, rules, by_runs, c), _step(cells, r3, steps, rules, by_runs, d)
            e, f = _step(cells, r4, steps, rules, by_runs, e), _step(cells, r5, steps, rules, by_runs, f)
            g, h = _step(cells, r6, steps, rules, by_runs, g), _step(cells, r7, steps, rules, by_runs, h)
            if a + b + c + d + e + f + g + h == before:  # Children come after their parents.
                break
        for lane, place in enumerate((a, b, c, d, e, f, g, h)):
            reached[np.uint64(row + lane)] = place


@kernel
def _sweep(columns: Codes, tree: NDArray[Any], rules: Words, root: int, places: Codes) -> None:
    """Find each row's node in a small tree. Every node looks at every row, but a vector of them at a time."""
    places[:] = 0
    for index in range(len(tree)):
        node = tree[index]
        if node.rule != LEAF_RULE:
            codes, here, left = columns[node.feature], np.uint8(index), np.uint8(node.left - root)
            start, width = node.first, node.width
            if width:
                for row in range(places.size):
                    child = np.uint8(left + np.uint8(np.uint8(codes[row] - start) < width))
                    places[row] = child if places[row] == here else places[row]
            else:
                for row in range(places.size):
                    if places[row] == here:
                        places[row] = left + goes_right(rules, node.rule, codes[row])


@kernel
def mean_leaves(
    codes: Codes, nodes: NDArray[Any], steps: NDArray[Any], by_runs: bool, rules: Words, leaves: Floats32, roots: Ints
) -> Floats:
    """Average each row's leaves over the trees that start at `roots`. leaves: (n_leaves, n_classes).

    by_runs: whether every step but a leaf has a run.
    """
    sums, ends = np.zeros((leaves.shape[1], codes.shape[0])), np.append(roots[1:], len(nodes))
    reached = np.empty(min(len(codes), _TILE_ROWS) + 8, np.uint32)
    values, may_sweep = np.zeros(_MOST_SWEPT_NODES), (ends - roots <= _MOST_SWEPT_NODES).sum() > codes.shape[1] // 16
    for start in range(0, codes.shape[0], _TILE_ROWS):
        tile = codes[start : start + _TILE_ROWS]
        sweeps = may_sweep and len(tile) >= _FEWEST_SWEPT_ROWS
        columns, small_places = tile[: len(tile) * sweeps].T.copy(), np.empty(len(tile), np.uint8)
        for tree in range(roots.size):
            root, end = roots[tree], ends[tree]
            is_swept = sweeps and end - root <= _MOST_SWEPT_NODES
            if is_swept:
                _sweep(columns, steps[root:end], rules, root, small_places)
            elif by_runs:  # A constant in each call, so that each is compiled without the test.
                _walk(tile, steps, rules, True, root, reached)
            else:
                _walk(tile, steps, rules, False, root, reached)
            for label in range(leaves.shape[1]):
                class_sums = sums[label, start:]
                if not is_swept:
                    for row in range(len(tile)):
                        class_sums[row] += leaves[nodes[reached[row]].left, label]
                    continue
                for index in range(end - root):
                    node = nodes[root + index]
                    values[index] = leaves[node.left, label] if node.rule == LEAF_RULE else 0
                if values[: end - root].any():  # A boosted tree speaks for one class.
                    for row in range(len(tile)):
                        class_sums[row] += values[small_places[row]]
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
