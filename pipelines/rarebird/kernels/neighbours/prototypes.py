"""The inner loops of the methods that move prototypes."""

import numpy as np

from rarebird.arrays import Codes, Floats, Floats32, Ints, Ints32
from rarebird.kernels.jit import kernel
from rarebird.kernels.neighbours.search import NO_NEIGHBOUR, TILE, nearest

_WINDOW, _EPSILON = 0.2, 0.1  # LVQ3's.


@kernel
def share_right(found: Ints32, labels: Codes, truth: Codes, weights: Floats) -> float:
    """The weighted share of the rows whose nearest prototype has their class. found: NO_NEIGHBOUR is wrong."""
    right = total = 0.0
    for row in range(truth.size):
        right += weights[row] * ((found[row] != NO_NEIGHBOUR) & (labels[found[row]] == truth[row]))
        total += weights[row]
    return right / total


@kernel
def move_toward_rows(
    prototypes: Floats32, labels: Codes, rows: Floats32, starts: Ints, scale: float, draws: Floats
) -> Floats32:
    """IPADE's trial: x + K(a - x) + K·scale·(b - c), for three different rows of x's class.

    starts: where each class begins among the rows. draws: (n_prototypes, 4) uniforms.
    """
    moved = np.empty_like(prototypes)
    for i in range(len(prototypes)):
        first, n_rows = starts[labels[i]], starts[labels[i] + 1] - starts[labels[i]]
        a, to_b, to_c = int(draws[i, 0] * n_rows), int(draws[i, 1] * (n_rows - 1)), int(draws[i, 2] * (n_rows - 2))
        to_c += to_c >= to_b
        b, c = rows[first + (a + 1 + to_b) % n_rows], rows[first + (a + 1 + to_c) % n_rows]
        for j in range(prototypes.shape[1]):
            step = rows[first + a, j] - prototypes[i, j] + scale * (b[j] - c[j])
            moved[i, j] = min(1.0, max(0.0, prototypes[i, j] + draws[i, 3] * step))
    return moved


@kernel
def pull_and_push(prototypes: Floats32, labels: Codes, rows: Floats32, truth: Codes, rate: float) -> None:
    """A pass of LVQ3. Each row moves its two nearest prototypes, which are found for a tile of rows at once."""
    for start in range(0, len(rows) if len(prototypes) > 1 else 0, TILE):
        pairs, squares = nearest(rows[start : start + TILE], prototypes, 2, False)
        for i in range(len(pairs)):
            row, label = rows[start + i], truth[start + i]
            n_right = (labels[pairs[i, 0]] == label) + (labels[pairs[i, 1]] == label)
            is_near_border = squares[i, 0] > ((1 - _WINDOW) / (1 + _WINDOW)) ** 2 * squares[i, 1]
            if n_right == 2 or (n_right == 1 and is_near_border):
                for moved in pairs[i]:
                    step = _EPSILON * rate if n_right == 2 else rate if labels[moved] == label else -rate
                    for j in range(row.size):
                        position = prototypes[moved, j] + step * (row[j] - prototypes[moved, j])
                        prototypes[moved, j] = min(1.0, max(0.0, position))
