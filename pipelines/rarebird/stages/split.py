"""Give every row a key and a side, check the split, and draw the training sample."""

import operator
from functools import partial

import numpy as np

from rarebird.arrays import Codes, Ints
from rarebird.engine import Engine
from rarebird.errors import GateError, listing
from rarebird.kernels.hashing import rehash
from rarebird.methods.classes import UNLABELLED, Classes
from rarebird.methods.registry import NONE
from rarebird.methods.splitting import (
    N_BUCKETS,
    NO_BUCKET,
    Side,
    count_buckets,
    cut_in_time,
    deal_buckets,
    deal_fold,
    deal_stably,
    hold_out_fold,
)
from rarebird.stages.expectations import enforce
from rarebird.stages.ingest import load_tables
from rarebird.stages.key_checks import count_repeats, key_rules
from rarebird.stages.learnt_suite import learn_suite
from rarebird.stages.placing import Placing, Timeline
from rarebird.stages.run_folder import Run
from rarebird.stages.sample import draw_sample, load_sample
from rarebird.stages.schema import Schema
from rarebird.stages.seen_rows import describe_seen, mark_rows
from rarebird.stages.split_rows import SplitPart, split_parts
from rarebird.storage.ingested import Part

_TINY_CLASS_ROWS = 20


def _count_part(placing: Placing, part: Part) -> Ints:
    rows, buckets = placing.place(part)
    return count_buckets(buckets, rows["label"].astype(np.int64), len(placing.classes))


def _place_part(placing: Placing, sides: Codes, split_part: SplitPart) -> tuple[Ints, int]:
    """Returns the labelled rows by side and class, and the part's share of the data's fingerprint."""
    rows, buckets = placing.place(split_part.part)
    is_labelled = rows["label"] != UNLABELLED
    rows["side"] = np.where(is_labelled & (buckets != NO_BUCKET), sides[buckets], Side.UNUSED)
    split_part.file.write_array(rows)
    cells = (rows["label"] * len(Side) + rows["side"])[is_labelled]
    counts = np.bincount(cells, minlength=len(placing.classes) * len(Side)).reshape(-1, len(Side)).T
    return counts, int(rehash(rows["key"] + rows["label"].astype(np.uint64), placing.salt).sum())


def _add_placed(a: tuple[Ints, int], b: tuple[Ints, int]) -> tuple[Ints, int]:
    return a[0] + b[0], a[1] + b[1]


def _choose_sides(counts: Ints, run: Run, test_share: float, timeline: Timeline | None) -> Codes:
    settings, fold = run.recipe.split, run.fold
    if timeline:
        n_periods = (settings.folds or 0) + 1
        test = (1 - test_share, 1.0) if fold is None else ((fold + 1) / n_periods, (fold + 2) / n_periods)
        return cut_in_time(counts, test, settings.validation, timeline.n_buckets_in(settings.gap))
    validation = 0 if settings.is_out_of_fold else settings.validation
    if fold is not None and settings.folds:
        sides = deal_fold(counts, fold, settings.folds, validation)
    elif run.recipe.promote.method != NONE:
        sides = deal_stably(counts, test_share, validation)
    else:
        sides = deal_buckets(counts, test_share, validation)
    return sides if run.inner_fold is None else hold_out_fold(counts, sides, run.inner_fold, settings.inner_folds or 1)


def _check_sides(counts: Ints, sides: list[Side], classes: Classes, run: Run) -> None:
    # A class that is absent from the validation rows would be calibrated as if it never occurred.
    is_calibrated = (
        (counts[Side.VALIDATION] > 0) | (counts[Side.TRAIN] < _TINY_CLASS_ROWS) | (Side.VALIDATION not in sides)
    )
    if counts[Side.TRAIN].all() and is_calibrated.all() and (np.count_nonzero(counts[sides], axis=1) >= 2).all():
        return
    found = "; ".join(f"{side.name.lower()} {' and '.join(f'{n:,}' for n in counts[side])}" for side in sides)
    split, whole = run.recipe.split, "the split" if run.fold is None else f"fold {run.fold + 1}"
    cause = (
        "Sides follow each other in time" if split.time else f"{'Groups' if split.group else 'Equal rows'} stay whole"
    )
    raise GateError(
        f"Every side of {whole} needs two classes; training needs all, and validation all but tiny ones. "
        f"Of {listing(classes.names, len(classes))} "
        f"there are: {found}. {cause}, so add rows, or change the split's settings."
    )


def split(run: Run, engine: Engine) -> list[str]:
    tables, schema, recipe = load_tables(run), Schema.load(run), run.recipe
    test_share = 0 if "test" in tables else recipe.split.test
    if run.parent:
        tables.pop("test", None)
    parts = {role: split_parts(run, role, table) for role, table in tables.items()}
    placings = {role: Placing.of(table, schema, recipe.seed) for role, table in tables.items()}
    times = schema.column_for("split.time")
    timeline = Timeline.of(times, recipe.data, tables["data"].parts, engine) if times else None
    placings["data"] = placings["data"].by(schema.column_for("split.group"), timeline)

    buckets = engine.reduce(partial(_count_part, placings["data"]), tables["data"].parts, operator.iadd)
    sides = {"data": _choose_sides(buckets, run, test_share, timeline), "test": np.full(N_BUCKETS, Side.TEST, np.uint8)}
    placed = {
        role: engine.reduce(partial(_place_part, placings[role], sides[role]), parts[role], _add_placed)
        for role in tables
    }
    counts = np.sum([own for own, _ in placed.values()], axis=0)
    has_test = bool(test_share) or "test" in tables or run.fold is not None
    used = [Side.TRAIN] + [Side.VALIDATION] * (not recipe.split.is_out_of_fold) + [Side.TEST] * has_test
    _check_sides(counts, used, schema.classes, run)
    draw_sample(run, parts["data"], schema.features, counts[Side.TRAIN], engine)
    used += [Side.VALIDATION] * (run.inner_fold is not None)
    summary: dict[str, object] = {
        "rows": {side.name.lower(): counts[side].tolist() for side in used},
        "fingerprint": f"{placed['data'][1] % 2**64:016x}",
    }
    notes = []
    is_seen = buckets.any(axis=0) & np.isin(sides["data"], (Side.TRAIN, Side.VALIDATION))
    is_promoted = recipe.promote.method != NONE and run.parent is None
    marked = mark_rows(placings["data"], schema, tables["data"].parts, engine) if is_promoted else {}
    summary["seen"] = describe_seen(is_seen, schema, recipe.seed, timeline) | marked
    if run.parent is None:
        repeats = count_repeats(
            [part for own in parts.values() for part in own], counts, run.place("split") / "keys", engine
        )
        notes, summary["overlap"] = enforce(key_rules(repeats, counts, recipe.gate), run, "split"), repeats["overlap"]
        suite = learn_suite(schema.features, load_sample(run), counts[Side.TRAIN], tables["data"].profile.n_rows)
        (run.folder / "suite.json").write_json(suite)
    if n_unused := counts[Side.UNUSED].sum():
        notes.append(
            f"Left out {n_unused:,} row(s) that have no time, or fall in the split's gaps or outside the window."
        )
    (run.place("split") / "summary.json").write_json(summary)
    return notes
