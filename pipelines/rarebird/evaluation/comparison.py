"""Rank candidates that were scored on the same folds, with intervals and paired tests."""

from statistics import median

import numpy as np
import scipy

from rarebird.arrays import Floats
from rarebird.evaluation.metrics import Rates
from rarebird.io import Record


class Resources(Record):
    """What a candidate takes on one fold. A stage that candidates share counts in full for each."""

    preprocessing_seconds: float
    training_seconds: float
    prediction_seconds: float
    peak_megabytes: float
    model_megabytes: float


class Trial(Resources, Rates):
    """One candidate on one fold."""

    candidate: str
    set: str
    fold: int


class RankedCandidate(Resources):
    """A candidate's mean score, and the medians of what it takes."""

    name: str
    mean: float
    interval: list[float]
    p: float | None  # Against the best.
    by_set: list[float]


class Comparison(Record):
    """`comparison.json`"""

    format: int = 1
    metric: str
    sets: list[str]
    candidates: list[RankedCandidate]  # The best first.
    trials: list[Trial]


def _standard_error(values: Floats, are_folds: bool) -> float:
    """Folds share most of their training rows, so they vary less than fresh samples would (Nadeau and Bengio)."""
    return float(np.sqrt(values.var(ddof=1) * (1 / values.size + are_folds / (values.size - 1))))


def interval(values: Floats, are_folds: bool) -> list[float]:
    """Of the mean of a score from 0 to 1, at 95 %."""
    reach = scipy.stats.t.ppf(0.975, values.size - 1) * _standard_error(values, are_folds)
    return np.clip(values.mean() + np.array([-reach, reach]), 0, 1).tolist()


def _p_value(differences: Floats, are_folds: bool) -> float:
    if not differences.any():
        return 1.0
    if not are_folds:
        return float(scipy.stats.wilcoxon(differences).pvalue)
    statistic = abs(differences.mean()) / max(_standard_error(differences, are_folds), 1e-300)
    return float(2 * scipy.stats.t.sf(statistic, differences.size - 1))


def p_values(best: Floats, others: Floats, are_folds: bool) -> list[float]:
    """others: (n_candidates, n). Two-sided, and adjusted for their number by Holm's method."""
    raw = np.array([_p_value(best - other, are_folds) for other in others])
    order, adjusted = np.argsort(raw), np.empty(raw.size)
    adjusted[order] = np.maximum.accumulate(raw[order] * np.arange(raw.size, 0, -1))
    return np.minimum(1, adjusted).tolist()


def rank(trials: list[Trial], names: list[str], sets: list[str], metric: str) -> Comparison:
    def scores(name: str, data: str) -> list[float]:
        return [getattr(trial, metric) for trial in trials if (trial.candidate, trial.set) == (name, data)]

    by_set = np.array([[np.mean(scores(name, data)) for data in sets] for name in names])
    are_folds = len(sets) == 1
    samples = np.array([scores(name, sets[0]) for name in names]) if are_folds else by_set
    best, *others = np.argsort(-samples.mean(axis=1), kind="stable").tolist()
    ranked = []
    for i, p in zip([best, *others], [None, *p_values(samples[best], samples[others], are_folds)], strict=True):
        tried = [trial for trial in trials if trial.candidate == names[i]]
        medians = {key: median(getattr(trial, key) for trial in tried) for key in Resources.model_fields}
        mean, bounds = samples[i].mean(), interval(samples[i], are_folds)
        ranked.append(RankedCandidate(name=names[i], mean=mean, interval=bounds, p=p, by_set=by_set[i], **medians))
    return Comparison(metric=metric, sets=sets, candidates=ranked, trials=trials)
