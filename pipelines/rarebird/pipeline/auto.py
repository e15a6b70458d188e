"""What `auto` chooses for a table of a given shape, and how long that should take."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from rarebird.config.methods import AUTO, NONE
from rarebird.config.recipe import Recipe
from rarebird.config.training import RebalanceSettings, TrainSettings
from rarebird.data.schema import Schema
from rarebird.data.table import Table
from rarebird.data.training_sample import sample_sizes
from rarebird.engine import Engine
from rarebird.errors import listing
from rarebird.pipeline.artifacts import Choices

AUTO_LEARNERS = ("boost", "additive", "extra_trees")  # Interactions, smooth effects, and neighbourhoods of few rows.
WIDE = 250  # Up to here the learners shrug off useless features in less time than selection takes.
_FEW_RARE_ROWS = 5000  # A fifth of these would pin a recall to no better than 0.02.
_INNER_FOLDS = 4
_COMMON_PER_RARE, _FEWEST_COMMON_ROWS, _HURRIED_COMMON_ROWS = 20, 100_000, 20_000
_AMPLE_ROWS = 500_000
_USUAL_KEPT = 120
_START_SECONDS = 4.0
_SEARCH_ROW = 2e5  # Nanoseconds for each row of the sample, where the search finds something.
_REFIT = 1.25  # Learning again from all rows, against once from those that are not tested.
Choice = tuple[dict[str, object], str]  # Changes to the recipe, and the reason.


@dataclass(frozen=True)
class Shape:
    """Of the rows that are not held out for testing."""

    n_common: int
    n_rare: int  # In the smallest class.
    n_rows: int
    n_classes: int
    n_features: int
    is_by_time: bool = False


@dataclass(frozen=True)
class Plan:
    """How much work to do."""

    inner_folds: int
    n_common: int  # The most rows to learn from, of any class but the rare one.
    learners: tuple[str, ...]
    searches: bool = True  # For features.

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
        n_rounds += _REFIT * shape.is_by_time
        if self.searches:
            class_rows = np.array([shape.n_common] + [shape.n_rare] * (shape.n_classes - 1))
            shared += sum(sample_sizes(class_rows, max(1, shape.n_features))) * _SEARCH_ROW
        return _START_SECONDS + (1.5 if "boost" in self.learners else 0) + (n_rounds * one_fit + shared / n_slots) / 1e9


def plans_for(shape: Shape, searches: bool = True) -> Iterator[Plan]:
    """The best plan, then ever quicker ones."""
    n_common = max(_FEWEST_COMMON_ROWS, min(_COMMON_PER_RARE * shape.n_rare, _AMPLE_ROWS), 4 * shape.n_rare)
    plan = Plan(_INNER_FOLDS if 2 <= shape.n_rare < _FEW_RARE_ROWS else 1, n_common, AUTO_LEARNERS, searches)
    yield plan
    yield (plan := replace(plan, n_common=max(_HURRIED_COMMON_ROWS, 4 * shape.n_rare)))
    if searches:
        yield (plan := replace(plan, searches=False))
    yield (plan := replace(plan, learners=("additive", "extra_trees")))
    yield replace(plan, inner_folds=1)


def _shape(table: Table, schema: Schema, recipe: Recipe) -> Shape:
    counts, share = table.class_rows(schema.classes), 1 if recipe.data.test else 1 - recipe.split.test
    sizes = [max(1, round(counts[label] * share)) for label in range(len(schema.classes))]
    # Of many classes a stray tiny one says little about how many rare rows there are to learn from.
    n_rare = (sum(sizes) - max(sizes)) // (len(sizes) - 1)
    return Shape(max(sizes), n_rare, sum(sizes), len(sizes), len(schema.features), schema.rule.time is not None)


def _plan(shape: Shape, recipe: Recipe, engine: Engine) -> tuple[Plan, list[str]]:
    plans = list(plans_for(shape, recipe.features.method == AUTO))
    if not recipe.budget:
        return plans[0], []
    seconds = [plan.seconds(shape, recipe.train, engine.n_slots) for plan in plans]
    best = next((i for i, estimate in enumerate(seconds) if estimate <= recipe.budget), len(plans) - 1)
    outcome = "the full plan" if best == 0 else f"a quicker plan than the full one of {seconds[0]:,.0f} s"
    if seconds[best] > recipe.budget:
        outcome = "the quickest plan, which still does not fit"
    return plans[best], [f"For the budget of {recipe.budget:g} s, took {outcome}: about {seconds[best]:,.0f} s."]


def _selection(shape: Shape, recipe: Recipe) -> Choice:
    settings = recipe.select
    if settings.keep or settings.threshold is not None or settings.fitness != "evidence":
        return {"select.method": "defw"}, "Selected features by defw, since the recipe has settings for it."
    if shape.n_features > WIDE:
        return {"select.method": "defw"}, f"Selected features by defw, since {shape.n_features:,} is many."
    return {"select.method": NONE}, f"Kept all features, since the learners cope with {shape.n_features:,}."


def _rebalancing(shape: Shape, plan: Plan, recipe: Recipe) -> Choice:
    if recipe.rebalance.ratio != RebalanceSettings().ratio:
        return {"rebalance.method": "ros"}, "Oversampled, since the recipe has a ratio."
    if not set(recipe.train.learners) <= {AUTO, *AUTO_LEARNERS}:
        return {"rebalance.method": "ros"}, "Oversampled, which loses no row and suits any learner."
    if shape.n_classes > 2 or shape.n_common <= 1.2 * plan.n_common:
        return {"rebalance.method": NONE}, "Did not rebalance, since these learners rank best at the true class rates."
    ratio = float(f"{100 * shape.n_rare / plan.n_common:.2g}")
    reason = f"Undersampled to {100 / ratio:,.0f} common rows for each rare one, since more cost time and add little."
    return {"rebalance.method": "rus", "rebalance.ratio": ratio}, reason


def _validation(shape: Shape, plan: Plan, recipe: Recipe) -> Choice:
    if shape.is_by_time:
        # With a test set of the user's, the model that is tested must be the one that has learnt from all rows.
        n_folds = 1 if recipe.uses_spark_libraries else max(plan.inner_folds, 2 if recipe.data.test else 1)
        periods = (
            "the latest training rows"
            if n_folds == 1
            else f"{n_folds} periods, each after learning from those before it"
        )
        return {"split.inner_folds": n_folds}, f"Validated on {periods}."
    if plan.inner_folds == 1 or recipe.uses_spark_libraries:
        return {"split.inner_folds": 1}, f"Validated on one held-out share of about {shape.n_rare:,} rare rows."
    why = f"about {shape.n_rare:,} rare rows are too few to set any aside"
    reason = f"Validated out of {plan.inner_folds} folds and refitted on all, since {why}."
    return {"split.inner_folds": plan.inner_folds}, reason


def _learning(plan: Plan, recipe: Recipe) -> Choice:
    learners = [name for given in recipe.train.learners for name in (plan.learners if given == AUTO else [given])]
    return {"train.learners": learners}, f"Trained {listing(plan.learners)}, which err in different ways."


def choose(table: Table, schema: Schema, recipe: Recipe, engine: Engine) -> Choices:
    shape = _shape(table, schema, recipe)
    plan, reasons = _plan(shape, recipe, engine)
    offered = {
        "select.method": _selection(shape, recipe),
        "rebalance.method": _rebalancing(shape, plan, recipe),
        "train.learners": _learning(plan, recipe),
        "split.inner_folds": _validation(shape, plan, recipe),
    }
    changes: dict[str, object] = {}
    if recipe.features.method == AUTO and not plan.searches:
        changes["features.method"] = NONE
        reasons.append("Did not search for features, since the budget leaves no time for it.")
    for key in recipe.open_settings:
        changes.update(offered[key][0])
        reasons.append(offered[key][1])
    return Choices(changes=changes, reasons=reasons)
