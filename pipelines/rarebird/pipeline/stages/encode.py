"""Store the training rows as the learners read them."""

import operator
from functools import partial

import numpy as np

from rarebird.arrays import Ints
from rarebird.config.methods import NONE, SAMPLERS
from rarebird.data.blocks import Blocks
from rarebird.errors import listing
from rarebird.evaluation.results import ClassBalance
from rarebird.features.blocks import write_blocks
from rarebird.features.categories import Categories
from rarebird.features.history.tables import with_history
from rarebird.pipeline.artifacts import Encoded, Rebalancing
from rarebird.pipeline.context import Context
from rarebird.resampling.base import Destination, Rebalanced


def encode(context: Context) -> Encoded:
    """Encode the kept features of the training rows, and shuffle the rows into blocks."""
    kept = context.features.named(context.selection.kept)
    sample, folder = context.features.sample(context.sample, kept), context.folder
    encoding, block_rows = sample.encoding, context.recipe.encode.block_rows
    table = with_history(context.tables["data"], context.windowed)
    blocks = write_blocks(encoding, table, context.split, block_rows, folder / "blocks", context.engine)
    (folder / "positions.npy").write_array(sample.positions)
    if cased := [each.name for each in encoding.features if isinstance(each, Categories) and each.differ_only_in_case]:
        context.notes = [f"Kept apart short codes in {listing(cased)} that differ only in letter case."]
    return Encoded(
        encoding=encoding, blocks=blocks, positions_file=folder / "positions.npy", sampled=context.features.sampled
    )


def _tally(blocks: Blocks, block: int) -> Ints:
    by_class = [blocks.weights(block, label) for label in range(blocks.n_classes)]
    return np.array([(np.count_nonzero(weights), weights.sum()) for weights in by_class])


def rebalance(context: Context) -> Rebalancing:
    """Give each training row a whole-number weight, or write new rows. No row is copied."""
    data, settings, engine = context.encoded.training_set(), context.recipe.rebalance, context.engine
    result = Rebalanced(data.blocks)
    if settings.method != NONE:
        resample = SAMPLERS.load(settings.method).resample
        result = resample(data, Destination(context.folder), settings, engine, context.recipe.seed)
    blocks, context.notes = result.blocks, result.notes
    n_rows, weights = engine.reduce(partial(_tally, blocks), range(blocks.n_blocks), operator.iadd).T.tolist()
    balance = ClassBalance(rows=n_rows, weights=weights, convergence=result.convergence)
    return Rebalancing(blocks=blocks, small_blocks=result.small_blocks, balance=balance)
