"""What every selector is given, and what it returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pyarrow as pa

from rarebird.arrays import Codes, Floats, Floats32, Ints, Words
from rarebird.kernels.hashing import rehash
from rarebird.methods.encoding import Encoding
from rarebird.methods.views import View


@dataclass(frozen=True)
class Sample:
    """Training rows: all or many of the rare class, and enough of the common one."""

    table: pa.Table
    labels: Codes
    ranks: Words  # Equal for rows with equal features.
    views: Mapping[str, View] = field(default_factory=dict)

    @cached_property
    def encoding(self) -> Encoding:
        return Encoding.fit(self.table, self.labels, self.views)

    @cached_property
    def codes(self) -> Codes:
        return self.encoding.encode_features(self.table)[0]

    def scaled(self) -> Floats32:
        """Each feature from 0 to 1, a category by its code. Missing is 0, as is a constant."""
        scaled = np.empty(self.codes.shape, np.float32)
        for i, is_nominal in enumerate(self.encoding.is_nominal):
            values = (self.codes[:, i] if is_nominal else self.table.column(i).to_numpy()) / 2
            finite = values[np.isfinite(values)]
            low, high = (finite.min(), finite.max()) if finite.size else (0, 0)
            scaled[:, i] = np.nan_to_num((np.clip(values, low, high) - low) / (high - low or 1))
        return scaled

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
