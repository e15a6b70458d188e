"""Random oversampling (ROS) and undersampling (RUS).

Both aim at `ratio` positives per 100 negatives. Neither touches a table that is already there.
"""

import numpy as np

from rarebird.arrays import Ints
from rarebird.methods.classes import NEGATIVE, POSITIVE
from rarebird.methods.settings import RebalanceSettings
from rarebird.storage.blocks import Blocks


def _spread(n_rows: int, mean: float, rng: np.random.Generator) -> Ints:
    """Whole weights that differ by at most 1 and add up to n_rows · mean, rounded up."""
    each, n_extra = divmod(int(np.ceil(round(n_rows * mean, 6))), max(1, n_rows))
    return each + (rng.permutation(n_rows) < n_extra).astype(np.int64)


def _shortfall(blocks: Blocks, settings: RebalanceSettings) -> float:
    totals = blocks.counts.sum(axis=0)
    return max(1.0, float(settings.ratio / 100 * totals[NEGATIVE] / totals[POSITIVE]))


def oversample(blocks: Blocks, block: int, settings: RebalanceSettings, rng: np.random.Generator) -> list[Ints]:
    n_negatives, n_positives = blocks.counts[block]
    return [np.ones(n_negatives, np.int64), _spread(n_positives, _shortfall(blocks, settings), rng)]


def undersample(blocks: Blocks, block: int, settings: RebalanceSettings, rng: np.random.Generator) -> list[Ints]:
    n_negatives, n_positives = blocks.counts[block]
    return [_spread(n_negatives, 1 / _shortfall(blocks, settings), rng), np.ones(n_positives, np.int64)]
