"""The published fitness of feature weights: TPR × TNR of a weighted nearest-neighbour rule."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from rarebird.arrays import Codes, Floats, Floats32, Ints
from rarebird.kernels.neighbours import NO_NEIGHBOUR, nearest_other

_CHECKED_SHARE = 0.05


@dataclass(frozen=True)
class NeighbourFitness:
    rows: Floats32
    labels: Codes
    checked: Ints  # The rows that are classified; they stay among the references.

    @classmethod
    def of(cls, rows: Floats32, labels: Codes, rng: np.random.Generator) -> Self:
        # Each class counts as oversampled to the size of the larger, as in the published pipeline.
        n_checked = max(1, round(_CHECKED_SHARE * np.bincount(labels).max()))
        checked = [rng.choice(np.flatnonzero(labels == label), n_checked) for label in np.unique(labels)]
        return cls(rows, labels, np.concatenate(checked))

    def __call__(self, weights: Floats) -> float:
        nearest = nearest_other(self.rows[self.checked], self.rows, weights.astype(np.float32))
        truth = self.labels[self.checked]
        is_right = (nearest != NO_NEIGHBOUR) & (self.labels[nearest] == truth)
        return float(np.prod(np.bincount(truth, is_right) / np.bincount(truth)))
