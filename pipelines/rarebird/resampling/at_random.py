"""Random oversampling (ROS) and undersampling (RUS).

Every row of a class gets the whole part of its factor, and those with the lowest draws one more.
A draw depends on the row alone, so the weights are the same for any blocks.
"""

import operator
from functools import partial

import numpy as np

from rarebird.arrays import Floats, Ints
from rarebird.config.training import RebalanceSettings
from rarebird.data.blocks import Blocks
from rarebird.data.training_set import TrainingSet
from rarebird.engine import Engine
from rarebird.kernels.hashing import rehash
from rarebird.resampling.base import Destination, Rebalanced, Sampler, growth, shrinkage, whole
from rarebird.seeds import derive_seed

_N_STEPS = 1 << 14


def _draws(blocks: Blocks, reaches: Floats, salt: np.uint64, block: int) -> list[Ints]:
    """By class, in _N_STEPS steps from 0 to its reach; all beyond are one more step."""
    uniforms = (rehash(blocks.ids(block, label), salt) / 2**64 for label in range(blocks.n_classes))
    return [(np.minimum(uniform / reaches[y], 1) * _N_STEPS).astype(np.int64) for y, uniform in enumerate(uniforms)]


def _count_draws(blocks: Blocks, reaches: Floats, salt: np.uint64, block: int) -> Ints:
    return np.array([np.bincount(draws, minlength=_N_STEPS + 1) for draws in _draws(blocks, reaches, salt, block)])


def _weigh_block(blocks: Blocks, reaches: Floats, salt: np.uint64, least: Ints, cuts: Ints, block: int) -> None:
    for label, draws in enumerate(_draws(blocks, reaches, salt, block)):
        blocks.write_weights(block, label, least[label] + (draws < cuts[label]))


def _weigh(blocks: Blocks, factors: Floats, engine: Engine, seed: int) -> Rebalanced:
    least, n_extra = np.divmod(whole(blocks.totals, factors), blocks.totals)
    # The cut lies within the reach but for a chance in billions.
    drawing = (blocks, np.minimum(1, (2 * n_extra + 30) / blocks.totals), derive_seed(seed, "rebalance"))
    counts = engine.reduce(partial(_count_draws, *drawing), range(blocks.n_blocks), operator.iadd)
    cuts = (np.cumsum(counts, axis=1) - counts < n_extra[:, None]).sum(axis=1)
    engine.map(partial(_weigh_block, *drawing, least, cuts), range(blocks.n_blocks))
    return Rebalanced(blocks)


def ros(data: TrainingSet, out: Destination, settings: RebalanceSettings, engine: Engine, seed: int) -> Rebalanced:
    return _weigh(out.weighing(data.blocks), growth(data.blocks.totals, settings.ratio), engine, seed)


def rus(data: TrainingSet, out: Destination, settings: RebalanceSettings, engine: Engine, seed: int) -> Rebalanced:
    return _weigh(out.weighing(data.blocks), shrinkage(data.blocks.totals, settings.ratio), engine, seed)


ROS, RUS = Sampler(ros), Sampler(rus)
