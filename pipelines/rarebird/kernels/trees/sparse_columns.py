"""Columns that nearly always hold one code, as lists of their exceptions. A large node need visit only those."""

from typing import NamedTuple

import numpy as np

from rarebird.arrays import Codes, Ints
from rarebird.kernels.binning import count_codes
from rarebird.kernels.jit import inline_kernel, kernel
from rarebird.kernels.trees.rows import Rows

_GLANCE_ROWS = 1000
_USUAL_SHARE = 0.9


class SparseColumns(NamedTuple):
    """For each feature, the rows that do not hold its usual code, and the codes that they hold."""

    usual: Codes  # Per feature.
    starts: Ints  # (n_features + 1,): where each feature's exceptions begin. A dense one lists none.
    rows: Rows
    codes: Codes


@kernel
def count_exceptions(codes: Codes, usual: Codes, rows: Rows) -> Rows:
    """Per feature, in how many of the rows it has another code than the usual one."""
    n_found = np.zeros(usual.size, np.uint32)
    for row in rows:
        for feature in range(usual.size):
            n_found[feature] += codes[row, feature] != usual[feature]
    return n_found


@kernel
def _list_exceptions(codes: Codes, usual: Codes, features: Rows) -> tuple[Ints, Rows, Codes]:
    n_found = count_exceptions(codes, usual, np.arange(len(codes) if features.size else 0).astype(np.uint32))
    starts = np.zeros(usual.size + 1, np.int64)
    starts[features + 1] = n_found[features]
    starts = np.cumsum(starts)
    rows, listed, ends = np.empty(starts[-1], np.uint32), np.empty(starts[-1], np.uint8), starts.astype(np.uint64)
    for row in range(len(codes)):
        for feature in features:
            if codes[row, feature] != usual[feature]:
                rows[ends[feature]], listed[ends[feature]] = row, codes[row, feature]
                ends[feature] += np.uint64(1)
    return starts, rows, listed


def find_sparse_columns(codes: Codes) -> SparseColumns:
    glance = codes[:: len(codes) // _GLANCE_ROWS + 1].copy()
    counts = count_codes(glance, np.zeros(len(glance), np.uint8), 1)[:, 0]
    usual, is_sparse = counts.argmax(axis=1).astype(np.uint8), counts.max(axis=1) >= _USUAL_SHARE * len(glance)
    return SparseColumns(usual, *_list_exceptions(codes, usual, np.flatnonzero(is_sparse).astype(np.uint32)))


@inline_kernel
def is_shorter(sparse: SparseColumns, feature: int, n_rows: int) -> bool:
    """Whether the feature has a list, and it is less work than so many rows."""
    return 0 < sparse.starts[feature + 1] - sparse.starts[feature] < n_rows


@kernel
def fill_from_exceptions(sparse: SparseColumns, feature: int, by_row: Ints, total: int, histogram: Ints) -> None:
    """by_row: the tally of each of the node's rows, and 0 for the others."""
    for i in range(np.uint64(sparse.starts[feature]), np.uint64(sparse.starts[feature + 1])):
        histogram[sparse.codes[i]] += by_row[sparse.rows[i]]
        total -= by_row[sparse.rows[i]]
    histogram[sparse.usual[feature]] = total


@kernel
def spell_out(sparse: SparseColumns, feature: int, column: Codes) -> None:
    """column: (n_rows, 1). It stays in the cache, as a column of the whole table would not."""
    column[:] = sparse.usual[feature]
    for i in range(sparse.starts[feature], sparse.starts[feature + 1]):
        column[sparse.rows[i], 0] = sparse.codes[i]
