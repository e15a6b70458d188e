"""The training sample as features and codes, which is what selectors are given."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa

from rarebird.arrays import Bools, Codes, Floats32, Ints, Words
from rarebird.features.categories import CategoryPolicy
from rarebird.features.encoding import Encoding
from rarebird.features.transformer import DerivedFeatures
from rarebird.io.parsing.cells import Cells
from rarebird.io.parsing.column_types import ColumnType
from rarebird.kernels.binning import count_codes, transposed
from rarebird.kernels.hashing import rehash
from rarebird.kernels.neighbours.scaling import place_codes


@dataclass(frozen=True)
class CodedRows:
    """Rows as codes, with their classes."""

    codes: Codes
    labels: Codes
    is_nominal: Bools

    @property
    def n_classes(self) -> int:
        return int(self.labels.max()) + 1

    @cached_property
    def code_counts(self) -> Ints:
        return count_codes(self.codes, self.labels, self.n_classes)


@dataclass(frozen=True)
class Sample(CodedRows):
    """Training rows: all or many of each rare class, and enough of the commonest."""

    ranks: Words  # Equal for rows with equal features.
    encoding: Encoding
    read_features: Callable[[], pa.Table]  # Their values, which few methods need.

    @classmethod
    def of(
        cls,
        table: pa.Table,
        labels: Codes,
        ranks: Words,
        derived: Sequence[DerivedFeatures] = (),
        types: Mapping[str, ColumnType] | None = None,
        policy: CategoryPolicy | None = None,
    ) -> Self:
        """Fit bins and categories to a table of features."""
        encoding = Encoding.fit(table, labels, derived, types, policy)
        return cls(encoding.encode_features(table)[0], labels, encoding.is_nominal, ranks, encoding, lambda: table)

    @cached_property
    def by_feature(self) -> Codes:
        return transposed(self.codes)

    @cached_property
    def positions(self) -> Floats32:
        """(n_features, 256): where each code lies from 0 to 1. See `kernels.neighbours.scaling`."""
        features = zip(self.is_nominal, self.read_features().columns, self.by_feature, strict=True)
        values = [(pa.array(codes) if is_nominal else column, codes) for is_nominal, column, codes in features]
        return np.array([place_codes(Cells.of(column).numbers, codes) for column, codes in values])

    def assign_groups(self, n_groups: int, salt: np.uint64) -> Ints:
        """Put each class's distinct rows into the groups in turn, copies together."""
        groups = np.empty(self.labels.size, np.int64)
        hashes = rehash(self.ranks, salt)
        for label in np.unique(self.labels):
            rows = self.labels == label
            groups[rows] = np.unique(hashes[rows], return_inverse=True)[1] % n_groups
        return groups
