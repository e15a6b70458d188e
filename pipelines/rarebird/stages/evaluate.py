"""Calibrate, set the threshold and choose a learner on the validation rows; then test it, once."""

import time
from collections import Counter
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from typing import Any

import numpy as np

from rarebird import __version__
from rarebird.engine import Engine
from rarebird.methods.calibration import Calibration
from rarebird.methods.encoding import Encoding
from rarebird.methods.metrics import ScoreCounts, Scores, best_threshold, curves, measure
from rarebird.methods.splitting import Side
from rarebird.model.folder import Model, load_learner
from rarebird.report.page import render_report
from rarebird.stages.encode import load_encoding
from rarebird.stages.ingest import Table, load_tables
from rarebird.stages.plan import STAGES, Step, steps_up_to
from rarebird.stages.rebalance import load_training_set
from rarebird.stages.run_folder import Run
from rarebird.stages.schema import Schema
from rarebird.stages.split_rows import SplitPart, load_split_summary, split_parts
from rarebird.storage.location import Location
from rarebird.storage.task_cache import load_once

FORMAT = 1


@dataclass(frozen=True)
class _Candidate:
    name: str
    calibration: Calibration
    threshold: float
    validated: ScoreCounts  # Of probabilities.

    @classmethod
    def of(cls, name: str, scored: ScoreCounts) -> "_Candidate":
        calibration = Calibration.fit(scored)
        validated = ScoreCounts.grouped(calibration(scored.scores), scored.counts)
        return cls(name, calibration, best_threshold(validated), validated)


def _score_part(learners: dict[str, Location], encoding: Encoding, side: Side, part: SplitPart) -> list[ScoreCounts]:
    scored = {name: [ScoreCounts.of(np.empty(0), np.empty(0, np.int64))] for name in learners}
    for rows, codes in part.encoded(side, encoding):
        for name, folder in learners.items():
            scores = load_once(load_learner, folder, name).score(codes)
            scored[name].append(ScoreCounts.of(scores, rows["label"], rows["weight"]))
    return [ScoreCounts.merged(own) for own in scored.values()]


def _score_side(run: Run, names: list[str], side: Side, parts: list[SplitPart], engine: Engine) -> list[ScoreCounts]:
    learners = {name: run.place(Step("train", name).name) for name in names}
    by_part = engine.map(partial(_score_part, learners, load_encoding(run), side), parts)
    return [ScoreCounts.merged(list(own)) for own in zip(*by_part, strict=True)]


def _save_model(run: Run, chosen: _Candidate, data: Table, fingerprint: str) -> Model:
    model = Model(
        classes=Schema.load(run).classes,
        encoding=load_encoding(run),
        missing=run.recipe.data.missing,
        decimal=data.decimal,
        n_unnamed_columns=len(data.names) if data.goes_by_position else None,
        learner_name=chosen.name,
        learner=load_once(load_learner, run.place(Step("train", chosen.name).name), chosen.name),
        calibration=chosen.calibration,
        threshold=chosen.threshold,
    )
    provenance = {
        "rarebird": __version__,
        "trained": datetime.now(UTC).isoformat(timespec="seconds"),
        "data_fingerprint": fingerprint,
        "recipe": run.recipe.model_dump(mode="json"),
    }
    model.save(run.folder / "model", provenance)
    return model


def _history(run: Run) -> tuple[Counter[str], list[str]]:
    """The seconds of each stage before this one, and what they noted."""
    seconds, notes = Counter[str](), []
    for step in steps_up_to(run.recipe, "crossvalidate"):
        mark = run.mark(step)
        assert mark is not None
        seconds.update({step.stage: mark.seconds})
        notes += mark.notes
    return seconds, notes


@dataclass(frozen=True)
class Assessment:
    chosen: _Candidate
    validation: dict[str, Scores]  # By learner.
    test: Scores | None
    shown: ScoreCounts  # The test rows' probabilities, or with none the validation rows'.


def assess(run: Run, engine: Engine) -> Assessment:
    names, goal = list(run.recipe.train.learners), run.recipe.decide.goal
    parts = {role: split_parts(run, role, table) for role, table in load_tables(run).items()}
    candidates = list(map(_Candidate.of, names, _score_side(run, names, Side.VALIDATION, parts["data"], engine)))
    validation = {each.name: measure(each.validated, each.threshold) for each in candidates}
    chosen = max(candidates, key=lambda each: (validation[each.name][goal], validation[each.name]["average_precision"]))
    if "test" not in load_split_summary(run)["rows"]:
        return Assessment(chosen, validation, None, chosen.validated)
    [scored] = _score_side(run, [chosen.name], Side.TEST, parts.get("test", parts["data"]), engine)
    tested = ScoreCounts.grouped(chosen.calibration(scored.scores), scored.counts)
    return Assessment(chosen, validation, measure(tested, chosen.threshold), tested)


def evaluate(run: Run, engine: Engine) -> list[str]:
    started = time.perf_counter()
    if not run.recipe.train.learners:
        # An earlier model would pass for this recipe's.
        for name in STAGES["evaluate"].publishes:
            (run.folder / name).remove()
        return []
    result, summary = assess(run, engine), load_split_summary(run)
    model = _save_model(run, result.chosen, load_tables(run)["data"], summary["fingerprint"])
    seconds, notes = _history(run)
    metrics: dict[str, Any] = {
        "format": FORMAT,
        "label": model.classes.label,
        "classes": model.classes.values().to_pylist(),
        "learner": model.learner_name,
        "threshold": model.threshold,
        **({"test": result.test} if result.test else {}),
        "validation": result.validation[model.learner_name],
        "learners": result.validation,
        "folds": (run.place("crossvalidate") / "scores.json").read_json() if run.recipe.split.folds else [],
        "rows": summary["rows"],
        "rebalanced": load_training_set(run).class_weights.tolist(),
        "test_overlap": summary["overlap"],
        "checks": (run.place("gate") / "checks.json").read_json() | (run.place("split") / "checks.json").read_json(),
        "notes": notes,
        "seconds": {**seconds, "evaluate": time.perf_counter() - started},
    }
    features = (run.folder / "features.json").read_json()
    (run.folder / "report.html").write_text(render_report(run.recipe, metrics, features, curves(result.shown)))
    (run.folder / "metrics.json").write_json(metrics)
    return []
