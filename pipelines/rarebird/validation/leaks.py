"""Find features that all but give the label away."""

import numpy as np

from rarebird.features.sample import Sample
from rarebird.selection.base import FEW_ROWS
from rarebird.selection.contrasts import Contrasts

_SUSPICIOUS_ACCURACY = 0.99


def find_leaks(sample: Sample) -> list[str]:
    """Those that alone reach a balanced accuracy of 99 %, on the classes that have more than a few rows."""
    is_judged = np.bincount(sample.labels) >= FEW_ROWS
    if is_judged.sum() < 2:
        return []
    counts = sample.code_counts[:, is_judged]
    shares = counts / counts.sum(axis=2, keepdims=True)
    at_best = shares.max(axis=1).sum(axis=1) / is_judged.sum()
    contrasts = Contrasts.of(sample, np.uint64(0))
    leaks = []
    for feature in np.flatnonzero(at_best >= _SUSPICIOUS_ACCURACY).tolist():
        # A lookup of its values must hold on other rows; thresholds can hardly overfit.
        is_right = np.heaviside(contrasts.log_ratios(sample.codes[:, feature].astype(np.int64)), 0.5)
        by_lookup = np.average(is_right, weights=contrasts.weights * is_judged[sample.labels])
        below = np.cumsum(shares[feature], axis=1)
        gaps = np.diff(below[np.argsort(below.sum(axis=1))], axis=0).max(axis=1)
        by_thresholds = 0 if sample.encoding.is_nominal[feature] else (1 + gaps.sum()) / is_judged.sum()
        if max(by_lookup, by_thresholds) >= _SUSPICIOUS_ACCURACY:
            leaks.append(sample.encoding.public_names[feature])
    return leaks
