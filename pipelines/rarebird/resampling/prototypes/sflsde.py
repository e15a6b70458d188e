"""SSMA-SFLSDE (Triguero, García and Herrera, 2011): choose prototypes, then move them by differential evolution."""

import numpy as np

from rarebird.arrays import Floats32
from rarebird.kernels.evolution.differential import evolve
from rarebird.kernels.neighbours.scaling import snapped
from rarebird.kernels.neighbours.updates import Baseline, nearest_after_change
from rarebird.resampling.prototypes.base import Block, Generated, Points, PrototypeSettings
from rarebird.resampling.prototypes.ssma import select_subset

_POPULATION = 50
_FALLBACK_SHARE = 0.02
_FEW_MOVED = 0.4


class PositionFitness:
    """A block's accuracy. Most trials move few prototypes from the best so far, so only those are searched."""

    def __init__(self, block: Block, start: Points) -> None:
        self._block, self._labels, self._no_selves = block, start.labels, np.full(len(block.rows), -1)
        self._rebase(snapped(start.points, block.positions), 0)

    def _rebase(self, points: Floats32, accuracy: float) -> None:
        self._best, self._best_accuracy = points, accuracy
        self._baseline = Baseline.of(self._block.tiles, points, np.ones(len(points), bool))

    def __call__(self, trial: Floats32) -> float:
        block, points = self._block, snapped(trial, self._block.positions)
        has_moved = (points != self._best).any(axis=1)
        if np.count_nonzero(has_moved) > _FEW_MOVED * has_moved.size:
            accuracy = block.accuracy(self._labels, points)
        else:
            found = nearest_after_change(
                block.rows.points, block.tiles, self._no_selves, self._baseline, points, ~has_moved, has_moved
            )
            accuracy = block.share_right(found, self._labels)
        if accuracy > self._best_accuracy:
            self._rebase(points, accuracy)
        return accuracy


def ssma_sflsde(block: Block, settings: PrototypeSettings, rng: np.random.Generator) -> Generated:
    chosen = block.rows[select_subset(block, settings.evaluations, rng)]
    if len(chosen) < 2:
        chosen = block.stratified_sample(_FALLBACK_SHARE, rng)
    members = np.repeat(chosen.points[None], _POPULATION, axis=0)
    for label, slots in chosen.by_class.items():
        members[1:, slots] = block.rows.points[rng.choice(block.rows.by_class[label], (_POPULATION - 1, slots.size))]
    windows = [PositionFitness(window, chosen) for window in block.windows]
    best, curve = evolve(windows, members, settings.generations, 0.0, rng)
    return Generated(Points(best, chosen.labels), curve)
