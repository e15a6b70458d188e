"""Score the held-out rows, blend and calibrate the learners on them, and then score the test rows, once.

Nothing here depends on the goal, so that can change without scoring or training again.
"""

import math
import time
from collections.abc import Callable, Mapping
from dataclasses import asdict
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from rarebird.arrays import Floats, Ints
from rarebird.engine import Engine, ThreadEngine
from rarebird.errors import GateError
from rarebird.kernels.hashing import rehash
from rarebird.methods.blend import Blend, ByLearner
from rarebird.methods.encoding import Encoding
from rarebird.methods.learners.forest import Forest
from rarebird.methods.settings import ForestSettings, TrainSettings
from rarebird.methods.splitting import Side
from rarebird.model.folder import load_learner, save_learner
from rarebird.stages.encode import load_encoded, load_encoding
from rarebird.stages.ingest import load_tables
from rarebird.stages.plan import Step
from rarebird.stages.predictions import BASELINE, MODEL, PLACED_ROW, Predictions
from rarebird.stages.run_folder import Run
from rarebird.stages.runner import train_fold
from rarebird.stages.split_rows import SplitPart, load_split_summary, split_parts
from rarebird.storage.location import Location
from rarebird.storage.task_cache import load_once

_BASELINE = TrainSettings(forest=ForestSettings(trees=40, max_depth=12, min_leaf=10, rows_per_tree=50_000))
# Of each of two classes; of more, fewer. Past that, every so many rows stand for the rest, or the driver would fill.
_MOST_ROWS = {Side.VALIDATION: 500_000, Side.TEST: 4_000_000}
_ONE_TASK_CELLS = 50_000_000

Learners = Mapping[str, tuple[str, Location]]  # By name: the kind, and its folder.


def learners_of(run: Run) -> Learners:
    return {name: (name, run.place(Step("train", name).name)) for name in run.recipe.train.learners}


def _with_baseline(run: Run, engine: Engine) -> Learners:
    """The baseline is a plain forest on the rows as they were before rebalancing."""
    if run.fold is not None or not run.recipe.report.baseline:
        return learners_of(run)
    folder = run.place("predict") / "baseline-forest"
    save_learner(Forest.fit(load_encoded(run), _BASELINE, engine, run.recipe.seed), folder)
    return {**learners_of(run), BASELINE: ("forest", folder)}


def _score_part(
    learners: Learners,
    encoding: Encoding,
    side: Side,
    strides: Ints,
    finish: Callable[[ByLearner], ByLearner],
    numbered: tuple[int, SplitPart],
) -> list[Predictions]:
    number, part = numbered
    rows = part.rows()
    own_strides = strides[rows["label"]]
    is_wanted = (rows["side"] == side) & (rehash(rows["key"], np.uint64(side)) % own_strides.astype(np.uint64) == 0)
    pieces = []
    for places, codes in part.encoded(is_wanted, encoding):
        placed = np.empty(places.size, PLACED_ROW)
        placed["key"], placed["label"], placed["part"], placed["row"] = (
            rows["key"][places],
            rows["label"][places],
            number,
            places,
        )
        placed["weight"] = rows["weight"][places] * own_strides[places]
        scores = {name: load_once(load_learner, folder, kind).score(codes) for name, (kind, folder) in learners.items()}
        pieces.append(Predictions(placed, finish(scores)))
    return pieces


def _strides(run: Run, side: Side) -> Ints:
    """By class, how many rows each scored one stands for."""
    n_rows = np.array(load_split_summary(run)["rows"][side.name.lower()])
    n_rows *= (run.recipe.split.inner_folds or 1) if side == Side.VALIDATION else 1
    return n_rows // max(20_000, _MOST_ROWS[side] * 2 // n_rows.size) + 1


def _score_side(
    run: Run, learners: Learners, side: Side, engine: Engine, finish: Callable[[ByLearner], ByLearner] = dict
) -> list[Predictions]:
    role = "test" if side == Side.TEST and run.recipe.data.test and run.fold is None else "data"
    task = partial(_score_part, learners, load_encoding(run), side, _strides(run, side), finish)
    return list(chain.from_iterable(engine.map(task, list(enumerate(split_parts(run, role, load_tables(run)[role]))))))


def _score_inner_fold(engine: Engine | None, fold: Run) -> list[Predictions]:
    """The whole recipe runs again, so that not even the bins or the selection have seen the fold."""
    engine = engine or ThreadEngine(1)
    train_fold(fold, engine)
    scored = _score_side(fold, _with_baseline(fold, engine), Side.VALIDATION, engine)
    fold.folder.remove()
    return scored


def _validate(run: Run, learners: Learners, engine: Engine) -> Predictions:
    if not run.recipe.split.is_out_of_fold:
        return Predictions.joined(_score_side(run, learners, Side.VALIDATION, engine))
    folds, table = list(map(run.for_inner_fold, range(run.recipe.split.inner_folds or 1))), load_tables(run)["data"]
    if math.prod((table.profile.n_rows, len(table.names))) <= _ONE_TASK_CELLS and not run.recipe.uses_spark_libraries:
        by_fold = engine.map(partial(_score_inner_fold, None), folds)
    else:
        by_fold = [_score_inner_fold(engine, fold) for fold in folds]
    pieces = list(chain.from_iterable(by_fold))
    if len({label for piece in pieces for label in np.unique(piece.rows["label"]).tolist()}) < 2:
        raise GateError("Validation needs two classes, but the rare rows are all alike or in one group. Add others.")
    return Predictions.joined(pieces)


def _probabilities(blends: Mapping[str, Blend], scores: ByLearner) -> dict[str, Floats]:
    return {name: blend(scores) for name, blend in blends.items()}


def predict(run: Run, engine: Engine) -> list[str]:
    if not run.recipe.train.learners:
        return []
    folder, learners = run.place("predict"), _with_baseline(run, engine)
    held = _validate(run, learners, engine)
    blends = {name: Blend.alone(name, scores, held.evidence) for name, scores in held.by_name.items()}
    own = {name: blends[name] for name in run.recipe.train.learners}
    if run.recipe.train.combine == "blend":
        blends[MODEL] = Blend.of(own, held.by_name, held.evidence)
    else:
        blends[MODEL] = min(own.values(), key=lambda blend: blend.log_loss(held.by_name, held.evidence))
    Predictions(held.rows, _probabilities(blends, held.by_name)).save(folder / "validation")
    weights = {name: slope / own[name].slopes[name] for name, slope in blends[MODEL].slopes.items()}
    shares = {name: weight / sum(weights.values()) for name, weight in weights.items()}
    started, notes = time.perf_counter(), []
    if "test" in load_split_summary(run)["rows"]:
        finish = partial(_probabilities, {name: blends[name] for name in (MODEL, BASELINE) if name in blends})
        tested = {name: learners[name] for name in (*shares, BASELINE) if name in learners}
        Predictions.joined(_score_side(run, tested, Side.TEST, engine, finish)).save(folder / "test")
        if (stride := _strides(run, Side.TEST).max()) > 1:
            notes.append(f"Scored one in {stride} of the largest class's test rows, so its counts are estimates.")
    summary = {"blend": asdict(blends[MODEL]), "shares": shares, "test_seconds": time.perf_counter() - started}
    (folder / "summary.json").write_json(summary)
    return notes


def load_prediction_summary(run: Run) -> dict[str, Any]:
    """The `blend`; each of its learners' `shares` of the say; and `test_seconds`, which scoring the test rows took."""
    summary: dict[str, Any] = (run.place("predict") / "summary.json").read_json()
    return summary
