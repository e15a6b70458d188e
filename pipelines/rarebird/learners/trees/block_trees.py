"""One pruned tree for each block, on the rows that the block kept: the ensemble that EUS was published with."""

from functools import partial
from typing import Literal, Self

import numpy as np
from scipy.special import betaincinv

from rarebird.arrays import Codes, Floats, Ints
from rarebird.config.section import Count, Section, setting
from rarebird.data.blocks import SmallBlocks
from rarebird.data.training_set import TrainingSet
from rarebird.engine import Engine
from rarebird.kernels.trees.growing import NO_LIMIT, Growth
from rarebird.kernels.trees.rules import LEAF_RULE, Tree
from rarebird.kernels.trees.splits import MAX_TREE_WEIGHT
from rarebird.learners.trees.forest import Forest, TreeBuilder
from rarebird.seeds import derive_seed


class BlockTreesSettings(Section):
    """The settings of `block_trees`."""

    vote: Literal["plain", "weighted"] = setting("plain", "Whether a tree's vote is weighed by its error.")
    confidence: float = setting(0.25, "A lower one prunes more.", gt=0, le=0.5)
    min_leaf: Count = setting(2, "Rows in a leaf.")


def _expected_errors(rows: Floats, confidence: float) -> Floats:
    """C4.5's pessimistic estimate for each node as a leaf. rows: (n_nodes, n_classes)."""
    n_rows, n_right = rows.sum(axis=1), rows.max(axis=1)
    return n_rows * betaincinv(n_rows - n_right + 1, n_right, 1 - confidence)


def prune(tree: Tree, confidence: float) -> Tree:
    """Turn a node into a leaf where that is expected to err no more. Its leaves hold rows by class."""
    nodes, rules, leaves = tree
    lefts, is_leaf = nodes["left"].astype(np.int64), nodes["rule"] == LEAF_RULE
    upward = np.flatnonzero(~is_leaf)[::-1].tolist()  # Children come after their parents.
    rows = np.zeros((len(nodes), leaves.shape[1]))
    rows[is_leaf] = leaves[lefts[is_leaf]]
    for node in upward:
        rows[node] = rows[lefts[node]] + rows[lefts[node] + 1]
    errors = _expected_errors(rows, confidence)
    for node in upward:
        below = errors[lefts[node]] + errors[lefts[node] + 1]
        is_leaf[node], errors[node] = errors[node] <= below, min(errors[node], below)
    is_reached = np.arange(len(nodes)) == 0
    for node in reversed(upward):
        is_reached[lefts[node] : lefts[node] + 2] = is_reached[node] and not is_leaf[node]
    kept, is_leaf, lefts = nodes[is_reached], is_leaf[is_reached], lefts[is_reached]
    kept["left"][~is_leaf] = (np.cumsum(is_reached) - 1)[lefts[~is_leaf]]
    kept["left"][is_leaf], kept["rule"][is_leaf] = np.arange(is_leaf.sum()), LEAF_RULE
    return kept, rules, rows[is_reached][is_leaf].astype(np.float32)


def _weights(data: TrainingSet, small: SmallBlocks, block: int) -> Ints:
    by_class = small.weights(data.blocks, block)
    # A row that many blocks borrowed counts once in each.
    weights = np.concatenate([np.sign(times) if small.borrowed[y] else times for y, times in enumerate(by_class)])
    return np.ceil(weights / max(1, 2 * weights.sum() / MAX_TREE_WEIGHT)).astype(np.int64)


def _vote_weight(tree: Tree, codes: Codes, labels: Codes) -> float:
    """ln((1 - e) / e), where e is the mean over all the block's rows of the doubt in their own class."""
    shares = Forest.of([tree]).shares(codes)
    error = np.where(shares.argmax(axis=1) == labels, 1 - shares.max(axis=1), shares.max(axis=1)).mean()
    return max(1e-6, float(np.log((1 - error) / error)))


def _grow(
    data: TrainingSet, small: SmallBlocks, settings: BlockTreesSettings, seed: int, block: int
) -> tuple[Tree, float] | None:
    """The tree and its weight, which is 0 if it has seen only one class."""
    (codes, labels), weights = small.read(data.blocks, block), _weights(data, small, block)
    if not weights.any():
        return None
    n_classes, tree_seed = data.blocks.n_classes, derive_seed(seed, "block tree", block)
    builder = TreeBuilder(data, codes, labels, weights, int(weights.sum()))
    nodes, rules, leaves = builder.grow(weights, Growth(codes.shape[1], NO_LIMIT, settings.min_leaf), tree_seed)
    # Copies are no new evidence, so the leaves are scaled to the number of different rows.
    nodes, rules, rows = prune((nodes, rules, leaves / np.float32(weights[weights > 0].mean())), settings.confidence)
    tree = (nodes, rules, (rows + 1) / (rows.sum(axis=1, keepdims=True) + n_classes))
    if np.unique(labels[weights > 0]).size < 2:
        return tree, 0
    return tree, _vote_weight(tree, codes, labels) if settings.vote == "weighted" else 1


class BlockTrees(Forest):
    """A forest whose leaves are scaled by their tree's vote."""

    Settings = BlockTreesSettings

    @classmethod
    def fit(cls, data: TrainingSet, settings: BlockTreesSettings, engine: Engine, seed: int) -> Self:
        small = data.small_blocks or SmallBlocks.of(data.blocks.totals, data.blocks.n_blocks)
        task = partial(_grow, data, small, settings, seed)
        grown = list(filter(None, engine.map(task, range(small.n_blocks))))
        voters = [(tree, weight) for tree, weight in grown if weight] or [(tree, 1) for tree, _ in grown]
        mean = np.mean([weight for _, weight in voters])
        return cls.of([(nodes, rules, leaves * np.float32(weight / mean)) for (nodes, rules, leaves), weight in voters])
