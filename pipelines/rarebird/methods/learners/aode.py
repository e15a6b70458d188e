"""Averaged one-dependence estimators (Webb, Boughton and Wang, 2005), with m-estimates."""

import math
import operator
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from rarebird.arrays import Bools, Codes, Floats, Floats32, Ints, Ints32
from rarebird.engine import Engine
from rarebird.errors import InputError
from rarebird.kernels.aode import aode_log_scores
from rarebird.kernels.binning import count_codes
from rarebird.kernels.counting import add_pair_counts
from rarebird.methods.learners.base import Learner
from rarebird.methods.levels import Levels
from rarebird.methods.settings import AodeSettings, TrainSettings
from rarebird.methods.training_set import TrainingSet
from rarebird.storage.blocks import Blocks

_BITSET_ROWS = 25_000  # Short bitsets let more of them share the cache.
_MOST_CELLS = 288_000_000  # The tables then take 1.2 GB, and counting about four times that.


def _count_codes(blocks: Blocks, block: int) -> Ints:
    """Count, once each, the rows that rebalancing kept."""
    kept = [blocks.codes(block, label)[blocks.weights(block, label) > 0] for label in range(blocks.n_classes)]
    return np.concatenate([count_codes(codes, np.zeros(len(codes), np.uint8), 1) for codes in kept], axis=1)


def count_pairs(blocks: Blocks, levels: Levels, block: int) -> Ints:
    """Returns (n_classes, n_values, n_values) weighted counts, in the lower triangles."""
    counts = np.zeros((blocks.n_classes, levels.n_values, levels.n_values), np.int64)
    for label in range(blocks.n_classes):
        codes, weights = blocks.codes(block, label), blocks.weights(block, label)
        for weight in np.unique(weights[weights > 0]).tolist():
            rows = np.flatnonzero(weights == weight)
            for some in np.array_split(rows, 1 + rows.size // _BITSET_ROWS):
                add_pair_counts(levels.pack(codes, some), 0, weight, counts[label])
    return counts


@dataclass(frozen=True)
class Aode(Learner):
    value_of: Ints32
    is_parent: Bools
    log_tables: Floats32
    log_priors: Floats

    @classmethod
    def fit(cls, data: TrainingSet, settings: TrainSettings, engine: Engine, seed: int) -> Self:
        numbers = range(data.blocks.n_blocks)
        code_counts = engine.reduce(partial(_count_codes, data.blocks), numbers, operator.iadd)
        most_levels = np.full(data.n_codes.size, settings.aode.levels)
        levels = Levels.fit(code_counts, data.is_nominal, most_levels, count_missing=False, by_rate=True)
        if levels.n_values > (most := math.isqrt(_MOST_CELLS // data.blocks.n_classes)):
            raise InputError(
                f"AODE would count all pairs of {levels.n_values:,} feature values; the limit is "
                f"{most:,}. Lower select.keep or train.aode.levels."
            )
        counts = engine.reduce(partial(count_pairs, data.blocks, levels), numbers, operator.iadd)
        return cls.of(counts, data.class_weights, code_counts[0].sum(axis=1), levels, settings.aode)

    @classmethod
    def of(cls, counts: Ints, class_weights: Ints, n_rows: Ints, levels: Levels, settings: AodeSettings) -> Self:
        """counts: from `count_pairs`. class_weights, n_rows: per class, with and without copies."""
        n_classes, n_values = len(counts), levels.n_values
        sizes = np.diff(levels.starts)
        sizes, starts = sizes[sizes > 0], levels.starts[:-1][sizes > 0]
        n_levels = np.repeat(sizes, sizes)
        feature_of = np.repeat(np.arange(sizes.size), sizes)
        singles = np.diagonal(counts, axis1=1, axis2=2)
        m = settings.smoothing

        def known(counts: Ints) -> Ints:
            """For each value, the count over all levels of its feature."""
            return np.add.reduceat(counts, starts, axis=-1)[..., feature_of] if n_values else counts

        log_priors = np.empty((n_classes, n_values + 1))
        log_priors[:, :-1] = np.log((singles + m / (n_classes * n_levels)) / (known(singles.sum(axis=0)) + m))
        log_priors[:, -1] = np.log((class_weights + m / n_classes) / (class_weights.sum() + m))
        log_tables = np.zeros((n_classes, n_values + 1, n_values + 1), np.float32)
        for label, lower in enumerate(counts):
            # Copies are no new evidence, so oversampling must not thin out the smoothing.
            own_m = m * class_weights[label] / n_rows[label]
            for start, stop in zip(starts, starts + sizes, strict=True):
                joint = lower[start:stop] + lower[:, start:stop].T
                table = np.log((joint + own_m / n_levels) / (known(joint) + own_m))
                table[:, start:stop] = 0  # A parent is not its own child.
                log_tables[label, start:stop, :-1] = table
            naive = (singles[label] + own_m / n_levels) / (known(singles[label]) + own_m)
            log_tables[label, -1, :-1] = np.log(naive)
        return cls(levels.value_of, singles.sum(axis=0) >= settings.min_parent_rows, log_tables, log_priors)

    def score(self, codes: Codes) -> Floats:
        return aode_log_scores(codes, self.value_of, self.is_parent, self.log_tables, self.log_priors)
