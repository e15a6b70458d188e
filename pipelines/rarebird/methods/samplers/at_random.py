"""Random oversampling (ROS) and undersampling (RUS)."""

from functools import partial

import numpy as np

from rarebird.arrays import Floats
from rarebird.engine import Engine
from rarebird.methods.samplers.base import Destination, Rebalanced, growth, rare_class, spread
from rarebird.methods.seeds import generator
from rarebird.methods.settings import RebalanceSettings
from rarebird.methods.training_set import TrainingSet
from rarebird.storage.blocks import Blocks


def _weigh_block(blocks: Blocks, factors: Floats, seed: int, block: int) -> None:
    rng = generator(seed, "rebalance", block)
    for label, factor in enumerate(factors):
        blocks.write_weights(block, label, spread(blocks.counts[block, label], factor, rng))


def _weigh(blocks: Blocks, factors: Floats, engine: Engine, seed: int) -> Rebalanced:
    engine.map(partial(_weigh_block, blocks, factors, seed), range(blocks.n_blocks))
    return Rebalanced(blocks)


def oversample(
    data: TrainingSet, out: Destination, settings: RebalanceSettings, engine: Engine, seed: int
) -> Rebalanced:
    return _weigh(out.weighing(data.blocks), growth(data.blocks.totals, settings.ratio), engine, seed)


def undersample(
    data: TrainingSet, out: Destination, settings: RebalanceSettings, engine: Engine, seed: int
) -> Rebalanced:
    totals = data.blocks.totals
    rare = rare_class(totals)
    is_cut = (totals >= totals[rare]) & (np.arange(totals.size) != rare)
    factors = np.where(is_cut, np.minimum(1, 100 / settings.ratio * totals[rare] / totals), 1)
    return _weigh(out.weighing(data.blocks), factors, engine, seed)
