"""Evolutionary undersampling (García and Herrera, 2009; Triguero and colleagues, 2015 to 2017).

CHC chooses which negatives to keep. With more classes, each large one is the negatives in turn.
"""

from functools import partial

import numpy as np

from rarebird.arrays import Floats, Floats32, Ints
from rarebird.config.training import RebalanceSettings
from rarebird.data.blocks import SmallBlocks, count_blocks
from rarebird.data.training_set import TrainingSet, rare_class
from rarebird.engine import Engine
from rarebird.evaluation.convergence import summarise
from rarebird.kernels.evolution.chc import RESTART_SHARE, Variation, as_flags, evolve_bits, random_bitsets
from rarebird.kernels.evolution.population import Evolved
from rarebird.kernels.neighbours.scaling import as_points
from rarebird.resampling.base import Destination, Rebalanced, Sampler
from rarebird.resampling.eus_fitness import Balance, BlockFitness, EusSettings, GlobalFitness
from rarebird.seeds import generator

_BLOCK_ROWS = 8000
_BORROWED_SHARE = 0.5  # Positives per negative that a block borrows at most, so that there is something to choose.
_LEAST_EXCESS = 1.5  # A class is left whole unless it has so many times the rows that are wanted of it.
_ONES = 0.25  # The chance of a set bit, where crossover or a restart makes one anew.
_TOWARD_FEWER = Variation(_ONES, RESTART_SHARE * (1 - _ONES), RESTART_SHARE * _ONES)

Fitness = BlockFitness | GlobalFitness
KeptRows = tuple[list[Ints], list[Floats]]  # The rows kept of each class, and each search's curve.


def _evolve(
    fitness: Fitness, density: float, variation: Variation, settings: RebalanceSettings, rng: np.random.Generator
) -> Evolved:
    members = random_bitsets(settings.eus.population, fitness.n_bits, density, rng)
    best, curve = evolve_bits(fitness, members, fitness.n_bits, settings.eus.evaluations, variation, rng, fitness.final)
    chosen = np.flatnonzero(as_flags(best, fitness.n_bits))
    return Evolved(chosen if chosen.size else np.zeros(1, np.int64), curve)


def _balance(n_positives: int, settings: RebalanceSettings) -> Balance:
    return Balance(max(1, 100 / settings.ratio * n_positives), settings.eus)


def select_negatives(
    positives: Floats32, negatives: Floats32, settings: RebalanceSettings, rng: np.random.Generator
) -> Evolved:
    """The numbers of the negatives to keep. They must be in random order."""
    fitness = BlockFitness(positives, negatives, _balance(len(positives), settings))
    return _evolve(fitness, 0.5, _TOWARD_FEWER, settings, rng)


def _is_cut(sizes: Ints, rare: int, settings: RebalanceSettings) -> list[bool]:
    least = max(sizes[rare], _LEAST_EXCESS * _balance(sizes[rare], settings).n_wanted)
    return [size > least for size in sizes.tolist()]


def _select_in_block(
    data: TrainingSet, small: SmallBlocks, settings: RebalanceSettings, seed: int, block: int
) -> KeptRows:
    codes, labels = small.read(data.blocks, block)
    points, rare, rng = as_points(codes, data.positions), rare_class(data.blocks.totals), generator(seed, "eus", block)
    kept, curves, sizes = [], [], np.bincount(labels, minlength=data.blocks.n_classes)
    for label, is_cut in enumerate(_is_cut(sizes, rare, settings)):
        rows = np.array(small.rows(block, label), np.int64)
        if is_cut and sizes[rare]:
            chosen, curve = select_negatives(points[labels == rare], points[labels == label], settings, rng)
            curves.append(curve)
            rows = rows[chosen]
        kept.append(rows[:0] if is_cut and not sizes[rare] else rows)
    return kept, curves


def _select_globally(data: TrainingSet, settings: RebalanceSettings, engine: Engine, seed: int) -> KeptRows:
    totals, rare = data.blocks.totals, rare_class(data.blocks.totals)
    kept, curves, balance = [], [], _balance(totals[rare], settings)
    for label, is_cut in enumerate(_is_cut(totals, rare, settings)):
        if not is_cut:
            kept.append(np.arange(totals[label]))
            continue
        fitness = GlobalFitness.of(data, label, rare, balance, engine)
        # Selections start at the right size, and neither crossover nor a restart changes that.
        density = balance.n_wanted / fitness.n_bits
        variation = Variation(raised=RESTART_SHARE * density / (1 - density))
        chosen, curve = _evolve(fitness, density, variation, settings, generator(seed, "eus", "global", label))
        kept.append(chosen)
        curves.append(curve)
    return kept, curves


def eus(data: TrainingSet, out: Destination, settings: RebalanceSettings, engine: Engine, seed: int) -> Rebalanced:
    totals, blocks, scheme = data.blocks.totals, out.weighing(data.blocks), settings.eus.scheme
    if scheme == "global":
        small, selections = SmallBlocks.of(totals, 1), [_select_globally(data, settings, engine, seed)]
    else:
        n_blocks = count_blocks(totals, _BLOCK_ROWS, settings.blocks, "rebalance.blocks")
        small = SmallBlocks.of(totals, n_blocks, _BORROWED_SHARE if scheme == "broadcast" else 0)
        selections = engine.map(partial(_select_in_block, data, small, settings, seed), range(n_blocks))
    for label in range(blocks.n_classes):
        blocks.write_selection(label, np.concatenate([kept[label] for kept, _ in selections]))
    curves = [curve for _, block_curves in selections for curve in block_curves]
    return Rebalanced(blocks, small, summarise(curves, "the 1-NN g-mean, less a penalty for imbalance"))


EUS = Sampler(eus, EusSettings)
