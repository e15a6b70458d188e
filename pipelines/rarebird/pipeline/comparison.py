"""Run candidates on the same folds. They take turns in one run folder, so shared stages run once."""

from collections.abc import Callable, Mapping
from typing import Any

from rarebird.config.recipe import Recipe
from rarebird.data.splitting.splits import SplitTable, Splitter
from rarebird.engine import Engine
from rarebird.errors import InputError, suggestion
from rarebird.evaluation.assessment import Assessment
from rarebird.evaluation.comparison import Comparison, Resources, Trial, rank
from rarebird.evaluation.metrics import Rates, Scores
from rarebird.io import Location
from rarebird.io.location import write_together
from rarebird.io.ownership import check_output
from rarebird.io.records import as_json
from rarebird.pipeline.candidates import TrainAndTest
from rarebird.pipeline.context import Context
from rarebird.pipeline.graph import STAGES, Step, stages_up_to, steps_up_to
from rarebird.pipeline.run_folder import Run, step_folder
from rarebird.pipeline.runner import Runner
from rarebird.report.page import render

_FITTING = ("train", "folds", "validate", "calibrate")
_LEFT_OUT = ("crossvalidate", "suite")
FoldsBySet = Mapping[str, list[TrainAndTest]]
Watcher = Callable[[str], Any]  # Gives a context for each data set's work.


def _resources(runner: Runner) -> Resources:
    history, blended = runner.history(), runner.result_of(Step(STAGES["calibrate"])).weights
    seconds = history.seconds()
    fitting, scoring = sum(seconds.pop(stage, 0) for stage in _FITTING), seconds.pop("predict")
    n_bytes = sum(step_folder(runner.run.folder, Step(STAGES["train"], name)).size() for name in blended)
    times = {"preprocessing_seconds": sum(seconds.values()), "training_seconds": fitting, "prediction_seconds": scoring}
    return Resources(**times, peak_megabytes=max(history.megabytes().values()), model_megabytes=n_bytes / 1e6)


def _try(recipe: Recipe, pair: TrainAndTest, folder: Location, engine: Engine) -> tuple[Scores, Resources]:
    def split_fold(context: Context) -> SplitTable:
        return Splitter(context.tables, context.schema, context.recipe, engine).split(context.folder, pair.fold)

    runner = Runner(Run.create(folder, recipe.changed(pair.changes)), engine)
    recipe = runner.run_up_to("gate").recipe
    for step in steps_up_to("predict", recipe):
        if step.name not in _LEFT_OUT and (step.name != "duplicates" or pair.fold is None):
            runner.run_step(step, split_fold if step.name == "split" else None)
    predictions, details, tables = (runner.result_of(Step(STAGES[name])) for name in ("predict", "preflight", "ingest"))
    rule = runner.result_of(Step(STAGES["schema"])).rule
    return Assessment(predictions, recipe.decide, details, tables, rule, engine).scores("test"), _resources(runner)


def _in_sharing_order(candidates: Mapping[str, Recipe]) -> list[str]:
    """Those that agree on the early stages follow each other."""
    early = {name: str([each.split, each.select, each.encode, each.rebalance]) for name, each in candidates.items()}
    return sorted(early, key=early.__getitem__)


def compare(
    candidates: Mapping[str, Recipe], sets: FoldsBySet, metric: str, out: Location, engine: Engine, watch: Watcher
) -> Comparison:
    if metric not in Rates.model_fields:
        raise InputError(f'--metric is "{metric}", which is unknown. {suggestion(metric, Rates.model_fields)}')
    if out.exists() and not out.is_folder():
        raise InputError(f"--out is {out}, which is a file. Name a folder.")
    check_output(out / "comparison.json", "comparison")
    check_output(out / "comparison.html", "page")
    trials = []
    for data, folds in sets.items():
        with watch(data), (out / "work").temporary() as folder:
            for number, fold in enumerate(folds, 1):
                for name in _in_sharing_order(candidates):
                    try:
                        scores, resources = _try(candidates[name], fold, folder, engine)
                    except InputError as error:
                        raise type(error)(f"{name} on {data}: {error}") from None
                    trials.append(Trial(candidate=name, set=data, fold=number, **dict(scores), **dict(resources)))
                # No signature says which fold a step was run on.
                for place in (folder / "stages").children():
                    if place.name not in [stage.name for stage in stages_up_to("gate")]:
                        place.remove()
    comparison = rank(trials, list(candidates), list(sets), metric)
    page = render("comparison.html", comparison=comparison)
    write_together({out / "comparison.json": as_json(comparison), out / "comparison.html": page.encode()})
    return comparison
