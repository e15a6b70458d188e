"""Weigh the features on the training sample, and keep the best."""

from rarebird.config.methods import NONE, SELECTORS
from rarebird.config.training import SelectSettings
from rarebird.errors import InputError
from rarebird.evaluation.results import BuiltFamily, Selection
from rarebird.features.blocks import as_training_set, write_blocks
from rarebird.features.history.tables import with_history
from rarebird.features.sample import Sample
from rarebird.pipeline.context import Context
from rarebird.selection.base import Weighting
from rarebird.validation.leaks import find_leaks


def _weigh(context: Context, sample: Sample) -> Weighting:
    recipe, engine, all_rows = context.recipe, context.engine, None
    with (context.folder / "blocks").temporary() as scratch:
        if recipe.select.blocks:
            table, block_rows = with_history(context.tables["data"], context.windowed), recipe.encode.block_rows
            blocks = write_blocks(sample.encoding, table, context.split, block_rows, scratch, engine)
            all_rows = as_training_set(blocks, sample.encoding, sample.positions)
        return SELECTORS.load(recipe.select.method)(sample, all_rows, recipe.select, engine, recipe.seed)


def _choose(weights: dict[str, float], always_keep: list[str], keep: int, settings: SelectSettings) -> list[str]:
    """weights: best first. Forced columns count toward `keep`, and a threshold takes its place."""
    others = [name for name in weights if name not in always_keep]
    if settings.threshold is None:
        chosen = others[: max(0, keep - len(always_keep))]
    else:
        chosen = [name for name in others if weights[name] >= settings.threshold]
    kept = {*chosen, *always_keep}
    if not kept:
        remedy = f"the heaviest has {max(weights.values()):.3f}. Lower it."
        raise InputError(f"No feature weighs as much as select.threshold, {settings.threshold}; {remedy}")
    return [name for name in weights if name in kept]


def _built(context: Context, kept: list[str]) -> list[BuiltFamily]:
    families = []
    for family, names in context.features.families.items():
        if features := [name for name in names if name in kept]:
            families.append(BuiltFamily(family=family, gain=context.found.gains[family], features=features))
    return families


def select(context: Context) -> Selection:
    schema, settings = context.schema, context.recipe.select
    sample = context.features.sample(context.sample, context.features.lasting)
    encoding, names = sample.encoding, sample.encoding.public_names
    kept, weights, convergence = names, {}, None
    if settings.method != NONE:
        weighting, always = _weigh(context, sample), set(schema.named["data.always_keep"])
        weights = {names[i]: float(weighting.weights[i]) for i in weighting.order}
        forced = [name for name, source in zip(names, encoding.sources, strict=True) if always & set(source)]
        kept = _choose(weights, forced, settings.keep or weighting.n_worth_keeping, settings)
        convergence = weighting.convergence
    left_out = {
        column.name: column.left_out for column in schema.columns if column.left_out
    } | context.features.left_out
    leaks = find_leaks(sample)
    selection = Selection(
        kept=kept,
        weights=weights,
        left_out=left_out,
        leaks=leaks,
        convergence=convergence,
        built=_built(context, kept),
        n_tried=context.found.n_tried,
    )
    (context.outbox / "features.json").write_json(selection)
    return selection
