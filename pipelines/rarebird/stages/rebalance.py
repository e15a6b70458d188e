"""Give each training row a whole-number weight. No row is copied."""

import operator
from dataclasses import replace
from functools import partial

import numpy as np

from rarebird.arrays import Ints
from rarebird.engine import Engine
from rarebird.methods import registry
from rarebird.methods.learners.base import TrainingSet
from rarebird.methods.seeds import generator
from rarebird.methods.settings import RebalanceSettings
from rarebird.stages.encode import load_blocks, load_encoding
from rarebird.stages.run_folder import Run
from rarebird.storage.blocks import Blocks


def _weighted_blocks(run: Run) -> Blocks:
    is_weighted = run.recipe.rebalance.method != registry.NONE
    return replace(load_blocks(run), weights_folder=run.place("rebalance") / "weights" if is_weighted else None)


def _weigh_block(blocks: Blocks, settings: RebalanceSettings, seed: int, block: int) -> Ints:
    sampler = registry.load(registry.SAMPLERS, settings.method)
    by_class = sampler(blocks, block, settings, generator(seed, "rebalance", block))
    for label, weights in enumerate(by_class):
        blocks.write_weights(block, label, weights)
    return np.array([weights.sum() for weights in by_class])


def rebalance(run: Run, engine: Engine) -> list[str]:
    blocks = _weighted_blocks(run)
    class_weights = blocks.counts.sum(axis=0)
    if blocks.weights_folder:
        task = partial(_weigh_block, blocks, run.recipe.rebalance, run.recipe.seed)
        class_weights = engine.reduce(task, range(blocks.n_blocks), operator.iadd)
    (run.place("rebalance") / "class_weights.npy").write_array(class_weights)
    return []


def load_training_set(run: Run) -> TrainingSet:
    encoding = load_encoding(run)
    class_weights = (run.place("rebalance") / "class_weights.npy").read_array()
    return TrainingSet(_weighted_blocks(run), encoding.n_codes, encoding.is_nominal, class_weights)
