"""Self-adaptive differential evolution with local search on the scale factor (SFLSDE)."""

from collections.abc import Callable
from functools import partial

import numpy as np

from rarebird.arrays import Floats
from rarebird.kernels.jit import kernel

_ADAPT_CHANCE = 0.1
_GOLDEN_SECTION_CHANCE, _GOLDEN_SECTION_STEPS = 0.03, 8
_HILL_CLIMB_CHANCE, _HILL_CLIMB_STEPS = 0.04, 20
_GOLDEN_RATIO = (1 + 5**0.5) / 2


@kernel
def _make_trial(
    population: Floats, i: int, best: int, scale: float, crossover: float, floor: float, draws: Floats
) -> Floats:
    """Move member i toward the best and along two donors' difference. draws: n_genes + 2 uniforms."""
    n_members, n_genes = population.shape
    # The donors lie 1 to n_members - 1 places after i, so they differ from it and each other.
    step_a, step_b = int(draws[-1] * (n_members - 1)), int(draws[-2] * (n_members - 2))
    step_b += step_b >= step_a
    a, b = population[(i + 1 + step_a) % n_members], population[(i + 1 + step_b) % n_members]
    trial = population[i].copy()
    for j in range(n_genes):
        if draws[j] < crossover:
            gene = trial[j] + scale * (population[best, j] - trial[j] + a[j] - b[j])
            trial[j] = 0.0 if gene <= floor else min(gene, 1.0)
    return trial


def _golden_section(fitness_at: Callable[[float], float]) -> float:
    low, high = 0.1, 1.0
    for _ in range(_GOLDEN_SECTION_STEPS):
        reach = (high - low) / _GOLDEN_RATIO
        lower, upper = high - reach, low + reach
        if fitness_at(lower) > fitness_at(upper):
            high, scale = upper, lower
        else:
            low, scale = lower, upper
    return scale


def _hill_climb(fitness_at: Callable[[float], float], scale: float) -> float:
    step = 0.5
    for _ in range(_HILL_CLIMB_STEPS):
        moved = max((scale - step, scale, scale + step), key=fitness_at)
        step = step / 2 if moved == scale else step
        scale = moved
    return scale


def evolve(
    fitness: Callable[[Floats], float],
    population: Floats,
    n_generations: int,
    floor: float,
    rng: np.random.Generator,
) -> Floats:
    """Maximise fitness over [0, 1]ⁿ and return the best vector.

    population: (at least 3, n_genes), changed in place. New genes at or below `floor` become 0.
    """
    n_members, n_genes = population.shape
    scales, crossovers = rng.random((2, n_members)).tolist()
    scores = np.array([fitness(member) for member in population])
    best = int(scores.argmax())

    def trial_of(i: int, scale: float) -> Floats:
        return _make_trial(population, i, best, scale, crossovers[i], floor, rng.random(n_genes + 2))

    def fitness_at(i: int, scale: float) -> float:
        return fitness(trial_of(i, scale))

    for _ in range(n_generations):
        for i, (search, new_scale, new_crossover) in enumerate(rng.random((n_members, 3)).tolist()):
            if i == best and search < _GOLDEN_SECTION_CHANCE:
                scale = _golden_section(partial(fitness_at, i))
            elif i == best and search < _GOLDEN_SECTION_CHANCE + _HILL_CLIMB_CHANCE:
                scale = _hill_climb(partial(fitness_at, i), scales[i])
            else:
                if new_scale < _ADAPT_CHANCE:
                    scales[i] = rng.uniform(0.1, 1)
                if new_crossover < _ADAPT_CHANCE:
                    crossovers[i] = rng.random()
                scale = scales[i]
            trial = trial_of(i, scale)
            score = fitness(trial)
            if score > scores[i]:
                best = i if score > scores[best] else best
                population[i], scores[i] = trial, score
    winner: Floats = population[best]
    return winner
