"""Calibrate, tune the decision and choose a learner on the validation rows; then test it, once."""

import time
from collections import Counter
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from rarebird import __version__
from rarebird.engine import Engine
from rarebird.methods.classes import POSITIVE
from rarebird.methods.decision import Decision, fit_decision
from rarebird.methods.encoding import Encoding
from rarebird.methods.metrics import ScoreCounts, Scores, curves
from rarebird.methods.scored_rows import ScoredRows
from rarebird.methods.splitting import Side
from rarebird.model.folder import Model, load_learner
from rarebird.report.page import render_report
from rarebird.stages.encode import load_encoding
from rarebird.stages.ingest import Table, load_tables
from rarebird.stages.plan import STAGES, Step, steps_up_to
from rarebird.stages.rebalance import load_rebalancing
from rarebird.stages.run_folder import Run
from rarebird.stages.schema import Schema
from rarebird.stages.split_rows import SplitPart, load_split_summary, split_parts
from rarebird.storage.location import Location
from rarebird.storage.task_cache import load_once

FORMAT = 1


def _score_part(
    learners: dict[str, Location], encoding: Encoding, side: Side, part: SplitPart
) -> list[list[ScoredRows]]:
    """Returns, per batch of rows, each learner's scores."""
    return [
        [
            ScoredRows.of(load_once(load_learner, folder, name).score(codes), rows["label"], rows["weight"])
            for name, folder in learners.items()
        ]
        for rows, codes in part.encoded(side, encoding)
    ]


def _score_side(run: Run, names: list[str], side: Side, parts: list[SplitPart], engine: Engine) -> list[ScoredRows]:
    learners = {name: run.place(Step("train", name).name) for name in names}
    by_part = engine.map(partial(_score_part, learners, load_encoding(run), side), parts)
    return [ScoredRows.merged(list(own)) for own in zip(*chain.from_iterable(by_part), strict=True)]


def _save_model(run: Run, name: str, decision: Decision, data: Table, fingerprint: str) -> Model:
    model = Model(
        classes=Schema.load(run).classes,
        encoding=load_encoding(run),
        missing=run.recipe.data.missing,
        decimal=data.decimal,
        n_unnamed_columns=len(data.names) if data.goes_by_position else None,
        learner_name=name,
        learner=load_once(load_learner, run.place(Step("train", name).name), name),
        decision=decision,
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
    learner: str
    decision: Decision
    validation: dict[str, Scores]  # By learner.
    test: Scores | None
    shown: ScoredRows  # The test rows, or with none the validation rows.


def assess(run: Run, engine: Engine) -> Assessment:
    names, goal = list(run.recipe.train.learners), run.recipe.decide.goal
    parts = {role: split_parts(run, role, table) for role, table in load_tables(run).items()}
    validated = dict(zip(names, _score_side(run, names, Side.VALIDATION, parts["data"], engine), strict=True))
    decisions = {name: fit_decision(scored, goal) for name, scored in validated.items()}
    validation = {name: decisions[name].measure(scored) for name, scored in validated.items()}
    chosen = max(names, key=lambda name: (validation[name][goal], validation[name]["average_precision"]))
    if "test" not in load_split_summary(run)["rows"]:
        return Assessment(chosen, decisions[chosen], validation, None, validated[chosen])
    [tested] = _score_side(run, [chosen], Side.TEST, parts.get("test", parts["data"]), engine)
    return Assessment(chosen, decisions[chosen], validation, decisions[chosen].measure(tested), tested)


def _curves(result: Assessment) -> dict[int, dict[str, list[float]]]:
    """By class code: of two classes only the positive one's, and of more those of all that occur."""
    probabilities, counts = result.decision.calibration(result.shown.scores), result.shown.counts
    labels = [POSITIVE] if counts.shape[1] == 2 else np.flatnonzero(counts.any(axis=0)).tolist()
    return {label: curves(ScoreCounts.of(probabilities, counts, label)) for label in labels}


def evaluate(run: Run, engine: Engine) -> list[str]:
    started = time.perf_counter()
    if not run.recipe.train.learners:
        # An earlier model would pass for this recipe's.
        for name in STAGES["evaluate"].publishes:
            (run.folder / name).remove()
        return []
    result, summary = assess(run, engine), load_split_summary(run)
    model = _save_model(run, result.learner, result.decision, load_tables(run)["data"], summary["fingerprint"])
    seconds, notes = _history(run)
    metrics: dict[str, Any] = {
        "format": FORMAT,
        "label": model.classes.label,
        "classes": model.classes.values().to_pylist(),
        "learner": model.learner_name,
        **asdict(model.decision),
        **({"test": result.test} if result.test else {}),
        "validation": result.validation[model.learner_name],
        "learners": result.validation,
        "folds": (run.place("crossvalidate") / "scores.json").read_json() if run.recipe.split.folds else [],
        "rows": summary["rows"],
        "rebalanced": load_rebalancing(run),
        "test_overlap": summary["overlap"],
        "checks": (run.place("gate") / "checks.json").read_json() | (run.place("split") / "checks.json").read_json(),
        "notes": notes,
        "seconds": {**seconds, "evaluate": time.perf_counter() - started},
    }
    features = (run.folder / "features.json").read_json()
    (run.folder / "report.html").write_text(render_report(run.recipe, metrics, features, _curves(result)))
    (run.folder / "metrics.json").write_json(metrics)
    return []
