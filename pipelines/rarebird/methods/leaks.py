"""Find features that all but give the label away."""

import numpy as np

from rarebird.kernels.binning import count_codes
from rarebird.methods.classes import N_CLASSES, POSITIVE
from rarebird.methods.encoding import balanced_weights
from rarebird.methods.selectors.base import Sample
from rarebird.methods.selectors.evidence_fitness import N_FOLDS, log_ratios

_SUSPICIOUS_ACCURACY = 0.99
_FEWEST_RARE_ROWS = 10


def find_leaks(sample: Sample) -> list[str]:
    """Those that alone reach a balanced accuracy of 99 %."""
    if np.bincount(sample.labels).min() < _FEWEST_RARE_ROWS:
        return []
    counts = count_codes(sample.codes, sample.labels, N_CLASSES)
    at_best = (counts / counts.sum(axis=2, keepdims=True)).max(axis=1).sum(axis=1) / N_CLASSES
    folds, weights = sample.deal(N_FOLDS, np.uint64(0)), balanced_weights(sample.labels)
    leaks = []
    for feature in np.flatnonzero(at_best >= _SUSPICIOUS_ACCURACY).tolist():
        codes = sample.codes[:, feature].astype(np.int64)
        # A lookup of its values must hold on other rows; a single threshold can hardly overfit.
        is_flagged = log_ratios(codes, sample.labels, folds) > 0
        by_lookup = np.average(is_flagged == (sample.labels == POSITIVE), weights=weights)
        below = np.cumsum(counts[feature], axis=1) / counts[feature].sum(axis=1, keepdims=True)
        by_threshold = 0 if sample.encoding.is_nominal[feature] else (1 + np.abs(below[1] - below[0]).max()) / 2
        if max(by_lookup, by_threshold) >= _SUSPICIOUS_ACCURACY:
            leaks.append(sample.encoding.names[feature])
    return leaks
