"""A matrix product in which each row's result does not depend on the rows beside it."""

import numpy as np

from rarebird.arrays import Floats
from rarebird.kernels.jit import vector_kernel


@vector_kernel
def affine(rows: Floats, matrix: Floats, offsets: Floats) -> Floats:
    """rows @ matrix.T + offsets"""
    result = np.empty((len(rows), len(matrix)))
    for row in range(len(rows)):
        for out in range(len(matrix)):
            total = 0.0
            for i in range(rows.shape[1]):
                total += rows[row, i] * matrix[out, i]
            result[row, out] = total + offsets[out]
    return result
