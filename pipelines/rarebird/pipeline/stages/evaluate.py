"""Decide by the goal, and write the model, its scores and its report."""

import platform
import time
from importlib import metadata

import numpy as np

from rarebird import __version__
from rarebird.arrays import Codes, Floats
from rarebird.config.methods import NONE
from rarebird.data.table import read_at
from rarebird.evaluation.assessment import Assessment
from rarebird.evaluation.decision import is_met
from rarebird.evaluation.metrics import Scores
from rarebird.evaluation.predictions import MODEL
from rarebird.evaluation.results import Metrics, Splitting
from rarebird.features.folds import N_FOLDS
from rarebird.model.explanations import importance
from rarebird.model.folder import Inputs, Model, Provenance, state_for
from rarebird.model.reference import Reference, UsualRows
from rarebird.model.registry import BACKTEST
from rarebird.pipeline.artifacts import Fit
from rarebird.pipeline.context import Context
from rarebird.report.page import render_report

_MOST_ENTITIES = 3
_LIBRARIES = ("numpy", "scipy", "numba", "pyarrow", "xgboost-cpu", "xgboost", "pyspark")


def _reference(fit: Fit, codes: Codes, weights: Floats, times: Floats | None) -> Reference:
    """By time, a feature from other rows knows more in each period. Later rows will be most like those of the last."""
    reference, encoding = Reference.of(codes, weights), fit.encoded.encoding
    names = {name for group in encoding.derived if group.is_cross_fitted for name in group.names}
    features = [name in names or name in encoding.history_names for name in encoding.names]
    if times is not None and any(features):
        rows = times >= np.quantile(times, 1 - 1 / N_FOLDS, method="inverted_cdf")
        reference.shares[features] = Reference.of(codes[rows], weights[rows]).shares[features]
    return reference


def _assemble(context: Context, fit: Fit, result: Assessment) -> tuple[Model, Provenance, Codes]:
    """Also returns the sample's codes."""
    data, blend = context.tables["data"], context.calibration.blends[MODEL]
    encoding, rows = fit.encoded.encoding, fit.sample.rows()
    # A model that was only tested in the refit's place only ever scores a table that holds its history.
    state = state_for(encoding, context.windowed if fit is (context.refit or fit) else None)
    values = fit.encoded.sampled.values(fit.sample, encoding)
    codes = encoding.encode_features(encoding.as_features(values))[0]
    # Under these weights the sample stands for the population. The validation rows give the class rates.
    class_rates = result.predictions["validation"].counts.sum(axis=0) / np.bincount(rows["label"], rows["weight"])
    weights = rows["weight"] * class_rates[rows["label"]]
    time_rule = context.schema.rule.time
    times = read_at(time_rule.in_rows, rows, data, context.engine) if time_rule else None
    model = Model(
        **vars(Inputs.of(context.schema.classes, encoding, state, data, context.recipe)),
        vocabularies=context.vocabularies,
        learners={name: fit.learners[name].load() for name in blend.slopes},
        blend=blend,
        decision=result.decision,
        reference=_reference(fit, encoding.only_known(codes), weights, times),
    )
    usual = UsualRows.of(rows["rank"], weights, result.predictions[result.split], result.split in context.split.rows)
    libraries = {name: found.version for name in _LIBRARIES for found in metadata.distributions(name=name)}
    provenance = Provenance(
        versions={"rarebird": __version__, "python": platform.python_version(), **libraries},
        trained=context.history.trained().isoformat(timespec="seconds"),
        data_fingerprint=context.split.fingerprint,
        recipe=context.recipe.to_dict(),
        seen=fit.split.seen,
        usual=usual.after_refit(model.probabilities, codes, weights) if fit is context.refit else usual,
    )
    return model, provenance, codes


def _splitting(context: Context) -> Splitting:
    rule, refit = context.schema.rule, context.refit
    return Splitting(
        by=rule.by,
        columns=rule.names,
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
    tested = Fit(split=context.split, sample=context.sample, encoded=context.encoded, learners=context.learners)
    shipped = context.refit or tested
    model, provenance, codes = _assemble(context, shipped, result)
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
        importance=importance(model, codes, shipped.sample.rows()["label"]),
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
