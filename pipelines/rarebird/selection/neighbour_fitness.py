"""The published fitness of feature weights: the recalls of a weighted nearest-neighbour rule."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from rarebird.arrays import Codes, Floats, Floats32
from rarebird.kernels.neighbours.search import NO_NEIGHBOUR, as_tiles, search_tiles
from rarebird.selection.base import known_classes


@dataclass(frozen=True)
class NeighbourFitness:
    """A block's rows, some of which are classified by the nearest other."""

    points: Floats32
    labels: Codes
    checked: Floats32  # Tiles of the rows that are classified. They stay among the references.
    truth: Codes  # (n_classes, n_checked): their labels.

    @classmethod
    def of(cls, points: Floats32, labels: Codes, checked_share: float, rng: np.random.Generator) -> Self:
        # Each class counts as oversampled to the size of the largest, as in the published pipeline.
        n_checked = max(1, round(checked_share * np.bincount(labels).max()))
        rows = np.array([rng.choice(np.flatnonzero(labels == label), n_checked) for label in known_classes(labels)])
        return cls(points, labels, as_tiles(points[rows.ravel()]), labels[rows])

    def recalls(self, weights: Floats) -> Floats:
        """Distance is Σ weight · difference². A row's copies are not its neighbours."""
        checked, points, features = self.checked, self.points, np.flatnonzero(weights)
        if (weights[features] != 1).any():
            scales = np.sqrt(weights).astype(np.float32)
            checked, points = checked * scales[:, None], points * scales
        nearest = search_tiles(checked, points, features, 1, True)[0][: self.truth.size].reshape(self.truth.shape)
        return ((nearest != NO_NEIGHBOUR) & (self.labels[nearest] == self.truth)).mean(axis=1)
