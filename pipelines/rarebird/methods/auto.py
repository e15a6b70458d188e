"""What `auto` chooses for a table of a given shape, and how long that should take."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

from rarebird.methods.settings import TrainSettings

LEARNERS = ("boost", "additive", "extra_trees")  # Interactions, smooth effects, and neighbourhoods of few rows.
WIDE = 250  # Up to here the learners shrug off useless features in less time than selection takes.
_FEW_RARE_ROWS = 5000  # A fifth of these would pin a recall to no better than 0.02.
_INNER_FOLDS = 4
_COMMON_PER_RARE, _FEWEST_COMMON_ROWS, _HURRIED_COMMON_ROWS = 20, 100_000, 20_000
_AMPLE_ROWS = 500_000
_USUAL_KEPT = 120
_START_SECONDS = 4.0


@dataclass(frozen=True)
class Shape:
    """Of the rows that are not held out for testing."""

    n_common: int
    n_rare: int  # In the smallest class.
    n_rows: int
    n_classes: int
    n_features: int


@dataclass(frozen=True)
class Plan:
    inner_folds: int
    n_common: int  # The most rows to learn from, of any class but the rare one.
    learners: tuple[str, ...]

    def seconds(self, shape: Shape, train: TrainSettings, n_slots: int) -> float:
        """An estimate from the work per cell and per tree, as measured on one core of a server of 2025."""
        width = _USUAL_KEPT if shape.n_features > WIDE else shape.n_features
        n_rows = shape.n_rows - shape.n_common + min(shape.n_common, self.n_common)
        n_outputs = shape.n_classes if shape.n_classes > 2 else 1
        n_balanced = min(shape.n_classes * shape.n_rare, train.extra_trees.rows_per_tree)
        fitting = {
            "boost": n_outputs * train.boost.rounds * min(n_rows, 2e6) * (90 + 0.8 * width),
            "additive": n_outputs * train.additive.sweeps * width * (6 * min(n_rows, 11 * shape.n_rare) + 1e5),
            "extra_trees": train.extra_trees.trees * n_balanced * 70 * math.sqrt(width),
        }
        scoring = {"boost": 3 * n_outputs * train.boost.rounds, "extra_trees": 25 * train.extra_trees.trees}
        one_fit = sum(fitting.get(name, 0) for name in self.learners) + shape.n_rows * (40 * width + 500) + 5e8
        n_scored = shape.n_rows * (1.25 if self.inner_folds > 1 else 0.45)
        shared = 40 * shape.n_rows * shape.n_features + n_scored * sum(scoring.get(name, 0) for name in self.learners)
        n_rounds = 1 + (0.75 * math.ceil(self.inner_folds / n_slots) if self.inner_folds > 1 else 0)
        return _START_SECONDS + 1.5 * ("boost" in self.learners) + (n_rounds * one_fit + shared / n_slots) / 1e9


def plans(shape: Shape) -> Iterator[Plan]:
    """The best plan, then ever quicker ones."""
    n_common = max(_FEWEST_COMMON_ROWS, min(_COMMON_PER_RARE * shape.n_rare, _AMPLE_ROWS), 4 * shape.n_rare)
    plan = Plan(_INNER_FOLDS if 2 <= shape.n_rare < _FEW_RARE_ROWS else 1, n_common, LEARNERS)
    yield plan
    yield (plan := replace(plan, n_common=max(_HURRIED_COMMON_ROWS, 4 * shape.n_rare)))
    yield (plan := replace(plan, learners=("additive", "extra_trees")))
    yield replace(plan, inner_folds=1)
