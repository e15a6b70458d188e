"""The random forest. Each block grows trees on its own rows (RF-BigData), or each tree sees all."""

import math
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from rarebird.arrays import Codes, Floats, Floats32, Ints, Words
from rarebird.engine import Engine
from rarebird.kernels.tree_growing import draw_rows
from rarebird.kernels.tree_rules import LEAF_RULE, N_SHARED_RULES, Tree, shared_rules
from rarebird.kernels.tree_walking import as_steps, mean_leaf_changes, mean_leaves
from rarebird.methods.learners.base import Learner
from rarebird.methods.learners.level_growth import Growth, grow_on_all_rows
from rarebird.methods.learners.local_growth import Nursery
from rarebird.methods.samplers.base import rare_class
from rarebird.methods.seeds import derive_seed
from rarebird.methods.settings import ExtraTreesSettings, TrainSettings
from rarebird.methods.training_set import TrainingSet

_TASKS_PER_SLOT = 2
_MIN_LEAF, _TREE_MIN_LEAF = 3, 20
_FEWEST_VOTES = 20
_SMALL_CLASS = 500
_MOST_LEAVES = 20_000  # By default, a tree that sees all rows is no larger than one that draws its usual sample.


def _draws_per_class(data: TrainingSet, settings: ExtraTreesSettings) -> list[int]:
    if settings.balanced:
        n_classes, n_rare = data.class_rows.size, int(data.class_rows[rare_class(data.class_rows)])
        # A small class is drawn up to three times over, so that each tree sees nearly all of it.
        n_draws = max(n_rare, min(3 * n_rare, _SMALL_CLASS))
        return [min(n_draws, settings.rows_per_tree // n_classes + 1)] * n_classes
    total = data.class_weights.sum()
    n_draws = min(settings.rows_per_tree, total)
    return [max(1, round(n_draws * (weight / total))) for weight in data.class_weights.tolist()]


def _n_tries(data: TrainingSet, settings: ExtraTreesSettings) -> int:
    return min(data.n_codes.size, settings.features_per_split or math.ceil(math.sqrt(data.n_codes.size)))


def _global_min_leaf(data: TrainingSet, least: int) -> int:
    return max(least, int(data.class_rows.sum()) // _MOST_LEAVES)


def grow_trees(
    data: TrainingSet, settings: ExtraTreesSettings, cuts_at_random: bool, seed: int, share: tuple[range, list[int]]
) -> list[Tree]:
    home, numbers = share
    n_draws = _draws_per_class(data, settings)
    codes, labels, weights = data.gather(home, n_draws)
    by_class = [weights[labels == label] for label in range(len(n_draws))]
    nursery = Nursery(data, codes, labels, weights, sum(n_draws))
    limits = (
        _n_tries(data, settings),
        settings.max_depth,
        settings.min_leaf or (1 if settings.balanced else _MIN_LEAF),
    )

    def grow(number: int) -> Tree:
        times_drawn = [
            draw_rows(own, n_draws[label], derive_seed(seed, "bootstrap", number, label))
            for label, own in enumerate(by_class)
        ]
        tree_seed = derive_seed(seed, "tree", number)
        nodes, own_rules, leaves = nursery.grow(np.concatenate(times_drawn), *limits, cuts_at_random, tree_seed)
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
        own = settings.forest
        if own.mode == "global":
            growth = Growth(_n_tries(data, own), own.max_depth, own.min_leaf or _global_min_leaf(data, _MIN_LEAF), True)
            seeds = np.array([derive_seed(seed, "tree", number) for number in range(own.trees)])
            return cls.of(grow_on_all_rows(data, growth, seeds, engine))
        return cls.grown_locally(data, own, False, engine, seed)

    @classmethod
    def grown_locally(
        cls, data: TrainingSet, own: ExtraTreesSettings, cuts_at_random: bool, engine: Engine, seed: int
    ) -> Self:
        homes = data.homes(own.trees)
        # A tree depends on its number alone, so a home's trees can be shared among tasks.
        n_slots = engine.n_slots
        n_tasks = min(n_slots // math.gcd(n_slots, len(homes)), math.ceil(_TASKS_PER_SLOT * n_slots / len(homes)))
        shares = [
            (home, some.tolist())
            for home, numbers in zip(homes, np.array_split(np.arange(own.trees), len(homes)), strict=True)
            for some in np.array_split(numbers, min(n_tasks, numbers.size))
        ]
        grown = engine.map(partial(grow_trees, data, own, cuts_at_random, seed), shares)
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
    def half_vote(self) -> float:
        return 0.5 / max(self.roots.size, _FEWEST_VOTES)

    def _from_shares(self, shares: Floats) -> Floats:
        return np.log(shares + self.half_vote)


@dataclass(frozen=True)
class ExtraTrees(Forest):
    """A number is cut at a random point of its range in the node (Geurts), which smooths small tables' scores."""

    @classmethod
    def fit(cls, data: TrainingSet, settings: TrainSettings, engine: Engine, seed: int) -> Self:
        return cls.grown_locally(data, settings.extra_trees, True, engine, seed)


@dataclass(frozen=True)
class DecisionTree(Forest):
    """One global tree, on every row and feature."""

    @classmethod
    def fit(cls, data: TrainingSet, settings: TrainSettings, engine: Engine, seed: int) -> Self:
        own = settings.tree
        growth = Growth(data.n_codes.size, own.max_depth, own.min_leaf or _global_min_leaf(data, _TREE_MIN_LEAF), False)
        return cls.of(grow_on_all_rows(data, growth, np.array([derive_seed(seed, "tree")]), engine))
