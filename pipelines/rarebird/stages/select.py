"""Weigh the features on the training sample, and keep the best."""

from rarebird.engine import Engine
from rarebird.errors import InputError
from rarebird.methods import registry
from rarebird.methods.leaks import find_leaks
from rarebird.methods.settings import SelectSettings
from rarebird.methods.views import column_of
from rarebird.stages.encode import write_blocks
from rarebird.stages.run_folder import Run
from rarebird.stages.sample import load_sample
from rarebird.stages.schema import Schema


def _choose(weights: dict[str, float], always_keep: list[str], keep: int, settings: SelectSettings) -> list[str]:
    """weights: best first. Forced columns count toward `keep`, and a threshold takes its place."""
    others = [name for name in weights if name not in always_keep]
    if settings.threshold is None:
        chosen = others[: max(0, keep - len(always_keep))]
    else:
        chosen = [name for name in others if weights[name] >= settings.threshold]
    kept = {*chosen, *always_keep}
    if not kept:
        raise InputError(
            f"No feature weighs as much as select.threshold, {settings.threshold}; "
            f"the heaviest has {max(weights.values()):.3f}. Lower it."
        )
    return [name for name in weights if name in kept]


def select(run: Run, engine: Engine) -> list[str]:
    schema, settings, sample = Schema.load(run), run.recipe.select, load_sample(run)
    kept, weights, convergence = sample.table.column_names, {}, None
    if settings.method != registry.NONE:
        forced = [name for name in kept if column_of(name, sample.views) in schema.named["data.always_keep"]]
        with (run.place("select") / "table").draft() as scratch:
            table = write_blocks(run, sample, scratch, engine) if settings.blocks else None
            weighting = registry.load(registry.SELECTORS, settings.method)(
                sample, table, settings, engine, run.recipe.seed
            )
        convergence = weighting.convergence
        weights = {kept[i]: float(weighting.weights[i]) for i in weighting.order}
        kept = _choose(weights, forced, settings.keep or weighting.n_worth_keeping, settings)
    left_out = {column.name: column.left_out for column in schema.columns if column.left_out}
    features = {
        "kept": kept,
        "weights": weights,
        "left_out": left_out,
        "leaks": find_leaks(sample) if run.parent is None else [],
        "convergence": convergence,
    }
    (run.folder / "features.json").write_json(features)
    return []
