"""Trees that are grown in one task, on rows that it holds."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rarebird.arrays import N_CODES, Codes, Floats, Ints, Words
from rarebird.kernels.binning import count_weighted_codes
from rarebird.kernels.sparse_columns import SparseColumns, find_sparse_columns
from rarebird.kernels.tree_growing import grow_tree
from rarebird.kernels.tree_rules import Tree, shared_rules
from rarebird.kernels.tree_splits import category_leanings, entropy_table
from rarebird.methods.training_set import TrainingSet


@dataclass(frozen=True)
class Nursery:
    data: TrainingSet
    codes: Codes
    labels: Codes
    weights: Ints  # After rebalancing.
    tree_weight: int  # The most that a tree's rows will weigh.

    @cached_property
    def _leanings(self) -> Floats:
        is_nominal, n_classes = self.data.is_nominal, self.data.blocks.n_classes
        counts, categories = (
            np.zeros((is_nominal.size, n_classes, N_CODES), np.int64),
            self.codes.compress(is_nominal, 1),
        )
        for label in range(n_classes):
            counts[is_nominal, label] = count_weighted_codes(categories, self.weights * (self.labels == label))[0]
        return category_leanings(counts)

    @cached_property
    def _sparse(self) -> SparseColumns:
        return find_sparse_columns(self.codes)

    @cached_property
    def _tables(self) -> tuple[Words, Floats]:
        return shared_rules(), entropy_table(self.tree_weight)

    def grow(
        self, weights: Ints, n_tries: int, max_depth: int | None, min_leaf: int, cuts_at_random: bool, seed: np.uint64
    ) -> Tree:
        """Its leaves hold each class's weight."""
        data = self.data
        rows = (self.codes, self._sparse, self.labels, data.blocks.n_classes, weights)
        features = (data.n_codes, data.is_nominal, self._leanings, data.positions[: None if cuts_at_random else 0])
        return grow_tree(*rows, *features, n_tries, max_depth or -1, min_leaf, *self._tables, seed)
