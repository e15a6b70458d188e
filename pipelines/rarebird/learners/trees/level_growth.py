"""Trees that see every row: each level is split on histograms that are summed over all blocks."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from rarebird.arrays import N_CODES, Codes, Floats, Ints, Words
from rarebird.data.blocks import count_training_codes
from rarebird.data.training_set import TrainingSet
from rarebird.engine import Engine
from rarebird.kernels.hashing import rehash
from rarebird.kernels.trees.growing import Growth
from rarebird.kernels.trees.histograms import NO_SPLIT, Histograms, add_rows, bootstrap, choose_splits, draw_features
from rarebird.kernels.trees.rules import LEAF_RULE, N_SHARED_RULES, NODE, Tree, shared_rules
from rarebird.kernels.trees.splits import MAX_TREE_WEIGHT, category_target_rates, entropy_table

Counts = tuple[Histograms, Ints]  # Of the opened nodes; the second is (n_classes, n_nodes) weights.

Counting = Callable[[list["_Request"]], list[Counts]]
NewTree = Callable[[np.uint64], "_GrowingTree"]  # From its seed.
_MOST_HISTOGRAMS = 40_000  # In one pass: 120 MB.
_TREES_AT_ONCE = 10  # They share the reading of the blocks.


@dataclass(frozen=True)
class _Request:
    """The nodes of one tree whose rows are to be counted."""

    nodes: NDArray[Any]
    rules: Words
    bootstrap_seed: np.uint64 | None
    opened: Ints
    features: NDArray[np.uint32]
    class_groups: Codes  # (n_classes, n_opened): of the two groups that a split tells apart, each class's.


def _count(data: TrainingSet, requests: Sequence[_Request], blocks: Sequence[int]) -> list[Counts]:
    counts = []
    for request in requests:
        shape = (*request.features.shape, N_CODES, 3)
        # Arrow's pool reuses memory; NumPy would have the system map it anew for each level.
        histograms = np.ndarray(shape, np.uint32, pa.allocate_buffer(4 * int(np.prod(shape))))
        histograms.fill(0)
        counts.append((histograms, np.zeros(request.class_groups.shape, np.int64)))
    for block in blocks:
        for label in np.flatnonzero(data.blocks.counts[block]).tolist():
            codes, weights = data.blocks.codes(block, label), data.blocks.weights(block, label)
            ids = data.blocks.ids(block, label)
            for each, (histograms, class_totals) in zip(requests, counts, strict=True):
                drawn = weights if each.bootstrap_seed is None else bootstrap(ids, weights, each.bootstrap_seed)
                groups, totals = each.class_groups[label], class_totals[label]
                add_rows(codes, drawn, each.nodes, each.rules, each.opened, each.features, groups, histograms, totals)
    return counts


def _add_counts(a: list[Counts], b: list[Counts]) -> list[Counts]:
    for (histograms, totals), (more_histograms, more_totals) in zip(a, b, strict=True):
        histograms += more_histograms
        totals += more_totals
    return a


class _GrowingTree:
    """Nodes are split in the order in which they were made, however many a pass takes."""

    def __init__(self, data: TrainingSet, growth: Growth, seed: np.uint64, bootstraps: bool) -> None:
        self._data, self._growth, self._seed = data, growth, seed
        self._bootstrap_seed = seed if bootstraps else None
        self._nodes, self._rules = np.array([(0, LEAF_RULE, 0)], NODE), shared_rules()
        # A waiting node has its parent's class weights, until it has been counted itself.
        waiting = [("node", "i8"), ("depth", "i8"), ("attempt", "i8"), ("weights", "i8", data.class_weights.size)]
        self.queue = np.array([(0, 0, 0, data.class_weights)], waiting)

    def _request(self, opened: Ints, features: NDArray[np.uint32], class_groups: Codes) -> _Request:
        return _Request(self._nodes, self._rules, self._bootstrap_seed, opened, features, class_groups)

    def request_level(self, most_histograms: int) -> _Request:
        """The two heaviest classes of a node are set against each other, and the rest join them at random."""
        waiting = self.queue[: max(1, most_histograms // self._growth.n_tries)]
        n_classes = self._data.class_weights.size
        seeds = rehash(waiting["node"].astype(np.uint64), self._seed)
        features = draw_features(seeds, waiting["attempt"].copy(), self._data.n_codes.size, self._growth.n_tries)
        coins = [rehash(seeds, np.uint64(label)) & np.uint64(1) for label in range(n_classes)]
        class_groups = np.array(coins, np.uint8)
        heaviest = np.argsort(-waiting["weights"], axis=1, kind="stable").T[:2]
        np.put_along_axis(class_groups, heaviest, np.array([[0], [1]], np.uint8), axis=0)
        return self._request(waiting["node"].copy(), features, class_groups)

    def split(self, request: _Request, counts: Counts, category_rates: Floats, table: Floats) -> None:
        (histograms, weights), growth, is_nominal = counts, self._growth, self._data.is_nominal
        counted, self.queue = self.queue[: request.opened.size].copy(), self.queue[request.opened.size :]
        counted["weights"] = weights.T
        chosen = choose_splits(histograms, request.features, is_nominal, category_rates, growth.min_leaf, table)
        features, rules, category_rules, children = chosen
        splits = np.flatnonzero(features != NO_SPLIT)
        by_category, lefts = splits[is_nominal[features[splits]]], len(self._nodes) + 2 * np.arange(splits.size)
        rules[by_category] = len(self._rules) + np.arange(by_category.size)
        self._rules = np.concatenate([self._rules, category_rules[by_category]])
        self._nodes = np.concatenate([self._nodes, np.full(2 * splits.size, np.array((0, LEAF_RULE, 0), NODE))])
        for field, values in (("feature", features[splits]), ("rule", rules[splits]), ("left", lefts)):
            self._nodes[field][request.opened[splits]] = values

        # Each node is followed by its two children, or by itself, to try other features or groups.
        following, goes_on = np.repeat(counted[:, None], 2, axis=1), np.zeros((counted.size, 2), bool)
        n_present = np.count_nonzero(weights, axis=0)
        following["attempt"] += children.sum(axis=1)[:, :2].all(axis=1, keepdims=True)
        goes_on[:, 0] = (n_present > 1) & (following["attempt"][:, 0] * growth.n_tries < is_nominal.size)
        following["node"][splits], following["attempt"][splits] = lefts[:, None] + [0, 1], 0
        following["depth"][splits] += 1
        may_be_mixed = children[splits, :, :2].all(axis=2) | (n_present[splits, None] > 2)
        goes_on[splits] = may_be_mixed & (children[splits, :, 2] >= 2 * growth.min_leaf)
        self.queue = np.concatenate([self.queue, following[goes_on & (following["depth"] != growth.max_depth)]])

    def request_leaves(self) -> _Request:
        leaves, n_classes = np.flatnonzero(self._nodes["rule"] == LEAF_RULE), self._data.class_weights.size
        no_features = np.empty((leaves.size, 0), np.uint32)
        return self._request(leaves, no_features, np.zeros((n_classes, leaves.size), np.uint8))

    def finish(self, request: _Request, counts: Counts) -> Tree:
        self._nodes["left"][request.opened] = np.arange(request.opened.size)
        shares = counts[1] / np.maximum(1, counts[1].sum(axis=0))
        return self._nodes, self._rules[N_SHARED_RULES:], np.ascontiguousarray(shares.T, np.float32)


def _grow(data: TrainingSet, new_tree: NewTree, category_rates: Floats, count: Counting, seeds: Words) -> list[Tree]:
    trees = list(map(new_tree, seeds))
    table = entropy_table(min(MAX_TREE_WEIGHT, 9 * int(data.class_weights.sum())))  # A row is drawn 8 times at most.
    while growing := [tree for tree in trees if tree.queue.size]:
        requests = [tree.request_level(_MOST_HISTOGRAMS // len(growing)) for tree in growing]
        for tree, request, counts in zip(growing, requests, count(requests), strict=True):
            tree.split(request, counts, category_rates, table)
    requests = [tree.request_leaves() for tree in trees]
    return list(map(_GrowingTree.finish, trees, requests, count(requests), strict=True))


def grow_on_all_rows(
    data: TrainingSet, growth: Growth, seeds: Words, engine: Engine, *, bootstraps: bool
) -> list[Tree]:
    """A tree for each seed. They are the same for any blocks, and whichever way the work is shared."""
    blocks = np.arange(data.blocks.n_blocks)
    n_classes = data.blocks.n_classes
    rates = category_target_rates(n_classes, data.is_nominal, lambda: count_training_codes(data.blocks, engine)[0])
    grow = partial(_grow, data, partial(_GrowingTree, data, growth, bootstraps=bootstraps), rates)
    if seeds.size >= min(engine.n_slots, blocks.size):
        # Each task grows some trees and reads all blocks, so no histogram travels.
        n_tasks = -(-seeds.size // (_TREES_AT_ONCE * engine.n_slots)) * engine.n_slots
        task = partial(grow, partial(_count, data, blocks=blocks.tolist()))
        return [tree for trees in engine.map(task, np.array_split(seeds, min(n_tasks, seeds.size))) for tree in trees]
    shards = [shard.tolist() for shard in np.array_split(blocks, min(engine.n_slots, blocks.size))]
    return grow(lambda requests: engine.reduce(partial(_count, data, requests), shards, _add_counts), seeds)
