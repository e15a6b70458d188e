"""MR-EFS (Peralta and colleagues, 2015): CHC chooses features in each block, and the blocks vote."""

from functools import partial
from statistics import fmean

import numpy as np

from rarebird.arrays import Floats, Words
from rarebird.config.training import SelectSettings
from rarebird.data.training_set import TrainingSet
from rarebird.engine import Engine
from rarebird.features.sample import Sample
from rarebird.kernels.evolution.bitsets import as_flags
from rarebird.kernels.evolution.chc import Variation, evolve_bits, random_bitsets
from rarebird.kernels.evolution.population import Evolved, Fitness
from rarebird.selection.base import Weighting
from rarebird.selection.by_evolution import Search, weigh_by

_POPULATION = 40
_CHECKED_SHARE = 0.1


def _evolve_mask(settings: SelectSettings, fitness: Fitness, n_genes: int, rng: np.random.Generator) -> Evolved:
    def score_all(masks: Words, generation: int) -> Floats:
        return np.array([fitness(mask) for mask in as_flags(masks, n_genes).astype(np.float64)])

    members = random_bitsets(settings.population or _POPULATION, n_genes, 0.5, rng)
    members[:1] = random_bitsets(1, n_genes, 1.0, rng)
    best, curve = evolve_bits(score_all, members, n_genes, settings.evaluations - len(members), Variation(), rng)
    return Evolved(as_flags(best, n_genes), curve)


def vote_on_features(
    sample: Sample, table: TrainingSet | None, settings: SelectSettings, engine: Engine, seed: int
) -> Weighting:
    search = Search(partial(_evolve_mask, settings), _CHECKED_SHARE, fmean, "the balanced 1-NN accuracy")
    return weigh_by(search, sample, table, settings, engine, seed)
