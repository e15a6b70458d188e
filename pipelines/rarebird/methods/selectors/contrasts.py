"""What a feature's level says for each row's own class against a rival class.

Of two classes, the rival is the other. Of more, each row is dealt one at random, so that the
evidence for any number of classes is one number a row.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from rarebird.arrays import Codes, Floats, Ints
from rarebird.kernels.hashing import rehash
from rarebird.methods.selectors.base import FEW_ROWS, Sample, known_classes

_N_FOLDS = 10
_PRIOR_ROWS = 2  # Pulls a thinly filled level's ratio toward 1.


@dataclass(frozen=True)
class Contrasts:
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
        return cls(sizes.size, sample.labels, rivals, sample.deal(_N_FOLDS, salt), weights / weights.sum())

    @cached_property
    def _kinds(self) -> tuple[Ints, Ints, Ints, Ints]:
        """The class, rival and fold of each kind of row, and each row's kind."""
        cells = (self.labels.astype(np.int64) * self.n_classes + self.rivals) * _N_FOLDS + self.folds
        present, kinds = np.unique(cells, return_inverse=True)
        return present // _N_FOLDS // self.n_classes, present // _N_FOLDS % self.n_classes, present % _N_FOLDS, kinds

    def log_ratios(self, levels: Ints) -> Floats:
        """Each row's log P(level | its class) / P(level | its rival), counted on the other folds."""
        (labels, rivals, folds, kinds), n_levels = self._kinds, int(levels.max()) + 1
        cells, own = kinds * n_levels + levels, np.zeros((self.n_classes, _N_FOLDS, n_levels), np.int64)
        np.add.at(own, (labels, folds), np.bincount(cells, minlength=labels.size * n_levels).reshape(-1, n_levels))
        others = own.sum(axis=1, keepdims=True) - own
        totals = np.maximum(1, others.sum(axis=2, keepdims=True))
        shares, prior = others / totals, _PRIOR_ROWS / np.minimum(totals[labels, folds], totals[rivals, folds])
        ratios: Floats = np.log((shares[labels, folds] + prior) / (shares[rivals, folds] + prior)).take(cells)
        return ratios
