"""DEFW: differential evolution weighs the features in each block, and the weights are averaged."""

import math
from functools import partial

import numpy as np

from rarebird.config.training import SelectSettings
from rarebird.data.training_set import TrainingSet
from rarebird.engine import Engine
from rarebird.features.sample import Sample
from rarebird.kernels.evolution.differential import evolve
from rarebird.kernels.evolution.population import Evolved, Fitness
from rarebird.selection.base import Weighting
from rarebird.selection.by_evolution import Search, weigh_by

_POPULATION = 10
_WEIGHT_FLOOR = 0.2
_CHECKED_SHARE = 0.05


def _evolve_weights(settings: SelectSettings, fitness: Fitness, n_genes: int, rng: np.random.Generator) -> Evolved:
    members = rng.random((settings.population or _POPULATION, n_genes, 1))
    members[0] = 1
    best, curve = evolve([lambda member: fitness(member.ravel())], members, settings.generations, _WEIGHT_FLOOR, rng)
    return Evolved(best.ravel(), curve)


def weigh_features(
    sample: Sample, table: TrainingSet | None, settings: SelectSettings, engine: Engine, seed: int
) -> Weighting:
    search = Search(partial(_evolve_weights, settings), _CHECKED_SHARE, math.prod, "the product of the 1-NN recalls")
    return weigh_by(search, sample, table, settings, engine, seed)
