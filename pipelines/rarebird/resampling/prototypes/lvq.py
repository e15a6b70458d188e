"""LVQ3 (Kohonen, 1990), in whole passes over the block at a falling rate."""

import numpy as np

from rarebird.kernels.evolution.population import curve_of
from rarebird.kernels.neighbours.prototypes import pull_and_push
from rarebird.resampling.prototypes.base import Block, Generated, PrototypeSettings

_SHARE = 0.02
_PASSES = 20
_RATE = 0.1


def lvq3(block: Block, settings: PrototypeSettings, rng: np.random.Generator) -> Generated:
    rows, chances = block.rows, block.weights / block.weights.sum()
    # Rows are drawn by weight, and each class starts with prototypes in that proportion too.
    n_wanted = _SHARE * np.bincount(rows.labels, block.weights)
    sizes = {label: min(members.size, max(1, round(n_wanted[label]))) for label, members in rows.by_class.items()}
    chosen = [rng.choice(members, sizes[label], False) for label, members in rows.by_class.items()]
    prototypes = rows[np.concatenate(chosen)]
    history = [block.accuracy(prototypes.labels, prototypes.points)]
    for rate in np.linspace(_RATE, 0, _PASSES, endpoint=False):
        drawn = rows[rng.choice(len(rows), len(rows), p=chances)]
        pull_and_push(prototypes.points, prototypes.labels, drawn.points, drawn.labels, rate)
        history.append(block.accuracy(prototypes.labels, prototypes.points))
    return Generated(prototypes, curve_of(history))
