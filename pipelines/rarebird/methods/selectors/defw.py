"""DEFW: differential evolution weighs the features in each block, and the weights are averaged."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from rarebird.arrays import Floats, Ints
from rarebird.engine import Engine
from rarebird.kernels.differential_evolution import evolve
from rarebird.methods.seeds import derive_seed, generator
from rarebird.methods.selectors.base import Sample, Weighting
from rarebird.methods.selectors.evidence_fitness import EvidenceFitness
from rarebird.methods.selectors.neighbour_fitness import NeighbourFitness
from rarebird.methods.selectors.screening import screen_features
from rarebird.methods.settings import SelectSettings

Fitness = Callable[[Floats], float]

_WEIGHT_FLOOR = 0.2
_SHORTEST_LIST = 160
_BLOCK_ROWS = 4000
_NEIGHBOUR_BLOCK_ROWS = 1000  # The nearest-neighbour fitness costs the square of this.


def _evolve_block(settings: SelectSettings, n_genes: int, seed: int, numbered: tuple[int, Fitness]) -> Floats:
    block, fitness = numbered
    rng = generator(seed, "defw", block)
    population = rng.random((settings.population, n_genes))
    population[0] = 1
    return evolve(fitness, population, settings.generations, _WEIGHT_FLOOR, rng)


def _mean_weights(
    fitnesses: Sequence[Fitness], n_genes: int, settings: SelectSettings, engine: Engine, seed: int
) -> Floats:
    weights: Floats = np.mean(
        engine.map(partial(_evolve_block, settings, n_genes, seed), list(enumerate(fitnesses))), axis=0
    )
    return weights


def _blocks(sample: Sample, block_rows: int, seed: int) -> list[Ints]:
    """Every block gets rows of both classes."""
    n_rare = min(np.unique(sample.ranks[sample.labels == label]).size for label in np.unique(sample.labels))
    n_blocks = max(1, min(sample.labels.size // block_rows, n_rare // 10))
    homes = sample.deal(n_blocks, derive_seed(seed, "defw blocks"))
    return [np.flatnonzero(homes == block) for block in range(n_blocks)]


def _weigh_by_evidence(sample: Sample, settings: SelectSettings, engine: Engine, seed: int) -> Weighting:
    screening = screen_features(sample, engine)
    ranking = np.argsort(-screening.surprises, kind="stable")
    shortlist = ranking[: max(_SHORTEST_LIST, 2 * settings.keep)]
    fitness = EvidenceFitness.of(sample, screening, shortlist, derive_seed(seed, "defw folds"))
    fitnesses = [fitness.on(rows) for rows in _blocks(sample, _BLOCK_ROWS, seed)]
    weights = np.zeros(ranking.size)
    # A gene says how much of a feature's evidence to use; its worth also depends on how much there is.
    weights[shortlist] = _mean_weights(fitnesses, shortlist.size, settings, engine, seed) * fitness.strengths()
    weights /= weights.max() or 1
    return Weighting(weights, ranking[np.argsort(-weights[ranking], kind="stable")])


def _weigh_by_neighbours(sample: Sample, settings: SelectSettings, engine: Engine, seed: int) -> Weighting:
    scaled = sample.scaled()
    fitnesses = [
        NeighbourFitness.of(scaled[rows], sample.labels[rows], generator(seed, "defw checks", block))
        for block, rows in enumerate(_blocks(sample, _NEIGHBOUR_BLOCK_ROWS, seed))
    ]
    weights = _mean_weights(fitnesses, scaled.shape[1], settings, engine, seed)
    return Weighting(weights, np.argsort(-weights, kind="stable"))


def weigh_features(sample: Sample, settings: SelectSettings, engine: Engine, seed: int) -> Weighting:
    weigh = _weigh_by_neighbours if settings.fitness == "1nn" else _weigh_by_evidence
    return weigh(sample, settings, engine, seed)
