"""How much single features and pairs of them say about a two-valued class."""

import math

import numpy as np

from rarebird.arrays import Floats, Floats32, Ints, Ints32
from rarebird.kernels.jit import inline_kernel, kernel, vector_kernel


@inline_kernel
def _xlogx(count: int) -> float:
    return count * np.log(count) if count else 0.0


@inline_kernel
def _entropy(negative: int, positive: int) -> float:
    return _xlogx(negative + positive) - _xlogx(negative) - _xlogx(positive)


@kernel
def g_statistic(counts: Ints) -> tuple[float, int]:
    """The G-test of class against cell, and its degrees of freedom. counts: (2, n, m)."""
    remaining, n_filled, n_negative, n_positive = 0.0, 0, 0, 0
    for i in range(counts.shape[1]):
        for j in range(counts.shape[2]):
            negative, positive = counts[0, i, j], counts[1, i, j]
            remaining += _entropy(negative, positive)
            n_filled += negative + positive > 0
            n_negative += negative
            n_positive += positive
    return 2 * (_entropy(n_negative, n_positive) - remaining), n_filled - 1


@kernel
def surprise(statistic: float, freedom: int) -> float:
    """About -log p of a chi-squared statistic (Wilson and Hilferty), with no underflow."""
    if freedom < 1 or statistic <= 0:
        return 0.0
    variance = 2 / (9 * freedom)
    z = ((statistic / freedom) ** (1 / 3) - 1 + variance) / np.sqrt(variance)
    return z * z / 2 + np.log(z * np.sqrt(2 * np.pi)) if z > 30 else -np.log(math.erfc(z / np.sqrt(2)) / 2)


@kernel
def pair_surprises(counts: Ints, starts: Ints, first: int, alone: Floats, freedom: Ints) -> Floats:
    """The surprise of what each pair tells beyond its two features alone.

    counts: (2, n, m), a stripe of pair counts whose rows are the values of features `first` on.
    starts: each feature's first value, up to the stripe's end. alone, freedom: per feature, from
    `g_statistic`. Returns [a - first, b] for features b < a, and 0 elsewhere.
    """
    stop = starts.size - 1
    surprises = np.zeros((stop - first, stop))
    for a in range(first, stop):
        low, high = starts[a] - starts[first], starts[a + 1] - starts[first]
        for b in range(a):
            statistic, n_free = g_statistic(counts[:, low:high, starts[b] : starts[b + 1]])
            surprises[a - first, b] = surprise(statistic - alone[a] - alone[b], n_free - freedom[a] - freedom[b])
    return surprises


@vector_kernel
def weighted_log_loss(weights: Floats, terms: Floats32, owners: Ints32, row_weights: Floats32) -> float:
    """The log-loss of a weighted sum of log-likelihood ratios.

    terms: (n_terms, n_rows), signed so that larger is right. owners: (n_terms, 2), the features
    whose weights multiply a term; the two are the same for a single feature's term.
    """
    margins = np.zeros(terms.shape[1], np.float32)
    for term in range(terms.shape[0]):
        a, b = owners[term, 0], owners[term, 1]
        weight = np.float32(weights[a] if a == b else weights[a] * weights[b])
        if weight > 0:
            for row in range(margins.size):
                margins[row] += weight * terms[term, row]
    loss = 0.0
    for row in range(margins.size):
        margin = margins[row]
        loss += row_weights[row] * (np.log(np.float32(1) + np.exp(-abs(margin))) - min(margin, 0))
    return loss
