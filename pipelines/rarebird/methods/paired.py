"""Intervals and paired tests for candidates that were scored on the same folds."""

import numpy as np
from scipy import stats

from rarebird.arrays import Floats


def _standard_error(values: Floats, are_folds: bool) -> float:
    """Folds share most of their training rows, so they vary less than fresh samples would (Nadeau and Bengio)."""
    return float(np.sqrt(values.var(ddof=1) * (1 / values.size + are_folds / (values.size - 1))))


def interval(values: Floats, are_folds: bool) -> list[float]:
    """Of the mean of a score from 0 to 1, at 95 %."""
    reach = stats.t.ppf(0.975, values.size - 1) * _standard_error(values, are_folds)
    return np.clip(values.mean() + np.array([-reach, reach]), 0, 1).tolist()


def _p_value(differences: Floats, are_folds: bool) -> float:
    if not differences.any():
        return 1.0
    if not are_folds:
        return float(stats.wilcoxon(differences).pvalue)
    statistic = abs(differences.mean()) / max(_standard_error(differences, are_folds), 1e-300)
    return float(2 * stats.t.sf(statistic, differences.size - 1))


def p_values(best: Floats, others: Floats, are_folds: bool) -> list[float]:
    """others: (n_candidates, n). Two-sided, and adjusted for their number by Holm's method."""
    raw = np.array([_p_value(best - own, are_folds) for own in others])
    order, adjusted = np.argsort(raw), np.empty(raw.size)
    adjusted[order] = np.maximum.accumulate(raw[order] * np.arange(raw.size, 0, -1))
    return np.minimum(1, adjusted).tolist()
