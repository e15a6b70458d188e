"""The fusion reducer, ICPL2 (Lam, Keung and Liu, 2002): merge the typical prototypes, and keep useful border ones."""

import numpy as np

from rarebird.arrays import Bools, Floats, Ints32
from rarebird.kernels.neighbours.search import NO_NEIGHBOUR, nearest_others, squared_distances
from rarebird.kernels.neighbours.thinning import thin_out
from rarebird.resampling.prototypes.base import Points
from rarebird.resampling.prototypes.editing import IN_ORDER, drop

_LONGEST_WALK = 64
_STRIPE_CELLS = 4_000_000
_UNMERGED = -1


def typicalities(rows: Points) -> Floats:
    """A row's mean similarity to the rest of its class, over that to other classes."""
    to_same, to_all = np.empty((2, len(rows)))
    for label, members in rows.by_class.items():
        for stripe in np.array_split(members, 1 + members.size * len(rows) // _STRIPE_CELLS):
            similarities = 1 - np.sqrt(squared_distances(rows.points[stripe], rows.points) / rows.points.shape[1])
            to_same[stripe] = similarities[rows.labels == label].sum(axis=0, dtype=np.float64)
            to_all[stripe] = similarities.sum(axis=0, dtype=np.float64)
    n_same = np.bincount(rows.labels)[rows.labels]
    to_others = (to_all - to_same) / np.maximum(1, len(rows) - n_same)
    return (to_same - 1) / np.maximum(1, n_same - 1) / np.maximum(to_others, 1e-9)


def _abstractions(rows: Points, neighbours: Ints32) -> Points:
    """From each typical row, walk outward and merge the rows of its class that are met."""
    typicality, is_border = typicalities(rows), np.empty(len(rows), bool)
    for members in rows.by_class.values():
        is_border[members] = typicality[members] < typicality[members].mean() - typicality[members].std()
    merged, merged_into = rows.points.copy(), np.full(len(rows), _UNMERGED)
    for start in np.argsort(-typicality, kind="stable").tolist():
        if is_border[start] or merged_into[start] != _UNMERGED:
            continue
        merged_into[start], met_enemy = start, False
        for other in neighbours[start][neighbours[start] != NO_NEIGHBOUR].tolist():
            is_enemy = rows.labels[other] != rows.labels[start]
            if met_enemy if is_enemy else is_border[other]:
                break
            met_enemy = is_enemy
            if is_enemy:
                continue
            earlier = other
            while merged_into[earlier] not in (_UNMERGED, earlier):
                earlier = merged_into[earlier]
            was_merged = merged_into[earlier] != _UNMERGED
            merged[start], merged_into[earlier] = (merged[start] + merged[earlier]) / 2, start
            if was_merged:
                break
    is_new = (merged_into == np.arange(len(rows))) & (merged != rows.points).any(axis=1)
    return Points(merged, rows.labels)[is_new]


def _helps(rows: Points, nearest: Ints32) -> Bools:
    """Whether a row is the nearest neighbour of more friends than enemies."""
    return np.bincount(nearest, np.where(rows.labels[nearest] == rows.labels, 1, -1), len(rows)) > 0


def fuse(rows: Points) -> Points:
    if len(rows) < 2:
        return rows
    neighbours = nearest_others(rows.points, rows.points, np.arange(len(rows)), _LONGEST_WALK)
    weights = np.ones(len(rows))
    abstractions, survivors = _abstractions(rows, neighbours), drop(rows, weights, 1)
    survivors = survivors[_helps(rows, neighbours[:, 0])[survivors]]
    fused, selves = abstractions + rows[survivors], np.full(len(rows), -1)
    selves[survivors] = len(abstractions) + np.arange(survivors.size)
    order = np.arange(len(abstractions))
    kept, _ = thin_out(rows.points, rows.labels, weights, selves, fused.points, fused.labels, order, 1, 0.0, IN_ORDER)
    return fused[kept]
