"""Trees that are grown in one task, on rows that it holds."""

import numpy as np

from rarebird.arrays import N_CODES, Bools, Codes, Ints
from rarebird.kernels.binning import count_weighted_codes
from rarebird.kernels.sparse_columns import find_sparse_columns
from rarebird.kernels.tree_growing import grow_tree
from rarebird.kernels.tree_rules import Tree, shared_rules
from rarebird.kernels.tree_splits import category_leanings, entropy_table
from rarebird.methods.training_set import TrainingSet


def _count_categories(codes: Codes, labels: Codes, weights: Ints, is_nominal: Bools) -> Ints:
    counts, categories = np.zeros((is_nominal.size, 2, N_CODES), np.int64), codes.compress(is_nominal, 1)
    for label in range(2):
        counts[is_nominal, label] = count_weighted_codes(categories, weights * (labels == label))[0]
    return counts


class Nursery:
    """What the trees on one set of rows share."""

    def __init__(self, data: TrainingSet, codes: Codes, labels: Codes, weights: Ints, tree_weight: int) -> None:
        """weights: after rebalancing. tree_weight: the most that one tree's rows will weigh."""
        self._data, self._rows = data, (codes, find_sparse_columns(codes), labels, data.blocks.n_classes)
        self._leanings = category_leanings(
            data.blocks.n_classes, lambda: _count_categories(codes, labels, weights, data.is_nominal)
        )
        self._tables = (shared_rules(), entropy_table(tree_weight))

    def grow(
        self, weights: Ints, n_tries: int, max_depth: int | None, min_leaf: int, cuts_at_random: bool, seed: np.uint64
    ) -> Tree:
        """Its leaves hold each class's weight."""
        data = self._data
        features = (data.n_codes, data.is_nominal, self._leanings, data.positions[: None if cuts_at_random else 0])
        return grow_tree(*self._rows, weights, *features, n_tries, max_depth or -1, min_leaf, *self._tables, seed)
