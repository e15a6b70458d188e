"""What every selector is given, and what it returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pyarrow as pa

from rarebird.arrays import Codes, Floats, Floats32, Ints, Words
from rarebird.kernels.binning import transposed
from rarebird.kernels.hashing import rehash
from rarebird.kernels.scaling import place_codes
from rarebird.methods.convergence import Convergence
from rarebird.methods.encoding import Encoding
from rarebird.methods.selectors.screening import Coded
from rarebird.methods.views import View
from rarebird.storage.cells import Cells

FEW_ROWS = 10


def known_classes(labels: Codes) -> Ints:
    """Those with more than a few rows; two at least."""
    sizes = np.bincount(labels)
    return np.flatnonzero(sizes >= min(FEW_ROWS, np.sort(sizes)[-2]))


@dataclass(frozen=True)
class Sample:
    """Training rows: all or many of each rare class, and enough of the commonest."""

    table: pa.Table
    labels: Codes
    ranks: Words  # Equal for rows with equal features.
    views: Mapping[str, View] = field(default_factory=dict)
    weights: Floats | None = None  # What each row stands for within its class, by copies and sampling weights.

    @cached_property
    def encoding(self) -> Encoding:
        return Encoding.fit(self.table, self.labels, self.views)

    @cached_property
    def codes(self) -> Codes:
        return self.encoding.encode_features(self.table)[0]

    @cached_property
    def by_feature(self) -> Codes:
        return transposed(self.codes)

    @cached_property
    def coded(self) -> Coded:
        return Coded(self.codes, self.labels, self.encoding.is_nominal)

    @cached_property
    def positions(self) -> Floats32:
        """(n_features, 256): where each code lies from 0 to 1. See `kernels.scaling`."""
        features = zip(self.encoding.is_nominal, self.table.columns, self.by_feature, strict=True)
        return np.array(
            [
                place_codes(Cells.of(pa.array(codes) if is_nominal else column).numbers, codes)
                for is_nominal, column, codes in features
            ]
        )

    def deal(self, n_groups: int, salt: np.uint64) -> Ints:
        """Deal each class's distinct rows in turn into groups, copies together."""
        groups = np.empty(self.labels.size, np.int64)
        hashes = rehash(self.ranks, salt)
        for label in np.unique(self.labels):
            rows = self.labels == label
            groups[rows] = np.unique(hashes[rows], return_inverse=True)[1] % n_groups
        return groups


@dataclass(frozen=True)
class Weighting:
    weights: Floats  # Per feature, from 0 to 1.
    order: Ints  # The features, best first.
    n_worth_keeping: int
    convergence: Convergence | None = None
