"""What a feature's level says for each row's own class against a rival class.

Of two classes, the rival is the other. Of more, each row is given one at random, so that the
evidence for any number of classes is one number a row.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from rarebird.arrays import Codes, Floats, Ints
from rarebird.features.sample import Sample
from rarebird.kernels.hashing import rehash
from rarebird.selection.base import FEW_ROWS, known_classes

_N_FOLDS = 10
_PRIOR_ROWS = 2  # Pulls a thinly filled level's ratio toward 1.


@dataclass(frozen=True)
class Contrasts:
    """Each sampled row's rival class, fold and weight."""

    n_classes: int
    labels: Codes
    rivals: Ints
    folds: Ints
    weights: Floats  # Classes weigh the same, unless they have only a few rows. They add up to 1.

    @classmethod
    def of(cls, sample: Sample, salt: np.uint64) -> Self:
        sizes = np.bincount(sample.labels)
        # A class of a few rows is nobody's rival, since nothing is known of it.
        known = known_classes(sample.labels)
        draws = (rehash(sample.ranks, ~salt) % np.uint64(known.size - 1)).astype(np.int64)
        rivals = known[draws + (known[draws] >= sample.labels)]
        weights = 1 / np.maximum(sizes, FEW_ROWS)[sample.labels]
        return cls(sizes.size, sample.labels, rivals, sample.assign_groups(_N_FOLDS, salt), weights / weights.sum())

    @cached_property
    def _true_places(self) -> Ints:
        return self.labels.astype(np.int64) * _N_FOLDS + self.folds

    @cached_property
    def _kinds(self) -> tuple[Ints, Ints, Ints]:
        """For each kind of row, the place of its class and fold, and of its rival; then each row's kind."""
        present, kinds = np.unique(self._true_places * self.n_classes + self.rivals, return_inverse=True)
        true, rivals = np.divmod(present, self.n_classes)
        return true, rivals * _N_FOLDS + true % _N_FOLDS, kinds

    def log_ratios(self, levels: Ints) -> Floats:
        """Each row's log P(level | its class) / P(level | its rival), counted on the other folds."""
        (true, rival, kinds), n_levels = self._kinds, int(levels.max()) + 1
        flat = np.bincount(self._true_places * n_levels + levels, minlength=self.n_classes * _N_FOLDS * n_levels)
        counts = flat.reshape(self.n_classes, _N_FOLDS, n_levels)
        others = (counts.sum(axis=1, keepdims=True) - counts).reshape(-1, n_levels)
        totals = np.maximum(1, others.sum(axis=1))
        shares, priors = others / totals[:, None], _PRIOR_ROWS / np.minimum(totals[true], totals[rival])

        def ratios(kind: Ints, level: Ints) -> Floats:
            for_class, for_rival = shares[true[kind], level] + priors[kind], shares[rival[kind], level] + priors[kind]
            return np.log(for_class / for_rival)

        if true.size * n_levels > levels.size:
            return ratios(kinds, levels)
        return ratios(np.arange(true.size)[:, None], np.arange(n_levels)).take(kinds * n_levels + levels)
