"""Prediction with Bayesian network classifiers, in logs so that wide rows cannot underflow.

Rows come as *values* (see `counting`), numbered by `starts`: feature f's are starts[f] to starts[f + 1].
A *parent set* is a row of features, padded with NO_PARENT. Its joint values are numbered from its offset.
"""

import numpy as np

from rarebird.arrays import Codes, Floats, Floats32, Ints, Ints32
from rarebird.kernels.counting import NO_VALUE
from rarebird.kernels.jit import inline_kernel, kernel, vector_kernel

NO_PARENT = -1
_TILE_CELLS = 1 << 17


@kernel
def as_values(codes: Codes, value_of: Ints32) -> Ints32:
    values = np.empty(codes.shape, np.int32)
    for row in range(codes.shape[0]):
        for feature in range(codes.shape[1]):
            values[row, feature] = value_of[feature, codes[row, feature]]
    return values


@kernel
def drop_implied(values: Ints32, implications: Ints, feature_of: Ints) -> None:
    """Take as missing each value that another of the row's implies. implications: sorted (value, implied) pairs."""
    firsts = np.searchsorted(implications[:, 0], np.arange(feature_of.size + 1))
    for row in values:
        for value in row.copy():
            if value != NO_VALUE:
                for implied in implications[firsts[value] : firsts[value + 1], 1]:
                    if row[feature_of[implied]] == implied:
                        row[feature_of[implied]] = NO_VALUE


@inline_kernel
def _joint_value(values: Ints32, row: int, parents: Ints, which: int, starts: Ints) -> int:
    """NO_VALUE if a parent is missing."""
    joint = 0
    for i in range(parents.shape[1]):
        parent = parents[which, i]
        if parent != NO_PARENT and joint != NO_VALUE:
            level = values[row, parent] - starts[parent]
            joint = NO_VALUE if level < 0 else joint * (starts[parent + 1] - starts[parent]) + level
    return joint


@kernel
def network_scores(
    values: Ints32, starts: Ints, parents: Ints, offsets: Ints, tables: Floats32, alone: Floats32
) -> Floats:
    """Σ log P(value | class, parents), or where a parent is missing, log P(value | class).

    tables: (n_entries, n_classes), each feature's by its parents' joint value, then by level.
    alone: (n_values, n_classes).
    """
    scores = np.zeros((len(values), alone.shape[1]))
    for row in range(len(values)):
        for feature in range(values.shape[1]):
            value = values[row, feature]
            if value != NO_VALUE:
                joint = _joint_value(values, row, parents, feature, starts)
                entry = offsets[feature] + joint * (starts[feature + 1] - starts[feature]) + value - starts[feature]
                for y in range(scores.shape[1]):
                    scores[row, y] += alone[value, y] if joint == NO_VALUE else tables[entry, y]
    return scores


@vector_kernel
def _sum_at(table: Floats32, positions: Ints32) -> float:
    total = np.float32(0)
    for i in range(positions.size):
        total += table[np.uint32(positions[i])]
    return float(total)


@kernel
def averaged_scores(
    values: Ints32, starts: Ints, parents: Ints, offsets: Ints, tables: Floats32, priors: Floats
) -> Floats:
    """log Σ P(class, parents) · Π P(value | class, parents) over the parent sets, or -inf if none is usable.

    tables[y, j, v] is log P(v | y, j), with one more value, last, of zeros. priors[y, j] is log P(y, j), or -inf.
    """
    n_rows, n_sets = len(values), len(parents)
    scores = np.empty((n_rows, len(priors)))
    n_tile = max(64, _TILE_CELLS // max(1, values.shape[1]))
    for start in range(0, n_rows, n_tile):
        tile = values[start : start + n_tile]
        children = np.where(tile == NO_VALUE, np.int32(starts[-1]), tile)
        peaks, sums = np.full((len(priors), len(tile)), -np.inf), np.zeros((len(priors), len(tile)))
        joints = np.empty(len(tile), np.int64)
        # Set by set, so that its few table rows stay in cache for all the tile's rows.
        for which in range(n_sets):
            for row in range(len(tile)):
                joints[row] = _joint_value(tile, row, parents, which, starts)
            for y in range(len(priors)):
                for row in range(len(tile)):
                    joint = offsets[which] + joints[row]
                    if joints[row] != NO_VALUE and priors[y, joint] > -np.inf:
                        term = priors[y, joint] + _sum_at(tables[y, joint], children[row])
                        if term > peaks[y, row]:
                            sums[y, row], peaks[y, row] = sums[y, row] * np.exp(peaks[y, row] - term) + 1, term
                        else:
                            sums[y, row] += np.exp(term - peaks[y, row])
        scores[start : start + n_tile] = (peaks + np.log(sums)).T
    return scores
