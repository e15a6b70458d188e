"""MRPR (Triguero and colleagues, 2015): each block is reduced to prototypes, and a reducer combines them."""

import math
from functools import partial

import numpy as np

from rarebird.arrays import Codes, Floats
from rarebird.config.methods import GENERATORS, REDUCERS
from rarebird.config.training import RebalanceSettings
from rarebird.data.blocks import SmallBlocks, count_blocks
from rarebird.data.training_set import TrainingSet
from rarebird.engine import Engine
from rarebird.evaluation.convergence import summarise
from rarebird.kernels.neighbours.scaling import as_points, nearest_codes
from rarebird.resampling.base import Destination, Rebalanced, Sampler
from rarebird.resampling.prototypes.base import Block, Points, PrototypeSettings
from rarebird.resampling.prototypes.editing import most_central
from rarebird.seeds import generator

_BLOCK_ROWS = 4000


def _as_rows(prototypes: Points, data: TrainingSet) -> Codes:
    """The label, then the codes, of each distinct prototype."""
    rows = np.column_stack([prototypes.labels, nearest_codes(prototypes.points, data.positions)])
    return _distinct(rows)


def _distinct(rows: Codes) -> Codes:
    return rows[np.sort(np.unique(rows.view(f"V{rows.shape[1]}"), return_index=True)[1])]


def _as_points(rows: Codes, data: TrainingSet) -> Points:
    return Points(as_points(rows[:, 1:].copy(), data.positions), rows[:, 0].copy())


def _reduce_block(
    data: TrainingSet, small: SmallBlocks, settings: PrototypeSettings, seed: int, number: int
) -> tuple[Codes, Floats | None]:
    codes, labels = small.read(data.blocks, number)
    block = Block.of(Points(as_points(codes, data.positions), labels), data.positions, settings)
    generate = GENERATORS.load(settings.generator)
    prototypes, curve = generate(block, settings, generator(seed, "prototypes", number))
    return _as_rows(prototypes, data), curve


def _stand_in(data: TrainingSet, label: int) -> Codes:
    codes = data.blocks.codes_in(range(min(_BLOCK_ROWS, data.blocks.totals[label])), label)
    return codes[[most_central(as_points(codes, data.positions))]]


def mrpr(data: TrainingSet, out: Destination, settings: RebalanceSettings, engine: Engine, seed: int) -> Rebalanced:
    totals, method = data.blocks.totals, settings.prototypes
    n_blocks = count_blocks(totals, _BLOCK_ROWS, settings.blocks, "rebalance.blocks")
    small = SmallBlocks.of(totals, n_blocks, 1 if method.balanced else 0)
    results = engine.map(partial(_reduce_block, data, small, method, seed), range(n_blocks))
    union = _distinct(np.vstack([rows for rows, _ in results]))
    rows = _as_rows(REDUCERS.load(method.reducer)(_as_points(union, data)), data)

    # A learner needs every class, so one that was lost keeps its most central row.
    by_class = [rows[rows[:, 0] == label, 1:] for label in range(totals.size)]
    by_class = [codes if len(codes) else _stand_in(data, label) for label, codes in enumerate(by_class)]
    n_kept = sum(map(len, by_class))
    by_block = [np.array_split(codes, math.ceil(n_kept / data.blocks.counts.sum(axis=1).max())) for codes in by_class]
    blocks = out.rewriting(data.blocks, range(totals.size), np.array([list(map(len, each)) for each in by_block]).T)
    for block, label in np.ndindex(blocks.counts.shape):
        blocks.write_codes(block, label, by_block[label][block])
    note = (
        f"{method.generator} reduced {totals.sum():,} rows in {n_blocks:,} block(s) to {len(union):,} prototypes, "
        f"and {method.reducer} left {n_kept:,}: {1 - n_kept / totals.sum():.2%} removed."
    )
    curves = [curve for _, curve in results if curve is not None]
    fitness = "the balanced 1-NN accuracy" if method.balanced else "the 1-NN accuracy"
    return Rebalanced(blocks, None, summarise(curves, fitness), [note])


MRPR = Sampler(mrpr, PrototypeSettings)
