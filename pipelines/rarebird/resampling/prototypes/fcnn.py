"""FCNN (Angiulli, 2007): grow a subset of the rows until it classifies all the others."""

import numpy as np

from rarebird.arrays import Floats32
from rarebird.kernels.evolution.population import curve_of
from rarebird.kernels.neighbours.search import NO_NEIGHBOUR, nearest
from rarebird.resampling.prototypes.base import Block, Generated, PrototypeSettings

_K = 3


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
