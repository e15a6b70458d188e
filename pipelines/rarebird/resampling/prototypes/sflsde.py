"""SSMA-SFLSDE (Triguero, García and Herrera, 2011): choose prototypes, then move them by differential evolution."""

from dataclasses import dataclass

import numpy as np

from rarebird.arrays import Bools, Floats32
from rarebird.kernels.evolution.differential import evolve
from rarebird.kernels.evolution.population import Population
from rarebird.kernels.neighbours.scaling import snapped
from rarebird.kernels.neighbours.thinning import thin_out
from rarebird.kernels.neighbours.updates import Baseline, nearest_after_change
from rarebird.resampling.prototypes.base import Block, Generated, Points, PrototypeSettings

_POPULATION = 30
_MUTATION_CHANCE = 0.001
_REFINING_CHANCE = 0.0625  # For a child that is no better than the worst member.
_PATIENCE = 10
_DE_POPULATION = 50
_FALLBACK_SHARE = 0.02
_FEW_MOVED = 0.4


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
        points, pool = scored.rows.points, self._pool.points
        found = nearest_after_change(points, scored.tiles, self._selves, self._baseline, pool, is_kept, is_new)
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
        thinned = thin_out(rows.points, rows.labels, weights, selves, chosen.points, chosen.labels, order, *rule)
        subset[subset], n_rescored = thinned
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
    tournaments = rng.integers(_POPULATION, size=(2, 2))
    a, b = (population.members[max(pair, key=population.scores.__getitem__)] for pair in tournaments)
    swapped = (a ^ b) & rng.integers(2, size=a.size, dtype=bool)
    children = [a ^ swapped, b ^ swapped]
    for child in children:
        child[rng.integers(a.size, size=rng.binomial(a.size, _MUTATION_CHANCE))] ^= True
    return children


def select_subset(block: Block, n_evaluations: int, rng: np.random.Generator) -> Bools:
    """SSMA (García, Cano and Herrera, 2008): a steady-state memetic search for a small, accurate subset of the rows."""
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


class PositionFitness:
    """A block's accuracy. Most trials move few prototypes from the best so far, so only those are searched."""

    def __init__(self, block: Block, start: Points) -> None:
        self._block, self._labels, self._no_selves = block, start.labels, np.full(len(block.rows), -1)
        self._rebase(snapped(start.points, block.positions), 0)

    def _rebase(self, points: Floats32, accuracy: float) -> None:
        self._best, self._best_accuracy = points, accuracy
        self._baseline = Baseline.of(self._block.tiles, points, np.ones(len(points), bool))

    def __call__(self, trial: Floats32) -> float:
        block, points = self._block, snapped(trial, self._block.positions)
        has_moved = (points != self._best).any(axis=1)
        if np.count_nonzero(has_moved) > _FEW_MOVED * has_moved.size:
            accuracy = block.accuracy(self._labels, points)
        else:
            rows, selves = block.rows.points, self._no_selves
            found = nearest_after_change(rows, block.tiles, selves, self._baseline, points, ~has_moved, has_moved)
            accuracy = block.share_right(found, self._labels)
        if accuracy > self._best_accuracy:
            self._rebase(points, accuracy)
        return accuracy


def ssma_sflsde(block: Block, settings: PrototypeSettings, rng: np.random.Generator) -> Generated:
    chosen = block.rows[select_subset(block, settings.evaluations, rng)]
    if len(chosen) < 2:
        chosen = block.stratified_sample(_FALLBACK_SHARE, rng)
    members = np.repeat(chosen.points[None], _DE_POPULATION, axis=0)
    for label, slots in chosen.by_class.items():
        members[1:, slots] = block.rows.points[rng.choice(block.rows.by_class[label], (_DE_POPULATION - 1, slots.size))]
    windows = [PositionFitness(window, chosen) for window in block.windows]
    best, curve = evolve(windows, members, settings.generations, 0.0, rng)
    return Generated(Points(best, chosen.labels), curve)
