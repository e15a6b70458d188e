"""Decide by the goal, and write the model, its scores and its report."""

import platform
import time
from collections import Counter
from datetime import UTC, datetime
from importlib import metadata
from typing import Any

import numpy as np

from rarebird import __version__
from rarebird.arrays import Floats
from rarebird.engine import Engine
from rarebird.methods.blend import Blend
from rarebird.methods.classes import POSITIVE
from rarebird.methods.decision import Threshold
from rarebird.methods.goals import is_met
from rarebird.methods.metrics import Scores, operating_points, reliability
from rarebird.methods.reference import Reference, n_independent, score_codes
from rarebird.methods.selectors.base import Sample
from rarebird.model.folder import Model, load_learner
from rarebird.model.reasons import importance
from rarebird.report.page import render_report
from rarebird.stages.assessment import Assessment
from rarebird.stages.crossvalidate import folds_of
from rarebird.stages.encode import load_encoding
from rarebird.stages.ingest import load_tables
from rarebird.stages.plan import STAGES, steps_up_to
from rarebird.stages.predict import learners_of, load_prediction_summary
from rarebird.stages.predictions import BASELINE, MODEL, Predictions
from rarebird.stages.rebalance import load_rebalancing
from rarebird.stages.run_folder import Run
from rarebird.stages.sample import load_sample
from rarebird.stages.schema import Schema
from rarebird.stages.split_rows import load_split_summary
from rarebird.storage.task_cache import load_once

FORMAT = 1
_LIBRARIES = ("numpy", "scipy", "numba", "pyarrow", "xgboost-cpu", "xgboost", "pyspark")


def _versions() -> dict[str, str]:
    found = {name: each.version for name in _LIBRARIES for each in metadata.distributions(name=name)}
    return {"rarebird": __version__, "python": platform.python_version(), **found}


def _true_weights(sample: Sample, held: Predictions) -> Floats:
    """Under which the sample stands for the population. The validation rows give the class rates."""
    assert sample.weights is not None
    return sample.weights * (held.counts.sum(axis=0) / np.bincount(sample.labels, sample.weights))[sample.labels]


def _usual_rows(run: Run, result: Assessment, sample: Sample, weights: Floats) -> dict[str, Any]:
    """For telling drift. Scores count only if they are the finished model's, of rows that it did not learn from."""
    shown, is_final = result.sides[result.side], "test" in result.sides or not run.recipe.split.is_out_of_fold
    scores = Reference.of(score_codes(shown.by_name[MODEL])[:, None], shown.rows["weight"]).shares[0]
    return {
        "n_rows": n_independent(sample.ranks, weights),
        "n_scores": n_independent(shown.rows["key"], shown.rows["weight"]),
        "scores": scores.tolist() if is_final else None,
    }


def _model(run: Run, result: Assessment, reference: Reference) -> Model:
    data, blend = load_tables(run)["data"], Blend(**load_prediction_summary(run)["blend"])
    return Model(
        classes=Schema.load(run).classes,
        encoding=load_encoding(run),
        missing=run.recipe.data.missing,
        decimal=data.decimal,
        n_unnamed_columns=len(data.names) if data.goes_by_position else None,
        learners={name: load_once(load_learner, learners_of(run)[name][1], name) for name in blend.slopes},
        blend=blend,
        decision=result.decision,
        reference=reference,
    )


def _history(run: Run) -> tuple[Counter[str], dict[str, float], list[str]]:
    """The seconds and the peak megabytes of each stage before this one, and what they noted."""
    seconds, megabytes, notes = Counter[str](), dict[str, float](), []
    for step in steps_up_to(run.recipe, "predict"):
        mark = run.mark(step)
        assert mark is not None
        seconds.update({step.stage: mark.seconds})
        megabytes[step.stage] = max(mark.megabytes, megabytes.get(step.stage, 0))
        notes += mark.notes
    return seconds, megabytes, notes


def _shortfall(result: Assessment, validation: Scores) -> list[str]:
    if is_met(result.goal, validation):
        return []
    return [f"No threshold reaches a precision of {result.goal.level:g}; took the best, {validation['precision']:.3f}."]


def _curves(result: Assessment) -> dict[str, Any]:
    """Of two classes, the model's and the baseline's. Of more, those of each class that occurs."""
    side, decision = result.side, result.decision
    if isinstance(decision, Threshold):
        scored = result.scored(side)
        return {
            "classes": {POSITIVE: operating_points(scored, decision.threshold)},
            "baseline": operating_points(result.scored(side, BASELINE))
            if BASELINE in result.sides[side].by_name
            else None,
            "reliability": reliability(scored),
        }
    present = np.flatnonzero(result.sides[side].counts.any(axis=0)).tolist()
    return {"classes": {label: operating_points(result.scored(side, label=label)) for label in present}}


def evaluate(run: Run, engine: Engine) -> list[str]:
    started = time.perf_counter()
    for name in (*STAGES["track"].publishes, *STAGES["promote"].publishes):
        (run.folder / name).remove()  # They speak of an earlier model.
    if not run.recipe.train.learners:
        # An earlier model would pass for this recipe's.
        for name in STAGES["evaluate"].publishes:
            (run.folder / name).remove()
        return []
    result, summary = Assessment.of(run, run.place("predict"), engine), load_split_summary(run)
    features = (run.folder / "features.json").read_json()
    sample = load_sample(run, features["kept"])
    codes, weights = (
        load_encoding(run).encode_features(sample.table)[0],
        _true_weights(sample, result.sides["validation"]),
    )
    model, (seconds, megabytes, notes) = _model(run, result, Reference.of(codes, weights)), _history(run)
    scores = {side: result.scores(side, with_intervals=side == result.side) for side in result.sides}
    provenance = {
        "versions": _versions(),
        "trained": datetime.now(UTC).isoformat(timespec="seconds"),
        "data_fingerprint": summary["fingerprint"],
    }
    metrics: dict[str, Any] = {
        "format": FORMAT,
        "label": model.classes.label,
        "classes": model.classes.values().to_pylist(),
        "choices": run.choices,
        "blend": load_prediction_summary(run)["shares"],
        "goal": str(result.goal),
        **vars(model.decision),
        **scores,
        "baseline": result.scores(result.side, BASELINE, with_intervals=True) if run.recipe.report.baseline else None,
        "other_goals": result.other_goals(),
        "segments": result.segments(engine),
        "importance": importance(model, codes, sample.labels),
        "learners": {name: result.scores("validation", name) for name in run.recipe.train.learners},
        "folds": [Assessment.of(fold, fold.folder, engine).scores("test") for fold in folds_of(run)],
        "rows": summary["rows"],
        "rebalanced": load_rebalancing(run),
        "test_overlap": summary["overlap"],
        "checks": (run.place("gate") / "checks.json").read_json() | (run.place("split") / "checks.json").read_json(),
        "notes": notes + _shortfall(result, scores["validation"]),
        **provenance,
        "megabytes": megabytes,
        "seconds": {**seconds, "evaluate": time.perf_counter() - started},
    }
    report = render_report(run.recipe, metrics, features, _curves(result))
    model.save(
        run.folder / "model",
        provenance
        | {
            "recipe": run.recipe.model_dump(mode="json"),
            "seen": summary["seen"],
            "usual": _usual_rows(run, result, sample, weights),
        },
    )
    (run.folder / "report.html").write_text(report)
    (run.folder / "metrics.json").write_json(metrics)
    return []
