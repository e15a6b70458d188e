"""What selectors share, and what they return."""

from dataclasses import dataclass

import numpy as np

from rarebird.arrays import Codes, Floats, Ints
from rarebird.evaluation.convergence import Convergence

FEW_ROWS = 10


def known_classes(labels: Codes) -> Ints:
    """Those with more than a few rows; two at least."""
    sizes = np.bincount(labels)
    return np.flatnonzero(sizes >= min(FEW_ROWS, np.sort(sizes)[-2]))


@dataclass(frozen=True)
class Weighting:
    """How much each feature is worth."""

    weights: Floats  # Per feature, from 0 to 1.
    order: Ints  # The features, best first.
    n_worth_keeping: int
    convergence: Convergence | None = None
