"""How far a batch's codes lie from those that a model was trained on: the population stability index."""

import numpy as np
from scipy.special import chdtri

from rarebird.arrays import MISSING, Floats, Ints
from rarebird.features.discretiser import spread_levels
from rarebird.kernels.binning import group_by_mass

_N_LEVELS = 10
_LEAST_SHARE = 1e-4
_FALSE_ALARMS = 1e-4


def stability_index(shares: Floats, counts: Ints, n_trained: float) -> tuple[float, float]:
    """PSI over the training rows' tenths and missing, and how much of it chance could give to so few rows.

    shares, counts: (256,) by code, of about n_trained training rows and of the batch.
    """
    known = np.flatnonzero(shares[MISSING + 1 :]) + MISSING + 1
    levels = np.zeros(shares.size, np.int64)
    levels[MISSING + 1 :] = 1 + spread_levels(known, group_by_mass(shares[known], _N_LEVELS)) if known.size else 1
    expected, found, n_rows = np.bincount(levels, shares), np.bincount(levels, counts), counts.sum()
    # One row more, spread as expected, keeps an empty level finite.
    found, expected = np.maximum((found + expected) / (n_rows + 1), _LEAST_SHARE), np.maximum(expected, _LEAST_SHARE)
    chance = chdtri(max(1, np.count_nonzero(expected > _LEAST_SHARE) - 1), _FALSE_ALARMS) * (1 / n_rows + 1 / n_trained)
    return float(((found - expected) * np.log(found / expected)).sum()), float(chance)
