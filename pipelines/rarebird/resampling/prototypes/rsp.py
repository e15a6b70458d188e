"""RSP3 (Sánchez, 2004): split the rows around their farthest pair until each group is pure, and keep the centroids."""

import numpy as np

from rarebird.arrays import Floats32
from rarebird.kernels.neighbours.search import nearest, squared_distances
from rarebird.resampling.prototypes.base import Block, Generated, Points, PrototypeSettings
from rarebird.resampling.prototypes.editing import filter_noise

_STRIPE_ROWS = 512


def _farthest_pair(points: Floats32) -> list[int]:
    widest, pair = 0.0, [0, 0]
    for start in range(0, len(points), _STRIPE_ROWS):
        distances = squared_distances(points[start:], points[start : start + _STRIPE_ROWS])
        a, b = divmod(int(distances.argmax()), distances.shape[1])
        if distances[a, b] > widest:
            widest, pair = distances[a, b], [start + a, start + b]
    return pair


def rsp3(block: Block, settings: PrototypeSettings, rng: np.random.Generator) -> Generated:
    pending, centroids, labels = [filter_noise(block.rows)], [], list[int]()
    while pending:
        group = pending.pop()
        a, b = _farthest_pair(group.points) if len(group.by_class) > 1 else (0, 0)
        if a == b:
            centroids += [group.points[members].mean(axis=0) for members in group.by_class.values()]
            labels += group.by_class
        else:
            nearer = nearest(group.points, group.points[[a, b]], 1, False)[0].ravel()
            pending += [group[nearer == end] for end in (0, 1)]
    return Generated(Points(np.array(centroids), np.array(labels, np.uint8)))
