"""The random forest. Each block grows trees on its own rows (RF-BigData), or each tree sees all."""

import math
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import model_validator

from rarebird.arrays import MISSING, N_CODES, Bools, Codes, Floats, Floats32, Ints, Words
from rarebird.config.section import Count, Section, setting
from rarebird.data.training_set import TrainingSet, rare_class
from rarebird.engine import Engine, even_ranges
from rarebird.io.onnx_graph import DOUBLE, Graph
from rarebird.kernels.binning import count_weighted_codes
from rarebird.kernels.trees.growing import NO_LIMIT, Growth, TreeFeatures, TreeRows, draw_rows, grow_tree
from rarebird.kernels.trees.rules import LEAF_RULE, N_SHARED_RULES, Tree, shared_rules
from rarebird.kernels.trees.sparse_columns import find_sparse_columns
from rarebird.kernels.trees.splits import category_target_rates, entropy_table
from rarebird.kernels.trees.walking import as_steps, mean_leaf_changes, mean_leaves
from rarebird.learners.base import Learner
from rarebird.learners.trees.export import sum_of_trees
from rarebird.learners.trees.level_growth import grow_on_all_rows
from rarebird.seeds import derive_seed

_TASKS_PER_SLOT = 2
_MIN_LEAF, _TREE_MIN_LEAF = 3, 20
_FEWEST_VOTES = 20
_SMALL_CLASS = 500
_MOST_LEAVES = 20_000  # By default, a tree that sees all rows is no larger than one that draws its usual sample.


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


class TreeSettings(Section):
    """The settings of `tree`. With no other trees to average it out, a deep one ranks rare rows poorly."""

    max_depth: Count | None = setting(8, "Levels of a tree. With null there is no limit.")
    min_leaf: Count | None = setting(None, "Rows in a leaf. By default 20, or a 20,000th of the rows if that is more.")


class ExtraTreesSettings(Section):
    """The settings of `extra_trees`."""

    max_depth: Count | None = setting(None, "Levels of a tree. By default there is no limit.")
    min_leaf: Count | None = setting(None, "Rows in a leaf. By default 3; 1 if balanced; more in a large global tree.")
    balanced: bool = setting(True, "Each tree draws as many rows of each class.")
    trees: int = setting(200, "In local mode they are spread over the blocks.", ge=1, le=100_000)
    features_per_split: Count | None = setting(None, "By default the square root of the features.")
    rows_per_tree: int = setting(60_000, "Rows that a local tree draws, at most.", ge=10, le=2_000_000)


class ForestSettings(ExtraTreesSettings):
    """The settings of `forest`."""

    balanced: bool = setting(False, "Each tree draws as many rows of each class.")
    mode: Literal["local", "global"] = setting("local", "Fit on each block apart, or on all rows together.")

    @model_validator(mode="after")
    def _balances_locally(self) -> Self:
        if self.balanced and self.mode == "global":
            raise ValueError("is balanced, but a global tree sees every row. Rebalance with ros or rus instead")
        return self


