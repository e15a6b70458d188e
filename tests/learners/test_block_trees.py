from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from rarebird.config.training import TrainSettings
from rarebird.data.blocks import SmallBlocks
from rarebird.kernels.trees.rules import LEAF_RULE, NODE
from rarebird.learners.trees.block_trees import BlockTrees, prune
from tests.support import training_set


@pytest.mark.parametrize(("last_leaf", "pruned"), [([1, 1], [[16, 1]]), ([0, 9], [[15, 0], [0, 9]])])
def test_pruning_drops_a_split_that_one_row_made_and_keeps_a_real_one(last_leaf, pruned):
    nodes = np.array([(0, 5, 1), (0, 2, 3), (0, LEAF_RULE, 2), (0, LEAF_RULE, 0), (0, LEAF_RULE, 1)], NODE)
    kept, _, leaves = prune((nodes, None, np.array([[6, 0], [9, 0], last_leaf], np.float32)), 0.25)
    assert leaves.tolist() == pruned
    assert len(kept) == 2 * len(pruned) - 1


def test_each_block_s_tree_sees_its_own_selection_and_a_lent_row_once(tmp_path, engine):
    labels = (np.arange(410) >= 400).astype(np.uint8)
    weights = np.where(labels, 4, np.arange(410) % 100 < np.arange(410) // 100 * 10)
    data = training_set(tmp_path, np.ones((410, 1), np.uint8), labels, weights=weights)
    data = replace(data, small_blocks=SmallBlocks.of(data.blocks.totals, 4, 0.5))
    # The first block kept no negative, and so gives no tree.
    assert_allclose(BlockTrees.fit(data, BlockTrees.Settings(), engine, 0).leaves[:, 1], [11 / 22, 11 / 32, 11 / 42])


def test_the_weighted_vote_trusts_a_clean_block_more_than_a_noisy_one(tmp_path, engine):
    rng = np.random.default_rng(0)
    codes = rng.integers(1, 3, (800, 1), np.uint8)
    labels = np.where(np.arange(800) < 400, codes[:, 0] - 1, rng.integers(2, size=800)).astype(np.uint8)
    data = training_set(tmp_path, codes, labels, n_blocks=2, partitions=np.arange(800) // 400)
    plain, weighted = (
        BlockTrees.fit(data, TrainSettings(block_trees={"vote": vote}).block_trees, engine, 0).shares(
            np.array([[2]], np.uint8)
        )
        for vote in ("plain", "weighted")
    )
    assert plain[0, 1] < 0.8 < 0.95 < weighted[0, 1]
