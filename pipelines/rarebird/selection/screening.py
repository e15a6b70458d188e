"""Rank features by G-tests of each alone and of every pair."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from rarebird.arrays import N_CODES, Floats, Ints, Words
from rarebird.config.training import SelectSettings
from rarebird.data.training_sample import COMMON_PER_RARE
from rarebird.data.training_set import TrainingSet
from rarebird.engine import Engine
from rarebird.features.discretiser import Discretiser
from rarebird.features.sample import CodedRows, Sample
from rarebird.kernels.counting import add_pair_counts, even_stripes
from rarebird.kernels.evidence import neg_log_p, pair_neg_log_ps, single_tests
from rarebird.selection.base import Weighting

_LEVELS_ALONE = 8
# A pair's table has the product of its features' levels, so pairs get fewer. Halves show a faint
# but smooth interaction best; quarters also show one that is confined to a corner.
_LEVELS_IN_PAIRS, _CATEGORIES_IN_PAIRS = (2, 4), 6
_STRIPE_CELLS = 4_000_000
_MOST_PAIR_CELLS = 4e10  # Rows times features squared.
_KEPT_RANGE = (90, 400)
_SIGNIFICANT = -math.log(0.05)


def _thinned_for_pairs(sample: CodedRows) -> CodedRows:
    """Without those rows of the commonest class that would cost much and tell little."""
    codes, labels, is_nominal = sample.codes, sample.labels, sample.is_nominal
    common = np.flatnonzero(labels == np.bincount(labels).argmax())
    n_kept = max(COMMON_PER_RARE * (labels.size - common.size), _MOST_PAIR_CELLS / is_nominal.size**2)
    if (step := int(common.size / n_kept)) < 2:
        return sample
    rows = np.setdiff1d(np.arange(labels.size), np.setdiff1d(common, common[::step]))
    return CodedRows(codes[rows], labels[rows], is_nominal)


@dataclass(frozen=True)
class Screening:
    """What the G-tests found."""

    neg_log_ps: Floats  # Per feature: about -log p of its best test, allowing for all its pairs.
    alone: Discretiser
    # The pairs that tell more together than chance would explain, with the levels that show it.
    pairs: dict[tuple[int, int], Discretiser]

    @property
    def ranking(self) -> Ints:
        return np.argsort(-self.neg_log_ps, kind="stable")

    @property
    def n_worth_keeping(self) -> int:
        """As many features as pass their tests (Benjamini and Hochberg), within limits."""
        ranks = np.arange(1, self.neg_log_ps.size + 1)
        n_passed = ranks[self.neg_log_ps[self.ranking] >= _SIGNIFICANT + np.log(ranks.size / ranks)].max(initial=0)
        return int(np.clip(n_passed, *_KEPT_RANGE))


def _g_tests(code_counts: Ints, levels: Discretiser) -> tuple[Floats, Ints]:
    return single_tests(levels.counts_of(code_counts), levels.starts)


def _screen_stripe(
    bitsets: list[Words], starts: Ints, tests: tuple[Floats, Ints], stripe: tuple[int, int]
) -> tuple[Floats, Ints]:
    """Pair a stripe of features with all before them; return each one's best -log p and partner."""
    first, stop = stripe
    counts = np.zeros((len(bitsets), starts[stop] - starts[first], starts[stop]), np.int64)
    for class_bitsets, class_counts in zip(bitsets, counts, strict=True):
        add_pair_counts(class_bitsets, starts[first], 1, class_counts)
    # A pair counts only for what exceeds the best of so many tries by chance.
    neg_log_ps = pair_neg_log_ps(counts, starts[: stop + 1], first, *tests, math.log(max(1, starts.size - 2)))
    neg_log_ps[:, first:] += neg_log_ps[:, first:].T.copy()
    best, partners = np.zeros(starts.size - 1), np.zeros(starts.size - 1, np.int64)
    best[:first], partners[:first] = neg_log_ps[:, :first].max(axis=0), first + neg_log_ps[:, :first].argmax(axis=0)
    best[first:stop], partners[first:stop] = neg_log_ps.max(axis=1), neg_log_ps.argmax(axis=1)
    return best, partners


def _better_partners(a: tuple[Floats, Ints], b: tuple[Floats, Ints]) -> tuple[Floats, Ints]:
    b_wins = (b[0] > a[0]) | ((b[0] == a[0]) & (b[1] < a[1]))
    return np.where(b_wins, b[0], a[0]), np.where(b_wins, b[1], a[1])


def _best_partners(sample: CodedRows, levels: Discretiser, engine: Engine) -> tuple[Floats, Ints]:
    bitsets = [levels.pack(sample.codes, np.flatnonzero(sample.labels == label)) for label in range(sample.n_classes)]
    n_stripes = max(engine.n_slots, sample.n_classes * levels.n_values**2 // _STRIPE_CELLS)
    task = partial(_screen_stripe, bitsets, levels.starts, _g_tests(sample.code_counts, levels))
    return engine.reduce(task, even_stripes(sample.is_nominal.size, n_stripes), _better_partners)


def _fit_levels(sample: CodedRows, n_categories: int, n_levels: int) -> Discretiser:
    is_nominal = sample.is_nominal
    # Merging categories by their rate would make noise look like evidence.
    most_levels = np.where(is_nominal, n_categories, n_levels)
    return Discretiser.fit(sample.code_counts, is_nominal, most_levels, count_missing=True, by_rate=False)


def screen_alone(sample: CodedRows) -> Screening:
    """With no look at pairs."""
    alone = _fit_levels(sample, N_CODES, _LEVELS_ALONE)
    neg_log_ps = np.array([neg_log_p(*test) for test in zip(*_g_tests(sample.code_counts, alone), strict=True)])
    return Screening(neg_log_ps, alone, {})


def screen_features(sample: CodedRows, engine: Engine) -> Screening:
    singly, paired = screen_alone(sample), _thinned_for_pairs(sample)
    grains = [_fit_levels(sample, _CATEGORIES_IN_PAIRS, n_levels) for n_levels in _LEVELS_IN_PAIRS]
    best, partners = map(np.array, zip(*(_best_partners(paired, each, engine) for each in grains), strict=True))
    n_tries = len(grains) * max(1, sample.is_nominal.size - 1)
    in_pair = best.max(axis=0) - math.log(n_tries)  # The best of so many.
    pairs = {}
    for feature in np.flatnonzero(in_pair > _SIGNIFICANT).tolist():
        grain = best[:, feature].argmax()
        partner = int(partners[grain, feature])
        pairs[min(feature, partner), max(feature, partner)] = grains[grain]
    return Screening(np.maximum(singly.neg_log_ps, in_pair), singly.alone, pairs)


def rank(sample: Sample, table: TrainingSet | None, settings: SelectSettings, engine: Engine, seed: int) -> Weighting:
    screening = screen_features(sample, engine)
    weights = screening.neg_log_ps / (screening.neg_log_ps.max() or 1)
    return Weighting(weights, screening.ranking, screening.n_worth_keeping)
