"""The loops of an additive model, in which each term is a table of log-odds by code."""

import numpy as np

from rarebird.arrays import N_CODES, Bools, Codes, Floats, Floats32, Ints
from rarebird.kernels.jit import kernel


@kernel
def tally_slopes(codes: Codes, odds: Floats, is_positive: Bools, weights: Floats) -> Floats:
    """Returns (256, 2): per code, the log-likelihood's slope in the log-odds, and minus its curvature."""
    sums = np.zeros((N_CODES, 2))
    for row in range(codes.size):
        miss = 1 / (1 + odds[row])
        sums[codes[row], 0] += weights[row] * (is_positive[row] - 1 + miss)
        sums[codes[row], 1] += weights[row] * miss * (1 - miss)
    return sums


@kernel
def multiply_odds(codes: Codes, factors: Floats, odds: Floats) -> None:
    for row in range(codes.size):
        odds[row] *= factors[codes[row]]


@kernel
def sum_terms(codes: Codes, singles: Floats32, pairs: Ints, cells: Codes, joint: Floats32) -> Floats:
    """singles: (n_classes, n_features, 256). pairs: (n_pairs, 2) features. cells: (n_pairs, 2, 256),
    the two parts of a row's place in joint: (n_classes, n_pairs, 256). Returns (n_rows, n_classes).
    """
    sums = np.zeros((len(codes), len(singles)))
    for label in range(len(singles) == 2, len(singles)):  # Of two classes, the first has only zeros.
        for row in range(len(codes)):
            total = 0.0
            for feature in range(codes.shape[1]):
                total += singles[label, feature, codes[row, feature]]
            for pair in range(len(pairs)):
                cell = cells[pair, 0, codes[row, pairs[pair, 0]]] + cells[pair, 1, codes[row, pairs[pair, 1]]]
                total += joint[label, pair, cell]
            sums[row, label] = total
    return sums
