"""How much single features and pairs of them say about the class."""

import math

import numpy as np

from rarebird.arrays import Floats, Floats32, Ints, Ints32
from rarebird.kernels.jit import inline_kernel, kernel, vector_kernel
from rarebird.kernels.summary import systematic_sample
from rarebird.kernels.trees.splits import entropy_table

_TELLING_CORRELATION = 0.15  # Taking out less would mostly add the other term's noise.
_XLOGX = entropy_table(2**15)
_GLANCE_ROWS = 4096
_STEPS, _FAR = 256, 16  # Of the table of log(1 + exp(-x)): its entries for each unit of x, and where it ends.
_SOFTPLUS = np.log1p(np.exp(-np.arange(_STEPS * _FAR + 2) / _STEPS)).astype(np.float32)


@inline_kernel
def _xlogx(count: int) -> float:
    return _XLOGX[np.uint64(count)] if count < _XLOGX.size else count * np.log(count)


@inline_kernel
def _g_within(counts: Ints, rows: tuple[int, int], columns: tuple[int, int]) -> tuple[float, int]:
    """`g_statistic` of a part of the table, without the cost of a view."""
    information, n_rows, n_cells, n_classes = 0.0, 0, 0, 0
    for i in range(np.uint64(rows[0]), np.uint64(rows[1])):
        for j in range(np.uint64(columns[0]), np.uint64(columns[1])):
            in_cell = 0
            for label in range(len(counts)):
                in_cell += counts[label, i, j]
                information += _xlogx(counts[label, i, j])
            information -= _xlogx(in_cell)
            n_cells += in_cell > 0
    for label in range(len(counts)):
        in_class = 0
        for i in range(np.uint64(rows[0]), np.uint64(rows[1])):
            for j in range(np.uint64(columns[0]), np.uint64(columns[1])):
                in_class += counts[label, i, j]
        information -= _xlogx(in_class)
        n_rows += in_class
        n_classes += in_class > 0
    return 2 * (information + _xlogx(n_rows)), (n_cells - 1) * (n_classes - 1)


@kernel
def g_statistic(counts: Ints) -> tuple[float, int]:
    """The G-test of class against cell, and its degrees of freedom. counts: (n_classes, n, m)."""
    return _g_within(counts, (0, counts.shape[1]), (0, counts.shape[2]))


@kernel
def single_tests(counts: Ints, starts: Ints) -> tuple[Floats, Ints]:
    """`g_statistic` of each feature. counts: (n_classes, n_values). starts: each feature's first value."""
    statistics, freedoms = np.empty(starts.size - 1), np.empty(starts.size - 1, np.int64)
    table = counts.reshape(len(counts), 1, -1)
    for feature in range(starts.size - 1):
        statistics[feature], freedoms[feature] = _g_within(table, (0, 1), (starts[feature], starts[feature + 1]))
    return statistics, freedoms


@kernel
def neg_log_p(statistic: float, freedom: int) -> float:
    """About -log p of a chi-squared statistic (Wilson and Hilferty), with no underflow."""
    if freedom < 1 or statistic <= 0:
        return 0.0
    variance = 2 / (9 * freedom)
    z = ((statistic / freedom) ** (1 / 3) - 1 + variance) / np.sqrt(variance)
    return z * z / 2 + np.log(z * np.sqrt(2 * np.pi)) if z > 30 else -np.log(math.erfc(z / np.sqrt(2)) / 2)


@kernel
def pair_neg_log_ps(counts: Ints, starts: Ints, first: int, alone: Floats, freedom: Ints, least: float) -> Floats:
    """-log p of what each pair tells beyond its two features alone.

    counts: (n_classes, n, m), a stripe of pair counts whose rows are the values of features `first` on.
    starts: each feature's first value, up to the stripe's end. alone, freedom: per feature, from
    `g_statistic`. Returns [a - first, b] for features b < a, and 0 elsewhere or where it is plainly below `least`.
    """
    stop = starts.size - 1
    neg_log_ps = np.zeros((stop - first, stop))
    for a in range(first, stop):
        low, high = starts[a] - starts[first], starts[a + 1] - starts[first]
        for b in range(a):
            statistic, n_free = _g_within(counts, (low, high), (starts[b], starts[b + 1]))
            statistic, n_free = statistic - alone[a] - alone[b], n_free - freedom[a] - freedom[b]
            if statistic > n_free - 1 + least:
                neg_log_ps[a - first, b] = neg_log_p(statistic, n_free)
    return neg_log_ps


@vector_kernel
def _mean_product(a: Floats32, b: Floats32) -> float:
    total = np.float32(0)
    for i in range(a.size):
        total += a[i] * b[i]
    return float(total)


@kernel
def take_out_repeats(terms: Floats32, row_weights: Floats32) -> None:
    """Strongest term first, subtract from all weaker ones what they share with it (Gram and Schmidt).

    terms: (n_terms, n_rows), log-likelihood ratios signed so that larger is right. Such a ratio's
    mean is about half its variance; what is left of a term is scaled to that again.
    """
    means = np.array([_mean_product(term, row_weights) for term in terms])
    variances = np.array([_mean_product(term, term * row_weights) for term in terms]) - means**2
    explained, is_open = np.zeros(len(terms)), np.ones(len(terms), np.bool_)
    # A few rows, drawn by weight, stay in the cache and show that most pairs share nothing.
    glance = np.ascontiguousarray(terms[:, systematic_sample(row_weights.astype(np.float64), _GLANCE_ROWS)])
    for _ in range(len(terms)):
        scales = np.where(explained > 0, np.minimum(1, np.maximum(0, 2 * means / (variances + 1e-9))), 1)
        strongest = np.argmax(np.where(is_open, scales * means, -np.inf))
        is_open[strongest] = False
        centred = (terms[strongest] - np.float32(means[strongest])) * row_weights
        glanced = (glance[strongest] - np.float32(means[strongest])) / np.float32(_GLANCE_ROWS)
        for other in np.flatnonzero(is_open & (scales[strongest] * means[strongest] > 0)):
            least = (_TELLING_CORRELATION / 3) ** 2 * variances[other] * variances[strongest]
            if _mean_product(glance[other], glanced) ** 2 < least:
                continue
            covariance = _mean_product(terms[other], centred)
            slope = covariance / (variances[strongest] + 1e-9)
            if slope * covariance > _TELLING_CORRELATION**2 * variances[other] > 0:
                terms[other] -= np.float32(slope) * terms[strongest]
                glance[other] -= np.float32(slope) * glance[strongest]
                means[other] -= slope * means[strongest]
                variances[other] -= slope * covariance
                explained[other] += slope * covariance
        terms[strongest] *= np.float32(scales[strongest])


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
        place = min(abs(margins[row]), np.float32(_FAR)) * np.float32(_STEPS)
        below = np.uint32(place)
        near, far = _SOFTPLUS[below], _SOFTPLUS[below + np.uint32(1)]
        between = near + (far - near) * (place - np.float32(below))
        loss += row_weights[row] * (between - min(margins[row], np.float32(0)))
    return loss
