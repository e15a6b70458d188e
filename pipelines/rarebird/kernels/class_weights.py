"""Tune a weight per class, for the rule that predicts the highest weighted probability."""

import numpy as np

from rarebird.arrays import Floats
from rarebird.kernels.jit import inline_kernel, kernel, signed

_MOST_SWEEPS = 10
_PRIOR_ROWS = 0.5  # Keeps a recall of 0 from hiding every other class's.


@inline_kernel
def _worth(n_right: float, by_recall: bool) -> float:
    return np.log(max(n_right, 0) + _PRIOR_ROWS) if by_recall else n_right


@kernel
def _best_offset(logs: Floats, counts: Floats, offsets: Floats, label: int, by_recall: bool) -> float:
    """Try every offset of one class at which some row changes over to it."""
    gaps, rivals, n_right = np.empty(len(logs)), np.empty(len(logs), np.int64), np.zeros(offsets.size)
    for row in range(len(logs)):
        highest = -np.inf
        for other in range(offsets.size):
            if other != label and logs[row, other] + offsets[other] > highest:
                highest, rivals[row] = logs[row, other] + offsets[other], other
        gaps[row] = highest - logs[row, label]
        n_right[rivals[row]] += counts[row, rivals[row]]
    order = np.argsort(gaps, kind="mergesort")
    gain, best_gain, best, present_gain = 0.0, 0.0, gaps[order[0]] - 1, 0.0
    for i in range(order.size):
        row = signed(order[i])
        for changed, by in ((label, counts[row, label]), (rivals[row], -counts[row, rivals[row]])):
            gain += _worth(n_right[changed] + by, by_recall) - _worth(n_right[changed], by_recall)
            n_right[changed] += by
        following = gaps[order[i + 1]] if i + 1 < order.size else gaps[row] + 2
        if gaps[row] < offsets[label]:
            present_gain = gain
        if gain > best_gain and following > gaps[row] + 1e-9:
            best_gain, best = gain, (gaps[row] + following) / 2
    return best if best_gain > present_gain + 1e-9 else offsets[label]


@kernel
def tune_offsets(logs: Floats, counts: Floats, offsets: Floats, by_recall: bool) -> None:
    """Move the log weights, one class at a time, to raise the product of the recalls, or else the accuracy.

    logs: (n, n_classes) finite log-probabilities. counts: (n, n_classes), the true classes of those rows.
    """
    for _ in range(_MOST_SWEEPS):
        before = offsets.copy()
        for label in range(offsets.size):
            if counts[:, label].any():
                offsets[label] = _best_offset(logs, counts, offsets, label, by_recall)
        if (offsets == before).all():
            break
