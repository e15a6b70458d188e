"""Prediction with Bayesian network classifiers, in logs so that wide rows cannot underflow.

Rows come as *values* (see `counting`), numbered by `starts`: feature f's are starts[f] to starts[f + 1].
A *parent set* is a row of features, padded with NO_PARENT. Its joint values are numbered from its offset.
"""

import numpy as np
from numpy.typing import NDArray

from rarebird.arrays import Floats, Floats32, Ints, Ints32, Words
from rarebird.kernels.counting import NO_VALUE
from rarebird.kernels.jit import inline_kernel, kernel

NO_PARENT = -1
_TILE_CELLS = 1 << 17
_MOST_SURPRISE = 50.0
_HALF = np.uint64(32)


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


@inline_kernel
def _unit(n_features: int) -> float:
    """Of the fixed-point numbers: a sum over all features just fits 32 bits."""
    return _MOST_SURPRISE * max(1, n_features) / (2**32 - n_features)


def pack_logs(logs: Floats, n_features: int) -> Words:
    """(n_classes, ...) log-probabilities, two classes to a word, so that one addition serves both."""
    fixed = np.round(np.clip(-logs, 0, _MOST_SURPRISE) / _unit(n_features)).astype(np.uint64)
    fixed[: len(fixed) - 1 : 2] |= fixed[1::2] << _HALF
    return fixed[::2]


def unpack_logs(words: Words, n_classes: int, n_features: int) -> Floats:
    halves = np.stack([words & np.uint64(2**32 - 1), words >> _HALF], axis=1)
    return -_unit(n_features) * halves.reshape(-1, *words.shape[1:])[:n_classes]


@kernel
def _sum_children(table: Words, joints: Ints, children: NDArray[np.uint32], sums: Words) -> None:
    """Four at a time, in a form that is not turned into vector gathers, which are slower."""
    for row in range(joints.size):
        joint = np.uint64(joints[row])
        a = b = c = d = i = np.uint64(0)
        while i < np.uint64(children.shape[1]):
            a, b = a + table[joint, children[row, i]], b + table[joint, children[row, i + np.uint64(1)]]
            c += table[joint, children[row, i + np.uint64(2)]]
            d += table[joint, children[row, i + np.uint64(3)]]
            i += np.uint64(4)
        sums[row] = a + b + c + d


@kernel
def averaged_scores(
    values: Ints32, starts: Ints, parents: Ints, offsets: Ints, tables: Words, priors: Floats
) -> Floats:
    """log Σ P(class, parents) · Π P(value | class, parents) over the parent sets, or -inf if none is usable.

    tables[:, j, v] is log P(v | class, j) from `pack_logs`, with one more value, last, of zeros.
    priors[y, j] is log P(y, j), or -inf.
    """
    (n_rows, n_features), n_classes = values.shape, len(priors)
    scores, n_tile = np.empty((n_rows, n_classes)), max(64, _TILE_CELLS // max(1, n_features))
    unit = _unit(n_features)
    for start in range(0, n_rows, n_tile):
        tile = values[start : start + n_tile]
        children = np.full((len(tile), -(-n_features // 4) * 4), starts[-1], np.uint32)
        for row in range(len(tile)):
            for feature in range(n_features):
                if tile[row, feature] != NO_VALUE:
                    children[row, feature] = tile[row, feature]
        joints, sums = np.empty(len(tile), np.int64), np.empty(len(tile), np.uint64)
        is_usable = np.empty(len(tile), np.bool_)
        peaks, shares = np.full((n_classes, len(tile)), -np.inf), np.zeros((n_classes, len(tile)))
        # Set by set, so that its few table rows stay in cache for all the tile's rows.
        for which in range(len(parents)):
            for row in range(len(tile)):
                number = _joint_value(tile, row, parents, which, starts)
                joints[row] = 0 if number == NO_VALUE else offsets[which] + number
                is_usable[row] = (number != NO_VALUE) & (priors[0, joints[row]] > -np.inf)
            for y in range(n_classes):
                if y % 2 == 0:
                    _sum_children(tables[y // 2], joints, children, sums)
                for row in range(len(tile)):
                    if is_usable[row]:
                        term = priors[y, joints[row]] - unit * np.uint32(sums[row] >> _HALF * np.uint64(y % 2))
                        # Terms are added up relative to the largest so far.
                        peak, share = peaks[y, row], np.exp(np.float32(-abs(peaks[y, row] - term)))
                        shares[y, row] = shares[y, row] * share + 1 if term > peak else shares[y, row] + share
                        peaks[y, row] = max(peak, term)
        scores[start : start + n_tile] = (peaks + np.log(shares)).T
    return scores
