"""Rank features by G-tests of each alone and of every pair."""

import math
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from rarebird.arrays import N_CODES, Bools, Codes, Floats, Ints, Words
from rarebird.engine import Engine
from rarebird.kernels.binning import count_codes
from rarebird.kernels.counting import add_pair_counts, even_stripes
from rarebird.kernels.evidence import pair_surprises, single_tests, surprise
from rarebird.methods.levels import Levels
from rarebird.methods.sampling import COMMON_PER_RARE

_LEVELS_ALONE = 8
# A pair's table has the product of its features' levels, so pairs get fewer. Halves show a faint
# but smooth interaction best; quarters also show one that is confined to a corner.
_LEVELS_IN_PAIRS, _CATEGORIES_IN_PAIRS = (2, 4), 6
_STRIPE_CELLS = 4_000_000
_MOST_PAIR_CELLS = 4e10  # Rows times features squared.
_KEPT_RANGE = (90, 400)
_TELLING = -math.log(0.05)


@dataclass(frozen=True)
class Coded:
    codes: Codes
    labels: Codes
    is_nominal: Bools

    @property
    def n_classes(self) -> int:
        return int(self.labels.max()) + 1

    @cached_property
    def code_counts(self) -> Ints:
        return count_codes(self.codes, self.labels, self.n_classes)

    def for_pairs(self) -> "Coded":
        """Without those rows of the commonest class that would cost much and tell little."""
        common = np.flatnonzero(self.labels == np.bincount(self.labels).argmax())
        n_kept = max(COMMON_PER_RARE * (self.labels.size - common.size), _MOST_PAIR_CELLS / self.is_nominal.size**2)
        if (step := int(common.size / n_kept)) < 2:
            return self
        rows = np.setdiff1d(np.arange(self.labels.size), np.setdiff1d(common, common[::step]))
        return Coded(self.codes[rows], self.labels[rows], self.is_nominal)


@dataclass(frozen=True)
class Screening:
    surprises: Floats  # Per feature: about -log p of its best test, allowing for all its pairs.
    alone: Levels
    # The pairs that tell more together than chance would explain, with the levels that show it.
    pairs: dict[tuple[int, int], Levels]

    @property
    def ranking(self) -> Ints:
        return np.argsort(-self.surprises, kind="stable")

    @property
    def n_worth_keeping(self) -> int:
        """As many features as pass their tests (Benjamini and Hochberg), within limits."""
        ranks = np.arange(1, self.surprises.size + 1)
        n_passed = ranks[self.surprises[self.ranking] >= _TELLING + np.log(ranks.size / ranks)].max(initial=0)
        return int(np.clip(n_passed, *_KEPT_RANGE))


def _g_tests(code_counts: Ints, levels: Levels) -> tuple[Floats, Ints]:
    return single_tests(levels.counts_of(code_counts), levels.starts)


def _screen_stripe(
    bitsets: list[Words], starts: Ints, tests: tuple[Floats, Ints], stripe: tuple[int, int]
) -> tuple[Floats, Ints]:
    """Pair a run of features with all before them; return each one's best surprise and partner."""
    first, stop = stripe
    counts = np.zeros((len(bitsets), starts[stop] - starts[first], starts[stop]), np.int64)
    for own, class_counts in zip(bitsets, counts, strict=True):
        add_pair_counts(own, starts[first], 1, class_counts)
    # A pair counts only for what exceeds the best of so many tries by chance.
    surprises = pair_surprises(counts, starts[: stop + 1], first, *tests, math.log(max(1, starts.size - 2)))
    surprises[:, first:] += surprises[:, first:].T.copy()
    best, partners = np.zeros(starts.size - 1), np.zeros(starts.size - 1, np.int64)
    best[:first], partners[:first] = (
        surprises[:, :first].max(axis=0),
        first + surprises[:, :first].argmax(axis=0),
    )
    best[first:stop], partners[first:stop] = surprises.max(axis=1), surprises.argmax(axis=1)
    return best, partners


def _better_partners(a: tuple[Floats, Ints], b: tuple[Floats, Ints]) -> tuple[Floats, Ints]:
    b_wins = (b[0] > a[0]) | ((b[0] == a[0]) & (b[1] < a[1]))
    return np.where(b_wins, b[0], a[0]), np.where(b_wins, b[1], a[1])


def _best_partners(sample: Coded, levels: Levels, engine: Engine) -> tuple[Floats, Ints]:
    bitsets = [levels.pack(sample.codes, np.flatnonzero(sample.labels == label)) for label in range(sample.n_classes)]
    n_stripes = max(engine.n_slots, sample.n_classes * levels.n_values**2 // _STRIPE_CELLS)
    task = partial(_screen_stripe, bitsets, levels.starts, _g_tests(sample.code_counts, levels))
    return engine.reduce(task, even_stripes(sample.is_nominal.size, n_stripes), _better_partners)


def _fit_levels(sample: Coded, n_categories: int, n_levels: int) -> Levels:
    is_nominal = sample.is_nominal
    # Merging categories by their rate would make noise look like evidence.
    return Levels.fit(
        sample.code_counts, is_nominal, np.where(is_nominal, n_categories, n_levels), count_missing=True, by_rate=False
    )


def screen_alone(sample: Coded) -> Screening:
    """With no look at pairs."""
    alone = _fit_levels(sample, N_CODES, _LEVELS_ALONE)
    return Screening(
        np.array([surprise(*test) for test in zip(*_g_tests(sample.code_counts, alone), strict=True)]), alone, {}
    )


def screen_features(sample: Coded, engine: Engine) -> Screening:
    singly, paired = screen_alone(sample), sample.for_pairs()
    grains = [_fit_levels(sample, _CATEGORIES_IN_PAIRS, n_levels) for n_levels in _LEVELS_IN_PAIRS]
    best, partners = map(np.array, zip(*(_best_partners(paired, each, engine) for each in grains), strict=True))
    n_tries = len(grains) * max(1, sample.is_nominal.size - 1)
    in_pair = best.max(axis=0) - math.log(n_tries)  # The best of so many.
    pairs = {}
    for feature in np.flatnonzero(in_pair > _TELLING).tolist():
        grain = best[:, feature].argmax()
        partner = int(partners[grain, feature])
        pairs[min(feature, partner), max(feature, partner)] = grains[grain]
    return Screening(np.maximum(singly.surprises, in_pair), singly.alone, pairs)
