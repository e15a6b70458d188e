"""Make the run's model the champion, if it beats the present one on test rows that neither has seen."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from rarebird.arrays import Bools, Floats, Ints
from rarebird.engine import Engine
from rarebird.errors import InputError, listing
from rarebird.methods.decision import Decision, Threshold
from rarebird.methods.goals import total_cost
from rarebird.methods.settings import GOALS_FOR_ANY_CLASSES
from rarebird.model.champions import Champions, Event, succession, version_of
from rarebird.model.folder import Model, load_provenance
from rarebird.recipe import Recipe
from rarebird.stages.assessment import Assessment
from rarebird.stages.predictions import MODEL
from rarebird.stages.run_folder import OUTCOME_FILE, Run
from rarebird.stages.schema import Schema
from rarebird.stages.seen_rows import Unseen, tell_unseen
from rarebird.stages.split_rows import by_part
from rarebird.storage.ingested import Part
from rarebird.storage.location import Location
from rarebird.storage.task_cache import load_once


@dataclass(frozen=True)
class Verdict:
    is_better: bool
    reason: str
    scores: dict[str, Any] | None = None


def champions_of(recipe: Recipe, runs: Location) -> Champions:
    """runs: the folder that holds the recipe's runs."""
    return Champions(Location.of(recipe.promote.models) if recipe.promote.models else runs / "models")


def _metric(recipe: Recipe) -> str:
    """A cap, a floor or a count is not one number to maximise, so there the whole ranking is judged."""
    goal = recipe.decide.goal
    return recipe.promote.metric or (
        goal if goal in (*GOALS_FOR_ANY_CLASSES, "f_beta", "cost") else "average_precision"
    )


def _value(recipe: Recipe, decision: Decision, probabilities: Floats, counts: Floats, stakes: Floats | None) -> float:
    metric = _metric(recipe)
    if metric == "cost":
        assert isinstance(decision, Threshold) and stakes is not None
        return total_cost(probabilities, stakes, decision.threshold)
    scores = decision.measure(probabilities, counts)
    if metric == "f_beta":
        square, precision, recall = recipe.decide.level**2, scores["precision"], scores["tpr"]
        return float((1 + square) * precision * recall / (square * precision + recall or 1))
    return float(scores[metric])


def _score_part(champion: Location, unseen: Unseen, wanted: tuple[Part, Ints]) -> tuple[Bools, Floats]:
    (part, rows), model = wanted, load_once(Model.load, champion)
    tables = part.take(model.encoding.columns, rows)
    return unseen(part)[rows], np.vstack([model.probabilities(model.encoding.encode(own)[0]) for own in tables])


def _score_champion(run: Run, result: Assessment, champion: Location, engine: Engine) -> tuple[Bools, Floats]:
    """Which of the test rows it has not seen, and its probabilities for all."""
    model, schema, table = load_once(Model.load, champion), Schema.load(run), result.tables["test"]
    codes = [model.classes.code_of(name) for name in schema.classes.names]
    if model.classes.label != schema.classes.label or codes != list(range(len(model.classes))):
        raise InputError(f'it tells {listing(model.classes.names)} of "{model.classes.label}" apart')
    if absent := [name for name in model.encoding.columns if name not in table.names]:
        raise InputError(f"the table lacks its feature(s) {listing(absent)}")
    unseen = tell_unseen(load_provenance(champion)["seen"], table, schema, engine)
    wanted, order = by_part(result.sides["test"].rows, table.parts)
    is_unseen, probabilities = map(
        np.concatenate, zip(*engine.map(partial(_score_part, champion, unseen), wanted), strict=True)
    )
    return is_unseen[order], probabilities[order]


def _challenge(run: Run, champion: Location, engine: Engine) -> Verdict:
    recipe, result = run.recipe, Assessment.of(run, run.place("predict"), engine)
    decision = load_once(Model.load, champion).decision
    try:
        is_shared, theirs = _score_champion(run, result, champion, engine)
    except InputError as error:
        return Verdict(False, f"The champion cannot be compared: {str(error).rstrip('.')}.")
    test, stakes = result.sides["test"], result.stakes["test"]
    sizes = np.bincount(test.rows["label"][is_shared], minlength=2)
    if (n_rare := sizes.sum() - sizes.max()) < recipe.promote.min_rare_rows:
        return Verdict(
            False,
            f"Only {n_rare} rare test row(s) are new to both models; "
            f"promote.min_rare_rows is {recipe.promote.min_rare_rows}.",
        )
    shared = (test.counts[is_shared], None if stakes is None else stakes[is_shared])
    challenger = _value(recipe, result.decision, test.by_name[MODEL][is_shared], *shared)
    holder, metric = _value(recipe, decision, theirs[is_shared], *shared), _metric(recipe)
    gain = holder - challenger if metric == "cost" else challenger - holder
    return Verdict(
        gain > recipe.promote.margin,
        f"Its {metric} is {challenger:.6g} against the champion's {holder:.6g}, on {sizes.sum():,} rows new to both.",
        {"metric": metric, "challenger": challenger, "champion": holder, "rows": int(sizes.sum())},
    )


def _judge(run: Run, version: str, champions: Champions, history: list[Event], engine: Engine) -> Verdict:
    if not history:
        return Verdict(True, "It is the first model.")
    if version == history[-1].version:
        return Verdict(False, "It is the champion already.")
    if version not in succession(history) and any(event.version == version for event in history):
        return Verdict(False, "This very model was rolled back.")
    return _challenge(run, champions.place(history[-1].version) / "model", engine)


def promote(run: Run, engine: Engine) -> list[str]:
    champions, model = champions_of(run.recipe, run.folder.parent), run.folder / "model"
    version = version_of(model)
    # If another run takes the title meanwhile, this one has to beat that.
    while (verdict := _judge(run, version, champions, history := champions.history(), engine)).is_better:
        if champions.switch(Event("promote", champions.keep(model), verdict.reason, run.folder.path), history):
            break
    outcome = {"promoted": verdict.is_better, "version": version, "reason": verdict.reason, "scores": verdict.scores}
    (run.folder / OUTCOME_FILE).write_json(outcome | {"models": champions.folder.path})
    return []
