"""What a feature's level says for each row's own class against a rival class.

Of two classes, the rival is the other. Of more, each row is dealt one at random, so that the
evidence for any number of classes is one number a row.
"""

from dataclasses import dataclass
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

    def log_ratios(self, levels: Ints) -> Floats:
        """Each row's log P(level | its class) / P(level | its rival), counted on the other folds."""
        shape = (self.n_classes, _N_FOLDS, int(levels.max()) + 1)
        cells = (self.labels.astype(np.int64) * _N_FOLDS + self.folds) * shape[2] + levels
        own = np.bincount(cells, minlength=np.prod(shape)).reshape(shape)
        others = own.sum(axis=1, keepdims=True) - own
        totals = np.maximum(1, others.sum(axis=2))
        shares = others / totals[..., None]
        prior = _PRIOR_ROWS / np.minimum(totals[self.labels, self.folds], totals[self.rivals, self.folds])
        ratios: Floats = np.log((shares.take(cells) + prior) / (shares[self.rivals, self.folds, levels] + prior))
        return ratios
