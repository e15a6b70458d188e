"""Self-adaptive differential evolution with local search on the scale factor (SFLSDE)."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from rarebird.arrays import Floats
from rarebird.kernels.evolution.population import Evolved, Fitness, Population, curve_of
from rarebird.kernels.jit import kernel

Genes = NDArray[np.floating]

_ADAPT_CHANCE = 0.1
_GOLDEN_SECTION_CHANCE, _GOLDEN_SECTION_STEPS = 0.03, 8
_HILL_CLIMB_CHANCE, _HILL_CLIMB_STEPS = 0.04, 20
_GOLDEN_RATIO = (1 + 5**0.5) / 2


@kernel
def _make_trial(
    population: Genes, i: int, best: int, scale: float, crossover: float, floor: float, draws: Floats
) -> Genes:
    """Move member i toward the best and along two donors' difference. draws: n_genes + 2 uniforms."""
    n_members, n_genes, gene_size = population.shape
    # The donors lie 1 to n_members - 1 places after i, so they differ from it and each other.
    step_a, step_b = int(draws[-1] * (n_members - 1)), int(draws[-2] * (n_members - 2))
    step_b += step_b >= step_a
    a, b = population[(i + 1 + step_a) % n_members], population[(i + 1 + step_b) % n_members]
    trial = population[i].copy()
    for j in range(n_genes):
        if draws[j] < crossover:
            for part in range(gene_size):
                moved = trial[j, part] + scale * (population[best, j, part] - trial[j, part] + a[j, part] - b[j, part])
                trial[j, part] = 0.0 if moved <= floor else min(moved, 1.0)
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


def search_scale(fitness_at: Callable[[float], float], scale: float, draw: float) -> float | None:
    """Now and then, as the uniform `draw` decides, search for the scale factor that gives the best trials."""
    if draw < _GOLDEN_SECTION_CHANCE:
        return _golden_section(fitness_at)
    return _hill_climb(fitness_at, scale) if draw < _GOLDEN_SECTION_CHANCE + _HILL_CLIMB_CHANCE else None


def evolve(
    windows: Sequence[Fitness], members: Genes, n_generations: int, floor: float, rng: np.random.Generator
) -> Evolved:
    """Maximise fitness over numbers from 0 to 1. Each generation is scored on the next of the windows.

    members: (at least 3, n_genes, gene_size), changed in place. Crossover takes whole genes.
    A new number at or below `floor` becomes 0.
    """
    n_members, n_genes, _ = members.shape
    scales, crossovers = rng.random((2, n_members)).tolist()
    population = Population(members, windows)
    history = [population.scores.max()]

    def trial_of(i: int, scale: float) -> Genes:
        return _make_trial(members, i, best, scale, crossovers[i], floor, rng.random(n_genes + 2))

    def fitness_at(i: int, scale: float) -> float:
        return population.fitness(trial_of(i, scale))

    for generation in range(n_generations):
        population.turn_to(generation)
        scores, best = population.scores, int(population.scores.argmax())
        for i, (search, new_scale, new_crossover) in enumerate(rng.random((n_members, 3)).tolist()):
            scale = search_scale(partial(fitness_at, i), scales[i], search) if i == best else None
            if scale is None:
                if new_scale < _ADAPT_CHANCE:
                    scales[i] = rng.uniform(0.1, 1)
                if new_crossover < _ADAPT_CHANCE:
                    crossovers[i] = rng.random()
                scale = scales[i]
            trial = trial_of(i, scale)
            score = population.fitness(trial)
            if score > scores[i]:
                best = i if score > scores[best] else best
                population.replace(i, trial, score)
        history.append(scores[best])
    return Evolved(population.best(), curve_of(history))
