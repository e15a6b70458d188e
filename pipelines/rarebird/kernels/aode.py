"""Prediction with averaged one-dependence estimators, in logs so that wide rows cannot underflow."""

import numpy as np

from rarebird.arrays import Bools, Codes, Floats, Floats32, Ints32
from rarebird.kernels.counting import NO_VALUE
from rarebird.kernels.jit import kernel, vector_kernel

_TILE_CELLS = 1 << 17


@vector_kernel
def _sum_at(table: Floats32, positions: Ints32) -> float:
    total = 0.0
    for i in range(positions.size):
        total += table[np.uint32(positions[i])]
    return total


@kernel
def aode_log_scores(
    codes: Codes, value_of: Ints32, is_parent: Bools, log_tables: Floats32, log_priors: Floats
) -> Floats:
    """Return (n_rows, n_classes) log scores, each row's up to a constant.

    value_of: (n_features, 256). is_parent: (n_values,), whether a value is frequent enough.
    log_tables[y, p, v] is log P(v | y, p) and log_priors[y, p] is log P(y, p). Both have one more
    parent, last, that holds naive Bayes; log_tables also has one more child, last, of zeros.
    """
    n_rows, n_features = codes.shape
    n_classes, n_values = log_priors.shape[0], is_parent.size
    scores = np.empty((n_rows, n_classes))
    n_tile = max(1, _TILE_CELLS // n_features)
    values = np.empty((n_tile, n_features), np.int32)
    terms = np.empty((n_tile, n_features))
    for start in range(0, n_rows, n_tile):
        n = min(n_tile, n_rows - start)
        for row in range(n):
            for feature in range(n_features):
                value = value_of[feature, codes[start + row, feature]]
                values[row, feature] = n_values if value == NO_VALUE else value
        for y in range(n_classes):
            # Parent by parent, so that its few table rows stay in cache for all the tile's rows.
            for feature in range(n_features):
                for row in range(n):
                    parent = values[row, feature]
                    terms[row, feature] = -np.inf
                    if parent < n_values and is_parent[parent]:
                        children = _sum_at(log_tables[y, parent], values[row])
                        terms[row, feature] = log_priors[y, parent] + children
            for row in range(n):
                peak = terms[row].max()
                if peak == -np.inf:
                    children = _sum_at(log_tables[y, n_values], values[row])
                    scores[start + row, y] = log_priors[y, n_values] + children
                else:
                    total = 0.0
                    for feature in range(n_features):
                        total += np.exp(terms[row, feature] - peak)
                    scores[start + row, y] = peak + np.log(total)
    return scores
