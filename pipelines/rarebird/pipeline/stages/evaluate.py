"""Decide by the goal, and write the model, its scores and its report."""

import platform
import time
from importlib import metadata

import numpy as np

from rarebird import __version__
from rarebird.evaluation.assessment import Assessment
from rarebird.evaluation.decision import is_met
from rarebird.evaluation.predictions import MODEL
from rarebird.evaluation.results import Metrics
from rarebird.model.explanations import importance
from rarebird.model.folder import Model, Provenance
from rarebird.model.reference import Reference, UsualRows
from rarebird.pipeline.context import Context
from rarebird.report.page import render_report

_LIBRARIES = ("numpy", "scipy", "numba", "pyarrow", "xgboost-cpu", "xgboost", "pyspark")


def _assemble(context: Context, result: Assessment) -> tuple[Model, Provenance, dict[str, float]]:
    """Also returns each column's importance."""
    data, encoding, blend = context.tables["data"], context.encoded.encoding, context.calibration.blends[MODEL]
    rows, features = context.sample.rows(), encoding.as_features(context.sample.read(encoding.columns))
    codes = encoding.encode_features(features)[0]
    # Under these weights the sample stands for the population. The validation rows give the class rates.
    class_rates = result.predictions["validation"].counts.sum(axis=0) / np.bincount(rows["label"], rows["weight"])
    weights = rows["weight"] * class_rates[rows["label"]]
    model = Model(
        classes=context.schema.classes,
        encoding=encoding,
        missing=context.recipe.data.missing,
        decimal=data.decimal,
        n_unnamed_columns=len(data.names) if data.goes_by_position else None,
        learners={name: context.learners[name].load() for name in blend.slopes},
        blend=blend,
        decision=result.decision,
        reference=Reference.of(codes, weights),
    )
    libraries = {name: found.version for name in _LIBRARIES for found in metadata.distributions(name=name)}
    provenance = Provenance(
        versions={"rarebird": __version__, "python": platform.python_version(), **libraries},
        trained=context.history.trained().isoformat(timespec="seconds"),
        data_fingerprint=context.split.fingerprint,
        recipe=context.recipe.to_dict(),
        seen=context.split.seen,
        usual=UsualRows.of(rows["rank"], weights, result.predictions[result.split], result.split in context.split.rows),
    )
    return model, provenance, importance(model, codes, rows["label"])


def evaluate(context: Context) -> Metrics:
    started, recipe, history, goal = time.perf_counter(), context.recipe, context.history, context.recipe.decide
    result = Assessment(context.predictions, goal, context.details, context.tables, context.engine)
    model, provenance, by_column = _assemble(context, result)
    scores = {split: result.scores(split, with_intervals=split == result.split) for split in result.predictions}
    notes = history.notes()
    if not is_met(goal, scores["validation"]):
        best = scores["validation"].precision
        notes.append(f"No threshold reaches a precision of {goal.level:g}; took the best, {best:.3f}.")
    data_only = {"data": context.tables["data"]}
    folds = [Assessment(fold, goal, context.details, data_only, context.engine) for fold in context.fold_predictions]
    metrics = Metrics(
        label=model.classes.label,
        classes=model.classes.values().to_pylist(),
        choices=history.choices,
        blend=context.calibration.weights,
        goal=str(goal),
        **model.decision.model_dump(),
        validation=scores["validation"],
        test=scores.get("test"),
        baseline=result.baseline(),
        other_goals=result.other_goals(),
        segments=result.segments(),
        importance=by_column,
        learners={name: result.scores("validation", name) for name in context.learners},
        folds=[fold.scores("test") for fold in folds],
        rows=context.split.rows,
        rebalanced=context.rebalancing.balance,
        test_overlap=context.repeats.n_overlapping,
        checks=context.checks | context.repeats.checks,
        notes=notes,
        **provenance.model_dump(include={"versions", "trained", "data_fingerprint"}),
        megabytes=history.megabytes(),
        seconds=history.seconds() | {"evaluate": time.perf_counter() - started},
    )
    report = render_report(recipe, metrics, context.selection, result.curves())
    model.save(context.outbox / "model", provenance)
    (context.outbox / "report.html").write_text(report)
    (context.outbox / "metrics.json").write_json(metrics)
    return metrics
