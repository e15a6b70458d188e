"""Methods that only remove rows: ENN (Wilson, 1972) and DROP (Wilson and Martinez, 2000)."""

import numpy as np

from rarebird.arrays import Bools, Floats, Ints
from rarebird.kernels.neighbours.search import NO_NEIGHBOUR, nearest, nearest_others
from rarebird.kernels.neighbours.thinning import thin_out
from rarebird.resampling.prototypes.base import Block, Generated, Points, PrototypeSettings

_K = 3
IN_ORDER = np.uint64(0)


def agrees_with_neighbours(rows: Points, k: int = _K) -> Bools:
    """Whether most of a row's k nearest share its class. A class too small to pass is exempt."""
    neighbours = nearest_others(rows.points, rows.points, np.arange(len(rows)), k)
    n_alike = ((rows.labels[neighbours] == rows.labels[:, None]) & (neighbours != NO_NEIGHBOUR)).sum(axis=1)
    agrees: Bools = (2 * n_alike > k) | (np.bincount(rows.labels)[rows.labels] < max(2, k))
    return agrees if agrees.any() else ~agrees


def drop(rows: Points, weights: Floats, k: int) -> Ints:
    """The numbers of the rows that remain after ENN, and then a pass from the interior to the borders."""
    clean = np.flatnonzero(agrees_with_neighbours(rows, k))
    edited, to_enemy = rows[clean], np.empty(clean.size)
    for label, members in edited.by_class.items():
        to_enemy[members] = nearest(edited.points[members], edited.points[edited.labels != label], 1, False)[1].ravel()
    everyone, order = np.arange(clean.size), np.argsort(-to_enemy, kind="stable")
    points, labels = edited.points, edited.labels
    return clean[thin_out(points, labels, weights[clean], everyone, points, labels, order, k, 0.0, IN_ORDER)[0]]


def drop3(block: Block, settings: PrototypeSettings, rng: np.random.Generator) -> Generated:
    return Generated(block.rows[drop(block.rows, block.weights, _K)])


def filter_noise(prototypes: Points) -> Points:
    return prototypes[agrees_with_neighbours(prototypes)]


def join(prototypes: Points) -> Points:
    return prototypes
