"""Nearest-neighbour search."""

import numpy as np

from rarebird.arrays import Floats32, Ints
from rarebird.kernels.jit import vector_kernel

NO_NEIGHBOUR = -1


@vector_kernel
def nearest_other(queries: Floats32, references: Floats32, weights: Floats32) -> Ints:
    """For each query, the reference with the least positive Σ weight · difference².

    A reference at distance 0 is the row itself or a copy, and never counts. Ties go to the lowest
    index. queries: (n, n_features); references: (m, n_features); weights: (n_features,).
    """
    nearest = np.full(queries.shape[0], NO_NEIGHBOUR, np.int64)
    least = np.full(queries.shape[0], np.inf, np.float32)
    for reference in range(references.shape[0]):
        for query in range(queries.shape[0]):
            distance = np.float32(0)
            for feature in range(weights.size):
                difference = queries[query, feature] - references[reference, feature]
                distance += weights[feature] * difference * difference
            if 0 < distance < least[query]:
                least[query], nearest[query] = distance, reference
    return nearest
