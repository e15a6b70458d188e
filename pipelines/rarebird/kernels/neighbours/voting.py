"""How much each of a row's neighbours counts, under a Gaussian kernel."""

import numpy as np

from rarebird.arrays import Floats, Floats32, Ints32
from rarebird.kernels.jit import kernel


@kernel
def kernel_weights(rows: Floats32, references: Floats32, neighbours: Ints32, widths: Floats, multiply: bool) -> Floats:
    """The product, or else the sum, of a kernel per feature. Each row's largest weight is 1."""
    weights, logs = np.empty(neighbours.shape), np.empty(widths.size)
    for row in range(len(rows)):
        for rank, neighbour in enumerate(neighbours[row]):
            for feature in range(widths.size):
                logs[feature] = -0.5 * ((rows[row, feature] - references[neighbour, feature]) / widths[feature]) ** 2
            weights[row, rank] = logs.sum() if multiply else logs.max() + np.log(np.exp(logs - logs.max()).sum())
        weights[row] = np.exp(weights[row] - weights[row].max())
    return weights
