"""Tell when a table's last rows have so few positives that their labels cannot all have arrived."""

import numpy as np
from scipy.special import pdtr

from rarebird.arrays import Ints

_TAIL_SHARES = np.linspace(0.01, 0.25, 25)
_LEAST_SURPRISE = 1e-4
_SHORTFALL = 0.5


def first_unlabelled_bucket(counts: Ints) -> int | None:
    """counts: (n_classes, n_buckets), in order of time.

    Rates swing from week to week, so a tail is held against the poorest earlier stretch of as many rows.
    """
    sizes = counts.sum(axis=0)
    rows, rare = (np.cumsum(each) for each in (sizes, sizes - counts[counts.sum(axis=1).argmax()]))
    best, best_deficit = None, 0.0
    for last_before in np.unique(np.searchsorted(rows, rows[-1] * (1 - _TAIL_SHARES))).tolist():
        n_before, n_tail, n_found = rows[last_before], rows[-1] - rows[last_before], rare[-1] - rare[last_before]
        if not 0 < n_tail <= n_before / 2:
            continue
        starts = np.linspace(0, n_before - n_tail, 200)
        poorest = (np.interp(starts + n_tail, rows, rare) - np.interp(starts, rows, rare)).min()
        expected = rare[last_before] * n_tail / n_before
        is_short = n_found < _SHORTFALL * poorest and pdtr(n_found, expected) < _LEAST_SURPRISE
        # The deficit grows for as long as the tail reaches back into rows with under half of the usual rate.
        if is_short and (deficit := _SHORTFALL * expected - n_found) > best_deficit:
            best, best_deficit = last_before + 1, deficit
    return best
