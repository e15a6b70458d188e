"""How often each code occurs in the training rows."""

import operator
from functools import partial

import numpy as np

from rarebird.arrays import Ints
from rarebird.data.blocks import Blocks
from rarebird.engine import Engine
from rarebird.kernels.binning import count_weighted_codes


def _count_block(blocks: Blocks, block: int) -> Ints:
    by_class = [count_weighted_codes(blocks.codes(block, y), blocks.weights(block, y)) for y in range(blocks.n_classes)]
    return np.stack(by_class, axis=2)


def count_training_codes(blocks: Blocks, engine: Engine) -> Ints:
    """Returns (2, n_features, n_classes, 256): the rows that rebalancing kept, and their weights."""
    return engine.reduce(partial(_count_block, blocks), range(blocks.n_blocks), operator.iadd)
