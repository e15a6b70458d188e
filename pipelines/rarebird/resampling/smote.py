"""SMOTE (Chawla and colleagues, 2002): new rare rows between near ones, for numbers and categories alike."""

from functools import partial

import numpy as np

from rarebird.arrays import Codes, Floats32
from rarebird.config.section import Section, setting
from rarebird.config.training import RebalanceSettings
from rarebird.data.blocks import Blocks
from rarebird.data.training_set import TrainingSet
from rarebird.engine import Engine
from rarebird.kernels.neighbours.scaling import as_points, rows_between
from rarebird.kernels.neighbours.search import NO_NEIGHBOUR, nearest
from rarebird.resampling.base import Destination, Rebalanced, Sampler, growth, whole
from rarebird.seeds import derive_seed, generator

_FEWEST_NEIGHBOURS = 2000  # A block with fewer rows of a class also looks among the next blocks'.
_MOST_CATEGORIES = 16  # For distances, a feature's rarer categories count as one.


class SmoteSettings(Section):
    """The settings of `smote`."""

    neighbours: int = setting(5, "Neighbours among which a new row's partner is drawn.", ge=1, le=500)


def _embed(codes: Codes, data: TrainingSet) -> Floats32:
    """As in SMOTE-NC, a category that differs is as far off as the numbers' median deviation."""
    numbers = as_points(np.ascontiguousarray(codes[:, ~data.is_nominal]), data.positions[~data.is_nominal])
    deviations = numbers.std(axis=0)
    step = np.median(deviations[deviations > 0]) if deviations.any() else 1
    categories = np.minimum(codes[:, data.is_nominal], _MOST_CATEGORIES).T
    flags = [(column[:, None] == np.unique(column)) * np.float32(step / 2**0.5) for column in categories]
    return np.hstack([numbers, *flags])


def _grow(data: TrainingSet, grown: Blocks, k: int, seed: int, place: tuple[int, int]) -> None:
    block, label = place
    counts, rng = data.blocks.counts[:, label], generator(seed, "smote", block, label)
    start, n_real, n_new = counts[:block].sum(), counts[block], grown.counts[block, label] - counts[block]
    codes = data.blocks.codes_in(range(start, start + max(n_real, min(_FEWEST_NEIGHBOURS, counts.sum()))), label)
    firsts = np.resize(rng.permutation(len(codes)), n_new)
    points = _embed(codes, data)
    neighbours = nearest(points, points, k, True)[0]
    n_found = np.count_nonzero(neighbours != NO_NEIGHBOUR, axis=1)[firsts]
    # A row with no neighbour but its copies is copied.
    seconds = np.where(n_found, neighbours[firsts, (rng.random(n_new) * n_found).astype(np.int64)], firsts)
    pairs, shares = np.column_stack([firsts, seconds]), rng.random(n_new, np.float32)
    made = rows_between(codes, pairs, shares, data.positions, data.is_nominal, derive_seed(seed, "coins", block, label))
    grown.write_codes(block, label, np.concatenate([codes[:n_real], made]))


def smote(data: TrainingSet, out: Destination, settings: RebalanceSettings, engine: Engine, seed: int) -> Rebalanced:
    counts, totals, k = data.blocks.counts, data.blocks.totals, settings.smote.neighbours
    factors = growth(totals, settings.ratio)
    # Every block makes an equal share of the new rows, however few rare ones it has itself.
    n_new = (whole(totals, factors - 1) + np.arange(len(counts))[:, None]) // len(counts)
    labels = np.flatnonzero(n_new.any(axis=0)).tolist()
    grown = out.rewriting(data.blocks, labels, counts + n_new)
    places = [(block, label) for block in range(len(counts)) for label in labels]
    engine.map(partial(_grow, data, grown, k, seed), places)
    fewest = totals[labels].min(initial=k + 1)
    notes = [f"SMOTE used {fewest - 1} neighbour(s), not {k}, for a class of {fewest} training row(s)."]
    return Rebalanced(grown, notes=notes if fewest <= k else [])


SMOTE = Sampler(smote, SmoteSettings)
