"""Decide by the goal, and write the model, its scores and its report."""

import platform
import time
from importlib import metadata

import numpy as np

from rarebird import __version__
from rarebird.config.methods import NONE
from rarebird.config.section import as_list
from rarebird.evaluation.assessment import Assessment
from rarebird.evaluation.decision import is_met
from rarebird.evaluation.metrics import Scores
from rarebird.evaluation.predictions import MODEL
from rarebird.evaluation.results import Metrics, Splitting
from rarebird.model.explanations import importance
from rarebird.model.folder import Model, Provenance
from rarebird.model.reference import Reference, UsualRows
from rarebird.model.registry import BACKTEST
from rarebird.pipeline.artifacts import Fit
from rarebird.pipeline.context import Context
from rarebird.report.page import render_report

_MOST_ENTITIES = 3
_LIBRARIES = ("numpy", "scipy", "numba", "pyarrow", "xgboost-cpu", "xgboost", "pyspark")


def _assemble(context: Context, fit: Fit, result: Assessment) -> tuple[Model, Provenance, dict[str, float]]:
    """Also returns each column's importance."""
    data, blend = context.tables["data"], context.calibration.blends[MODEL]
    encoding = fit.encoding
    rows, features = fit.sample.rows(), encoding.as_features(fit.sample.read(encoding.columns))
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
        learners={name: fit.learners[name].load() for name in blend.slopes},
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
        seen=fit.split.seen,
        usual=UsualRows.of(rows["rank"], weights, result.predictions[result.split], result.split in context.split.rows),
    )
    return model, provenance, importance(model, codes, rows["label"])


def _splitting(context: Context) -> Splitting:
    rule, refit = context.schema.rule, context.refit
    return Splitting(
        by="time" if rule.time else "groups" if rule.group else "rows",
        columns=rule.time.names if rule.time else as_list(rule.group),
        reason=rule.reason,
        periods=context.split.periods | ({"refit": refit.split.periods["train"]} if refit else {}),
        refit_rows=refit.split.rows["train"] if refit else None,
    )


def _on_new_entities(context: Context, result: Assessment) -> dict[str, Scores]:
    entities = [column.name for column in context.schema.features if column.role == "entity" and result.split == "test"]
    training = context.split.parts(context.tables["data"])
    return {name: scores for name in entities[:_MOST_ENTITIES] if (scores := result.on_new_entities(name, training))}


def evaluate(context: Context) -> Metrics:
    started, recipe, history, goal = time.perf_counter(), context.recipe, context.history, context.recipe.decide
    result = Assessment(context.predictions, goal, context.details, context.tables, context.schema.rule, context.engine)
    tested = Fit(
        split=context.split, sample=context.sample, encoding=context.encoded.encoding, learners=context.learners
    )
    model, provenance, by_column = _assemble(context, context.refit or tested, result)
    if context.refit and recipe.promote.method != NONE:
        backtest, its_provenance, _ = _assemble(context, tested, result)
        backtest.save(context.folder / BACKTEST, its_provenance)
    scores = {split: result.scores(split, with_intervals=split == result.split) for split in result.predictions}
    notes = history.notes()
    if not is_met(goal, scores["validation"]):
        best = scores["validation"].precision
        notes.append(f"No threshold reaches a precision of {goal.level:g}; took the best, {best:.3f}.")
    data_only = {"data": context.tables["data"]}
    folds = [
        Assessment(fold, goal, context.details, data_only, context.schema.rule, context.engine)
        for fold in context.fold_predictions
    ]
    metrics = Metrics(
        label=model.classes.label,
        classes=model.classes.values().to_pylist(),
        splitting=_splitting(context),
        verdict=result.verdict(),
        new_entities=_on_new_entities(context, result) or None,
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
