"""SSMA (García, Cano and Herrera, 2008): a steady-state memetic search for a small, accurate subset of the rows."""

from dataclasses import dataclass

import numpy as np

from rarebird.arrays import Bools
from rarebird.kernels.evolution.population import Population
from rarebird.kernels.neighbours.thinning import thin_out
from rarebird.kernels.neighbours.updates import Baseline, nearest_after_change
from rarebird.resampling.prototypes.base import Block

_POPULATION = 30
_MUTATION_CHANCE = 0.001
_REFINING_CHANCE = 0.0625  # For a child that is no better than the worst member.
_PATIENCE = 10


class SubsetFitness:
    """Leave-one-out 1-NN accuracy on a window, plus the share of the block that is removed.

    Neighbours are updated from those of the best subset so far, from which most differ little.
    """

    def __init__(self, block: Block, window: int) -> None:
        self._pool, self._scored = block.rows, block.windows[window]
        self._selves = np.arange(window, len(block.rows), block.n_windows)
        self._rebase(np.zeros(len(block.rows), bool), 0)

    def _rebase(self, subset: Bools, score: float) -> None:
        self._best, self._best_score = subset.copy(), score
        self._baseline = Baseline.of(self._scored.tiles, self._pool.points, subset)

    def __call__(self, subset: Bools) -> float:
        scored, is_kept, is_new = self._scored, subset & self._best, subset & ~self._best
        found = nearest_after_change(
            scored.rows.points, scored.tiles, self._selves, self._baseline, self._pool.points, is_kept, is_new
        )
        score = 0.0
        if subset.any():
            score = scored.share_right(found, self._pool.labels) + 1 - np.count_nonzero(subset) / subset.size
        if score > self._best_score:
            self._rebase(subset, score)
        return score

    def refine(self, subset: Bools, least_gain: int, rng: np.random.Generator) -> float:
        """Remove rows from the subset while any can go. Returns the cost, in evaluations."""
        rows, weights, chosen = self._scored.rows, self._scored.weights, self._pool[subset]
        selves, order = np.where(subset, np.cumsum(subset) - 1, -1)[self._selves], np.arange(len(chosen))
        rule = (1, float(least_gain), np.uint64(rng.integers(1, 2**63)))
        subset[subset], n_rescored = thin_out(
            rows.points, rows.labels, weights, selves, chosen.points, chosen.labels, order, *rule
        )
        return n_rescored / len(rows)


@dataclass
class _Strictness:
    """The gain that a removal must bring: it rises when accuracy stalls, and falls when the size does."""

    least_gain: int = 0
    n_no_better: int = 0
    n_no_smaller: int = 0

    def note(self, is_better: bool, is_smaller: bool) -> None:
        self.n_no_better = 0 if is_better else self.n_no_better + 1
        self.n_no_smaller = 0 if is_smaller else self.n_no_smaller + 1
        if self.n_no_better >= _PATIENCE:
            self.least_gain, self.n_no_better = self.least_gain + 1, 0
        elif self.n_no_smaller >= _PATIENCE:
            self.least_gain, self.n_no_smaller = self.least_gain - 1, 0


def _accuracy_and_size(population: Population) -> tuple[float, float]:
    best = population.scores.argmax()
    size = np.count_nonzero(population.members[best]) / population.members.shape[1]
    return round(population.scores[best] - 1 + size, 9), size


def _children(population: Population, rng: np.random.Generator) -> list[Bools]:
    """Of the winners of two tournaments, by uniform crossover and mutation."""
    a, b = (
        population.members[max(pair, key=population.scores.__getitem__)]
        for pair in rng.integers(_POPULATION, size=(2, 2))
    )
    swapped = (a ^ b) & rng.integers(2, size=a.size, dtype=bool)
    children = [a ^ swapped, b ^ swapped]
    for child in children:
        child[rng.integers(a.size, size=rng.binomial(a.size, _MUTATION_CHANCE))] ^= True
    return children


def select_subset(block: Block, n_evaluations: int, rng: np.random.Generator) -> Bools:
    windows = [SubsetFitness(block, window) for window in range(block.n_windows)]
    population = Population(rng.integers(2, size=(_POPULATION, len(block.rows)), dtype=bool), windows)
    strictness, spent, step = _Strictness(), float(_POPULATION), 0
    while spent < n_evaluations:
        population.turn_to(step)
        fitness, before = windows[step % len(windows)], _accuracy_and_size(population)
        for child, worst in zip(_children(population, rng), np.argsort(population.scores, kind="stable"), strict=False):
            score, spent = fitness(child), spent + 1
            if score > population.scores.min() or rng.random() < _REFINING_CHANCE:
                spent += fitness.refine(child, strictness.least_gain, rng)
                score = fitness(child)
            if score > population.scores[worst]:
                population.replace(worst, child, score)
        after, step = _accuracy_and_size(population), step + 1
        strictness.note(after[0] > before[0], after[1] < before[1])
    return population.best()
