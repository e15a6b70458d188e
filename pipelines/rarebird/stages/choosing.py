"""Once the gate has seen the table, fill in what the recipe leaves to `auto`, and say why."""

from rarebird.engine import Engine
from rarebird.errors import InputError, listing
from rarebird.extras import require_extra
from rarebird.methods import auto
from rarebird.methods.registry import AUTO, NONE
from rarebird.methods.settings import GOALS_FOR_ANY_CLASSES, RebalanceSettings
from rarebird.recipe import Recipe
from rarebird.stages.ingest import Table, load_tables
from rarebird.stages.profile_checks import class_rows
from rarebird.stages.row_details import find_details
from rarebird.stages.run_folder import Run
from rarebird.stages.schema import Schema

Choice = tuple[dict[str, object], str]  # Changes to the recipe, and the reason.


def _shape(table: Table, schema: Schema, recipe: Recipe) -> auto.Shape:
    sizes, share = class_rows(table, schema.classes), 1 if recipe.data.test else 1 - recipe.split.test
    own = [max(1, round(sizes[label] * share)) for label in range(len(schema.classes))]
    # Of many classes a stray tiny one says little about how many rare rows there are to learn from.
    n_rare = (sum(own) - max(own)) // (len(own) - 1)
    return auto.Shape(max(own), n_rare, sum(own), len(own), len(schema.features))


def _plan(shape: auto.Shape, recipe: Recipe, engine: Engine) -> tuple[auto.Plan, list[str]]:
    plans = list(auto.plans(shape))
    if not recipe.budget:
        return plans[0], []
    seconds = [plan.seconds(shape, recipe.train, engine.n_slots) for plan in plans]
    best = next((i for i, own in enumerate(seconds) if own <= recipe.budget), len(plans) - 1)
    outcome = "the full plan" if best == 0 else f"a quicker plan than the full one of {seconds[0]:,.0f} s"
    if seconds[best] > recipe.budget:
        outcome = "the quickest plan, which still does not fit"
    return plans[best], [f"For the budget of {recipe.budget:g} s, took {outcome}: about {seconds[best]:,.0f} s."]


def _selection(shape: auto.Shape, recipe: Recipe) -> Choice:
    own = recipe.select
    if own.keep or own.threshold is not None or own.fitness != "evidence":
        return {"select.method": "defw"}, "Selected features by defw, since the recipe has settings for it."
    if shape.n_features > auto.WIDE:
        return {"select.method": "defw"}, f"Selected features by defw, since {shape.n_features:,} is many."
    return {"select.method": NONE}, f"Kept all features, since the learners cope with {shape.n_features:,}."


def _rebalancing(shape: auto.Shape, plan: auto.Plan, recipe: Recipe) -> Choice:
    if recipe.rebalance.ratio != RebalanceSettings().ratio:
        return {"rebalance.method": "ros"}, "Oversampled, since the recipe has a ratio."
    if not set(recipe.train.learners) <= {AUTO, *auto.LEARNERS}:
        return {"rebalance.method": "ros"}, "Oversampled, which loses no row and suits any learner."
    if shape.n_classes > 2 or shape.n_common <= 1.2 * plan.n_common:
        return {"rebalance.method": NONE}, "Did not rebalance, since these learners rank best at the true class rates."
    ratio = float(f"{100 * shape.n_rare / plan.n_common:.2g}")
    return (
        {"rebalance.method": "rus", "rebalance.ratio": ratio},
        f"Undersampled to {100 / ratio:,.0f} common rows for each rare one, since more cost time and add little.",
    )


def _validation(shape: auto.Shape, plan: auto.Plan, recipe: Recipe) -> Choice:
    if recipe.split.time:
        return {"split.inner_folds": 1}, "Validated on the latest training rows, since the split is by time."
    if plan.inner_folds == 1 or recipe.uses_spark_libraries:
        return {"split.inner_folds": 1}, f"Validated on one held-out share of about {shape.n_rare:,} rare rows."
    return (
        {"split.inner_folds": plan.inner_folds},
        f"Validated out of {plan.inner_folds} folds and refitted on all, "
        f"since about {shape.n_rare:,} rare rows are too few to set any aside.",
    )


def _learning(plan: auto.Plan, recipe: Recipe) -> Choice:
    learners = [name for given in recipe.train.learners for name in (plan.learners if given == AUTO else [given])]
    return {"train.learners": learners}, f"Trained {listing(plan.learners)}, which err in different ways."


def settle(run: Run, engine: Engine) -> Run:
    """Also refuses, before anything is trained, what evaluation would find wrong with the recipe."""
    recipe, schema, tables = run.recipe, Schema.load(run), load_tables(run)
    if len(schema.classes) > 2 and recipe.decide.goal not in GOALS_FOR_ANY_CLASSES:
        raise InputError(
            f"The goal {recipe.decide.goal} is for two classes, and the label has {len(schema.classes)}. "
            f"Name the class to find with --positive, or use one of: {', '.join(GOALS_FOR_ANY_CLASSES)}."
        )
    if recipe.mlflow.experiment:
        require_extra("mlflow", "mlflow")
    find_details(recipe, schema, tables)
    is_open = (
        recipe.select.method == AUTO,
        recipe.rebalance.method == AUTO,
        AUTO in recipe.train.learners,
        not recipe.split.inner_folds,
    )
    if not any(is_open):
        return run
    shape = _shape(tables["data"], schema, recipe)
    plan, reasons = _plan(shape, recipe, engine)
    offered = (
        _selection(shape, recipe),
        _rebalancing(shape, plan, recipe),
        _learning(plan, recipe),
        _validation(shape, plan, recipe),
    )
    for (changes, reason), is_wanted in zip(offered, is_open, strict=True):
        if is_wanted:
            recipe = recipe.changed(changes)
            reasons.append(reason)
    return run.with_recipe(recipe, reasons)
