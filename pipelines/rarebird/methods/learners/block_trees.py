"""One pruned tree for each block, on the rows that the block kept: the ensemble that EUS was published with."""

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
from scipy.special import betaincinv

from rarebird.arrays import Codes, Floats, Ints
from rarebird.engine import Engine
from rarebird.kernels.tree_rules import LEAF_RULE, Tree
from rarebird.kernels.tree_splits import MAX_TREE_WEIGHT
from rarebird.methods.learners.forest import Forest
from rarebird.methods.learners.local_growth import Nursery
from rarebird.methods.seeds import derive_seed
from rarebird.methods.settings import BlockTreesSettings, TrainSettings
from rarebird.methods.small_blocks import SmallBlocks
from rarebird.methods.training_set import TrainingSet


def _expected_errors(rows: Floats, confidence: float) -> Floats:
    """C4.5's pessimistic estimate for each node as a leaf. rows: (n_nodes, n_classes)."""
    n_rows, n_right = rows.sum(axis=1), rows.max(axis=1)
    errors: Floats = n_rows * betaincinv(n_rows - n_right + 1, n_right, 1 - confidence)
    return errors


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
    # A row that was lent to many blocks counts once in each.
    weights = np.concatenate(
        [np.sign(own) if is_lent else own for own, is_lent in zip(by_class, small.borrowed, strict=True)]
    )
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
    nursery = Nursery(data, codes, labels, weights, weights.sum())
    nodes, rules, leaves = nursery.grow(weights, codes.shape[1], None, settings.min_leaf, False, tree_seed)
    # Copies are no new evidence, so the leaves are scaled to the number of different rows.
    nodes, rules, rows = prune((nodes, rules, leaves / np.float32(weights[weights > 0].mean())), settings.confidence)
    tree = (nodes, rules, (rows + 1) / (rows.sum(axis=1, keepdims=True) + n_classes))
    if np.unique(labels[weights > 0]).size < 2:
        return tree, 0
    return tree, _vote_weight(tree, codes, labels) if settings.vote == "weighted" else 1


@dataclass(frozen=True)
class BlockTrees(Forest):
    @classmethod
    def fit(cls, data: TrainingSet, settings: TrainSettings, engine: Engine, seed: int) -> Self:
        small = data.small_blocks or SmallBlocks.of(data.blocks.totals, data.blocks.n_blocks)
        task = partial(_grow, data, small, settings.block_trees, seed)
        grown = list(filter(None, engine.map(task, range(small.n_blocks))))
        voters = [(tree, weight) for tree, weight in grown if weight] or [(tree, 1) for tree, _ in grown]
        mean = np.mean([weight for _, weight in voters])
        return cls.of([(nodes, rules, leaves * np.float32(weight / mean)) for (nodes, rules, leaves), weight in voters])
