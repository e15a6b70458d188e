"""Run candidates on the same folds, and rank them. They take turns in one run folder, so shared stages run once."""

import json
from collections.abc import Callable, Mapping
from statistics import median
from typing import Any

import numpy as np

from rarebird.engine import Engine
from rarebird.errors import InputError, suggestion
from rarebird.methods import paired
from rarebird.recipe import Recipe
from rarebird.report.page import render_comparison
from rarebird.stages.assessment import Assessment
from rarebird.stages.candidates import Fold
from rarebird.stages.plan import FOLD_STAGES, Step, steps_up_to
from rarebird.stages.predict import learners_of, load_prediction_summary
from rarebird.stages.run_folder import Run
from rarebird.stages.runner import run_steps, run_up_to
from rarebird.storage.location import Location

FORMAT = 1
METRICS = ("tpr_x_tnr", "g_mean", "average_precision", "roc_auc", "f1", "precision", "tpr", "tnr", "accuracy")
_COSTS = ("preprocessing_seconds", "training_seconds", "prediction_seconds", "peak_megabytes", "model_megabytes")

Trial = dict[str, Any]


def _costs(run: Run, steps: list[Step]) -> dict[str, float]:
    """A shared stage counts in full for every candidate."""
    marks, summary = {step: mark for step in steps if (mark := run.mark(step))}, load_prediction_summary(run)
    fitting = sum(mark.seconds for step, mark in marks.items() if step.stage in ("train", "predict"))
    files = [file for name in summary["shares"] for file in learners_of(run)[name][1].children()]
    costs = (
        sum(mark.seconds for mark in marks.values()) - fitting,
        fitting - summary["test_seconds"],
        summary["test_seconds"],
        max(mark.megabytes for mark in marks.values()),
        sum(file.info().size for file in files) / 1e6,
    )
    return dict(zip(_COSTS, costs, strict=True))


def _try(recipe: Recipe, fold: Fold, folder: Location, engine: Engine) -> Trial:
    run = run_up_to(Run.create(folder, recipe.changed(fold.changes)), "gate", engine)
    run = run if fold.number is None else run.for_fold(fold.number)
    steps = [step for step in steps_up_to(run.recipe, "predict") if step.stage != "crossvalidate"]
    run_steps(run, steps, engine)
    scores = Assessment.of(run, run.place("predict"), engine).scores("test")
    return {key: scores[key] for key in METRICS} | _costs(run, steps)


def _summarise(trials: list[Trial], names: list[str], sets: list[str], metric: str) -> list[dict[str, Any]]:
    def values(name: str, data: str) -> list[float]:
        return [trial[metric] for trial in trials if (trial["candidate"], trial["set"]) == (name, data)]

    by_set = np.array([[np.mean(values(name, data)) for data in sets] for name in names])
    are_folds = len(sets) == 1
    samples = np.array([values(name, sets[0]) for name in names]) if are_folds else by_set
    best, *others = np.argsort(-samples.mean(axis=1), kind="stable").tolist()
    return [
        {
            "name": names[i],
            "mean": float(samples[i].mean()),
            "interval": paired.interval(samples[i], are_folds),
            "p": p,
            "by_set": by_set[i].tolist(),
            **{key: median(trial[key] for trial in trials if trial["candidate"] == names[i]) for key in _COSTS},
        }
        for i, p in zip(
            [best, *others], [None, *paired.p_values(samples[best], samples[others], are_folds)], strict=True
        )
    ]


def _in_sharing_order(candidates: Mapping[str, Recipe]) -> list[str]:
    """Those that agree on the early stages follow each other."""
    settings = {
        name: [json.dumps(Step(stage).settings(own)) for stage in FOLD_STAGES] for name, own in candidates.items()
    }
    return sorted(settings, key=settings.__getitem__)


def compare(
    candidates: Mapping[str, Recipe],
    sets: Mapping[str, list[Fold]],
    metric: str,
    out: Location,
    engine: Engine,
    watch: Callable[[str], Any],
) -> dict[str, Any]:
    """watch: gives a context for each data set's work."""
    if metric not in METRICS:
        raise InputError(f'--metric is "{metric}", which is unknown. {suggestion(metric, METRICS)}')
    if out.exists() and not out.is_folder():
        raise InputError(f"--out is {out}, which is a file. Name a folder.")
    trials = []
    for data, folds in sets.items():
        with watch(data), (out / "work").draft() as folder:
            for number, fold in enumerate(folds):
                for name in _in_sharing_order(candidates):
                    try:
                        trial = _try(candidates[name], fold, folder, engine)
                    except InputError as error:
                        raise type(error)(f"{name} on {data}: {error}") from None
                    trials.append({"candidate": name, "set": data, "fold": number + 1} | trial)
                (folder / "stages" / "crossvalidate").remove()
    ranked = _summarise(trials, list(candidates), list(sets), metric)
    comparison = {"format": FORMAT, "metric": metric, "sets": list(sets), "candidates": ranked, "trials": trials}
    (out / "comparison.json").write_json(comparison)
    (out / "comparison.html").write_text(render_comparison(comparison))
    return comparison
