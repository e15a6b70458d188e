"""RF-BigData: each block grows trees on bootstrap samples of its rows; the forest is their union."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from rarebird.arrays import Codes, Floats, Floats32, Ints, Words
from rarebird.engine import Engine
from rarebird.kernels.tree_growing import draw_rows, grow_tree
from rarebird.kernels.tree_rules import LEAF_RULE, N_SHARED_RULES, shared_rules
from rarebird.kernels.tree_splits import entropy_table
from rarebird.kernels.tree_walking import mean_leaves
from rarebird.methods.learners.base import Learner
from rarebird.methods.seeds import derive_seed
from rarebird.methods.settings import ForestSettings, TrainSettings
from rarebird.methods.training_set import TrainingSet

Tree = tuple[NDArray[Any], Words, Floats32]  # Nodes, its own rules, and what each leaf adds to each class.
_TASKS_PER_SLOT = 2


def _gather_class(data: TrainingSet, block: int, label: int, n_wanted: int) -> tuple[Codes, Ints]:
    """A block's rows of one class, and those of the blocks after it while there are too few."""
    blocks, codes, weights, n_rows = data.blocks, [], [], 0
    for lender in np.roll(np.arange(blocks.n_blocks), -block).tolist():
        if blocks.counts[lender, label]:
            weights.append(blocks.weights(lender, label))
            codes.append(blocks.codes(lender, label))
            n_rows += int(np.count_nonzero(weights[-1]))
        if n_rows >= n_wanted:
            break
    return np.concatenate(codes), np.concatenate(weights)


def _draws_per_class(data: TrainingSet, settings: ForestSettings) -> list[int]:
    total = data.class_weights.sum()
    n_draws = min(settings.rows_per_tree, total)
    return [max(1, round(n_draws * (weight / total))) for weight in data.class_weights.tolist()]


def grow_trees(data: TrainingSet, settings: ForestSettings, seed: int, share: tuple[int, list[int]]) -> list[Tree]:
    block, numbers = share
    n_draws = _draws_per_class(data, settings)
    classes = [_gather_class(data, block, label, n) for label, n in enumerate(n_draws)]
    codes = np.concatenate([codes for codes, _ in classes])
    labels = np.repeat(np.arange(len(classes), dtype=np.uint8), [len(codes) for codes, _ in classes])
    n_features = codes.shape[1]
    n_tries = min(n_features, settings.features_per_split or math.ceil(math.sqrt(n_features)))
    rules, table = shared_rules(), entropy_table(sum(n_draws))

    def grow(number: int) -> Tree:
        times_drawn = [
            draw_rows(weights, n_draws[label], derive_seed(seed, "bootstrap", number, label))
            for label, (_, weights) in enumerate(classes)
        ]
        nodes, own_rules, leaves = grow_tree(
            codes,
            labels,
            len(classes),
            np.concatenate(times_drawn),
            data.n_codes,
            data.is_nominal,
            n_tries,
            settings.max_depth or -1,
            settings.min_leaf,
            rules,
            table,
            derive_seed(seed, "tree", number),
        )
        return nodes, own_rules, leaves / leaves.sum(axis=1, keepdims=True)

    return [grow(number) for number in numbers]


@dataclass(frozen=True)
class Forest(Learner):
    nodes: NDArray[Any]
    rules: Words
    leaves: Floats32
    roots: Ints

    @classmethod
    def fit(cls, data: TrainingSet, settings: TrainSettings, engine: Engine, seed: int) -> Self:
        n_blocks = data.blocks.n_blocks
        by_block = np.array_split(np.arange(max(settings.forest.trees, n_blocks)), n_blocks)
        # A tree depends on its number alone, so a block's trees can be shared among tasks.
        n_tasks = math.ceil(_TASKS_PER_SLOT * engine.n_slots / n_blocks)
        shares = [
            (block, some.tolist())
            for block, numbers in enumerate(by_block)
            for some in np.array_split(numbers, min(n_tasks, numbers.size))
        ]
        grown = engine.map(partial(grow_trees, data, settings.forest, seed), shares)
        return cls.of([tree for trees in grown for tree in trees])

    @classmethod
    def of(cls, trees: list[Tree]) -> Self:
        nodes, rules, leaves = map(np.concatenate, zip(*trees, strict=True))
        sizes = np.array([list(map(len, tree)) for tree in trees])
        starts = np.cumsum(sizes, axis=0) - sizes
        for own, (root, first_rule, first_leaf) in zip(np.split(nodes, starts[1:, 0]), starts.tolist(), strict=True):
            own["left"] += np.where(own["rule"] == LEAF_RULE, first_leaf, root).astype(np.uint32)
            own["rule"][own["rule"] >= N_SHARED_RULES] += first_rule
        return cls(nodes, np.concatenate([shared_rules(), rules]), leaves, starts[:, 0].copy())

    def shares(self, codes: Codes) -> Floats:
        return mean_leaves(codes, self.nodes, self.rules, self.leaves, self.roots)

    def score(self, codes: Codes) -> Floats:
        half_vote = 0.5 / self.roots.size
        return np.log(self.shares(codes) + half_vote)
