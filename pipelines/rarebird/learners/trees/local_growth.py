"""Trees that are grown in one task, on rows that it holds."""

from functools import partial

import numpy as np

from rarebird.arrays import N_CODES, Bools, Codes, Ints
from rarebird.data.training_set import TrainingSet
from rarebird.kernels.binning import count_weighted_codes
from rarebird.kernels.trees.growing import Growth, TreeFeatures, TreeRows, grow_tree
from rarebird.kernels.trees.rules import Tree, shared_rules
from rarebird.kernels.trees.sparse_columns import find_sparse_columns
from rarebird.kernels.trees.splits import category_target_rates, entropy_table


def _count_categories(codes: Codes, labels: Codes, weights: Ints, is_nominal: Bools) -> Ints:
    counts, categories = np.zeros((is_nominal.size, 2, N_CODES), np.int64), codes.compress(is_nominal, 1)
    for label in range(2):
        counts[is_nominal, label] = count_weighted_codes(categories, weights * (labels == label))[0]
    return counts


class TreeBuilder:
    """Holds what the trees on one set of rows share."""

    def __init__(self, data: TrainingSet, codes: Codes, labels: Codes, weights: Ints, tree_weight: int) -> None:
        """weights: after rebalancing. tree_weight: the most that one tree's rows will weigh."""
        n_classes, count = data.blocks.n_classes, partial(_count_categories, codes, labels, weights, data.is_nominal)
        rates = category_target_rates(n_classes, data.is_nominal, count)
        self._rows = TreeRows(codes, find_sparse_columns(codes), labels, n_classes)
        self._features = TreeFeatures(data.n_codes, data.is_nominal, rates, data.positions)
        self._tables = shared_rules(), entropy_table(tree_weight)

    def grow(self, weights: Ints, growth: Growth, seed: np.uint64) -> Tree:
        """Its leaves hold each class's weight."""
        return grow_tree(self._rows, weights, self._features, growth, self._tables, seed)
