"""Methods that only choose rows: ENN (Wilson, 1972), DROP (Wilson and Martinez, 2000) and FCNN (Angiulli, 2007)."""

import numpy as np

from rarebird.arrays import Bools, Floats, Floats32, Ints
from rarebird.kernels.evolution.population import curve_of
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


def most_central(points: Floats32) -> int:
    return int(nearest(points.mean(axis=0, keepdims=True), points, 1, False)[0][0, 0])


def fcnn(block: Block, settings: PrototypeSettings, rng: np.random.Generator) -> Generated:
    rows, history = block.rows, []
    members = np.array([of_class[most_central(rows.points[of_class])] for of_class in rows.by_class.values()])
    while True:
        others = np.setdiff1d(np.arange(len(rows)), members)
        neighbours, distances = nearest(rows.points[others], rows.points[members], _K, False)
        is_found = neighbours != NO_NEIGHBOUR
        votes = np.zeros((others.size, rows.labels.max() + 1))
        np.add.at(votes, (np.arange(others.size)[:, None], rows.labels[members][neighbours]), is_found)
        is_wrong = votes.argmax(axis=1) != rows.labels[others]
        history.append(block.accuracy(rows.labels[members], rows.points[members]))
        if not is_wrong.any():
            return Generated(rows[members], curve_of(history))
        # Each member brings in the nearest of the wrong rows that have it as a neighbour.
        wrong, ranks = np.nonzero(is_wrong[:, None] & is_found)
        by_distance = np.argsort(distances[wrong, ranks], kind="stable")
        firsts = np.unique(neighbours[wrong, ranks][by_distance], return_index=True)[1]
        members = np.union1d(members, others[wrong[by_distance[firsts]]])