def _draws_per_class(data: TrainingSet, settings: ExtraTreesSettings) -> list[int]:
    if settings.balanced:
        n_classes, n_rare = data.class_rows.size, int(data.class_rows[rare_class(data.class_rows)])
        # A small class is drawn up to three times over, so that each tree sees nearly all of it.
        n_draws = max(n_rare, min(3 * n_rare, _SMALL_CLASS))
        return [min(n_draws, settings.rows_per_tree // n_classes + 1)] * n_classes
    total = int(data.class_weights.sum())
    n_draws = min(settings.rows_per_tree, total)
    return [max(1, round(n_draws * (weight / total))) for weight in data.class_weights.tolist()]


def _n_tries(data: TrainingSet, settings: ExtraTreesSettings) -> int:
    return min(data.n_codes.size, settings.features_per_split or math.ceil(math.sqrt(data.n_codes.size)))


def _global_min_leaf(data: TrainingSet, least: int) -> int:
    return max(least, int(data.class_rows.sum()) // _MOST_LEAVES)


def _grow_shard(
    data: TrainingSet, settings: ExtraTreesSettings, cuts_at_random: bool, seed: int, shard: tuple[range, list[int]]
) -> list[Tree]:
    partition, numbers = shard
    n_draws = _draws_per_class(data, settings)
    codes, labels, weights = data.gather(partition, n_draws)
    by_class = [weights[labels == label] for label in range(len(n_draws))]
    min_leaf = settings.min_leaf or (1 if settings.balanced else _MIN_LEAF)
    growth = Growth(_n_tries(data, settings), settings.max_depth or NO_LIMIT, min_leaf, cuts_at_random)
    builder, trees = TreeBuilder(data, codes, labels, weights, sum(n_draws)), []
    for number in numbers:
        seeds = [derive_seed(seed, "bootstrap", number, label) for label in range(len(by_class))]
        times_drawn = list(map(draw_rows, by_class, n_draws, seeds, strict=True))
        nodes, rules, leaves = builder.grow(np.concatenate(times_drawn), growth, derive_seed(seed, "tree", number))
        trees.append((nodes, rules, leaves / leaves.sum(axis=1, keepdims=True)))
    return trees


def _grow_locally(
    data: TrainingSet, settings: ExtraTreesSettings, engine: Engine, seed: int, *, cuts_at_random: bool
) -> list[Tree]:
    partitions, n_slots = even_ranges(data.blocks.n_blocks, settings.trees), engine.n_slots
    # A tree depends on its number alone, so a partition's trees can be spread over tasks.
    n_tasks = min(n_slots // math.gcd(n_slots, len(partitions)), math.ceil(_TASKS_PER_SLOT * n_slots / len(partitions)))
    by_partition = np.array_split(np.arange(settings.trees), len(partitions))
    shards = []
    for partition, numbers in zip(partitions, by_partition, strict=True):
        shards += [(partition, some.tolist()) for some in np.array_split(numbers, min(n_tasks, numbers.size))]
    return list(chain.from_iterable(engine.map(partial(_grow_shard, data, settings, cuts_at_random, seed), shards)))


@dataclass(frozen=True)
class Forest(Learner):
    """Trees laid end to end, whose leaves' class shares are averaged."""

    Settings: ClassVar[type[Section]] = ForestSettings
    nodes: NDArray[Any]
    rules: Words
    leaves: Floats32
    roots: Ints

    @classmethod
    def fit(cls, data: TrainingSet, settings: Any, engine: Engine, seed: int) -> Self:
        if settings.mode == "local":
            return cls.of(_grow_locally(data, settings, engine, seed, cuts_at_random=False))
        min_leaf = settings.min_leaf or _global_min_leaf(data, _MIN_LEAF)
        growth = Growth(_n_tries(data, settings), settings.max_depth or NO_LIMIT, min_leaf)
        seeds = np.array([derive_seed(seed, "tree", number) for number in range(settings.trees)])
        return cls.of(grow_on_all_rows(data, growth, seeds, engine, bootstraps=True))

    @classmethod
    def of(cls, trees: list[Tree]) -> Self:
        nodes, rules, leaves = map(np.concatenate, zip(*trees, strict=True))
        sizes = np.array([list(map(len, tree)) for tree in trees])
        starts = np.cumsum(sizes, axis=0) - sizes
        for tree, (root, first_rule, first_leaf) in zip(np.split(nodes, starts[1:, 0]), starts.tolist(), strict=True):
            tree["left"] += np.where(tree["rule"] == LEAF_RULE, first_leaf, root).astype(np.uint32)
            tree["rule"][tree["rule"] >= N_SHARED_RULES] += first_rule
        return cls(nodes, np.concatenate([shared_rules(), rules]), leaves, starts[:, 0].copy())

    @cached_property
    def _steps(self) -> tuple[NDArray[Any], bool]:
        steps = as_steps(self.nodes, self.rules)
        return steps, bool(steps["width"][steps["rule"] != LEAF_RULE].all())

    def shares(self, codes: Codes) -> Floats:
        return mean_leaves(np.ascontiguousarray(codes), self.nodes, *self._steps, self.rules, self.leaves, self.roots)

    def score(self, codes: Codes) -> Floats:
        return self._from_shares(self.shares(codes))

    def scores_without_each(self, codes: Codes, typical: Codes, columns: Ints) -> Floats:
        changes = mean_leaf_changes(codes, typical, columns, self.nodes, self.rules, self.leaves, self.roots)
        return self._from_shares(self.shares(codes)[:, None] + changes)

    @property
    def _half_vote(self) -> float:
        return 0.5 / max(self.roots.size, _FEWEST_VOTES)

    def _from_shares(self, shares: Floats) -> Floats:
        return np.log(shares + self._half_vote)

    def _onnx_sums(self, g: Graph, codes: str) -> str:
        values = g("Where", g("Equal", codes, MISSING), np.nan, g("Cast", codes, to=DOUBLE))
        trees, labels = (self.nodes, self.rules, self.leaves), range(self.leaves.shape[1])
        return g("Concat", *(sum_of_trees(trees, self.roots, label, g, values) for label in labels), axis=1)

    def to_onnx(self, g: Graph, codes: str) -> str:
        return g("Log", g("Add", g("Div", self._onnx_sums(g, codes), float(self.roots.size)), self._half_vote))


class ExtraTrees(Forest):
    """A number is cut at a random point of its range in the node (Geurts), which smooths small tables' scores."""

    Settings = ExtraTreesSettings

    @classmethod
    def fit(cls, data: TrainingSet, settings: ExtraTreesSettings, engine: Engine, seed: int) -> Self:
        return cls.of(_grow_locally(data, settings, engine, seed, cuts_at_random=True))


class DecisionTree(Forest):
    """One global tree, on every row and feature."""

    Settings = TreeSettings

    @classmethod
    def fit(cls, data: TrainingSet, settings: TreeSettings, engine: Engine, seed: int) -> Self:
        min_leaf = settings.min_leaf or _global_min_leaf(data, _TREE_MIN_LEAF)
        growth = Growth(data.n_codes.size, settings.max_depth or NO_LIMIT, min_leaf)
        return cls.of(grow_on_all_rows(data, growth, np.array([derive_seed(seed, "tree")]), engine, bootstraps=False))
