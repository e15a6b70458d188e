"""The training sample: drawn from the parts, and stored once for a run and its inner folds."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from rarebird.arrays import Ints
from rarebird.engine import Engine
from rarebird.methods.columns import Column
from rarebird.methods.sampling import Picks, copies_in_sample, merge_picks, pick_rows, sample_sizes
from rarebird.methods.selectors.base import Sample
from rarebird.methods.splitting import Side
from rarebird.methods.views import View, as_features, choose_views, columns_of
from rarebird.stages.plain_rows import read_rows
from rarebird.stages.run_folder import Run
from rarebird.stages.split_rows import SplitPart, by_part
from rarebird.storage.ingested import Part
from rarebird.storage.location import Location

_CELLS = "cells.arrow"
# A row of the sample: where it lies in the table, and its place among the stored cells.
_DRAWN = np.dtype(
    [("part", "<i4"), ("row", "<i8"), ("place", "<i8"), ("label", "u1"), ("rank", "<u8"), ("weight", "<f8")]
)
Drawn = NDArray[Any]


def _pick_in_part(sizes: list[int], numbered: tuple[int, SplitPart]) -> list[Picks]:
    number, part = numbered
    rows = part.rows()
    return [
        pick_rows(
            rows["key"],
            rows["weight"],
            np.flatnonzero((rows["side"] == Side.TRAIN) & (rows["label"] == label)),
            number,
            size,
        )
        for label, size in enumerate(sizes)
    ]


def _merge_picks(sizes: list[int], a: list[Picks], b: list[Picks]) -> list[Picks]:
    return list(map(merge_picks, a, b, sizes))


def _copy_rows(features: list[Column], share: tuple[Sequence[tuple[Part, Ints]], Location]) -> None:
    """The rows travel by file, since Spark limits what tasks may return."""
    wanted, file = share
    file.write_arrow(pa.concat_tables(read_rows(features, *own) for own in wanted).combine_chunks())


def _folder(run: Run) -> Location:
    return run.place("split") / "sample"


def _pick(parts: list[SplitPart], sizes: list[int], engine: Engine) -> Drawn:
    by_class = engine.reduce(partial(_pick_in_part, sizes), list(enumerate(parts)), partial(_merge_picks, sizes))
    picks, copies = np.concatenate(by_class), np.concatenate(list(map(copies_in_sample, by_class, sizes)))
    drawn = np.empty(picks.size, _DRAWN)
    drawn[["part", "row", "rank"]], drawn["weight"] = picks[["part", "row", "rank"]], picks["weight"] / copies
    drawn["label"] = np.repeat(np.arange(len(sizes)), list(map(len, by_class)))
    return np.repeat(drawn, copies)


def _draw_anew(run: Run, parts: list[SplitPart], features: list[Column], n_rows: Ints, engine: Engine) -> Drawn:
    drawn = _pick(parts, sample_sizes(n_rows, len(features)), engine)
    wanted, order = by_part(drawn, [own.part for own in parts])
    drawn["place"] = np.arange(drawn.size)
    with _folder(run).draft() as scratch:
        shares = [(own, scratch / str(number)) for number, own in enumerate(engine.in_runs(wanted))]
        engine.map(partial(_copy_rows, features), shares)
        (_folder(run) / _CELLS).write_arrow(pa.concat_tables(file.read_arrow() for _, file in shares).take(order))
    return drawn


def _without_held_rows(drawn: Drawn, parts: list[SplitPart]) -> Drawn:
    wanted, order = by_part(drawn, parts)
    return drawn.compress(np.concatenate([part.rows()["side"][rows] for part, rows in wanted])[order] == Side.TRAIN)


def _cells(run: Run, drawn: Drawn, names: Sequence[str]) -> pa.Table:
    if run.parent and not (_folder(run) / _CELLS).exists():
        return (_folder(run.parent) / _CELLS).read_arrow().select(names).take(drawn["place"])
    return (_folder(run) / _CELLS).read_arrow().select(names)


def draw_sample(run: Run, parts: list[SplitPart], features: list[Column], n_rows: Ints, engine: Engine) -> None:
    """n_rows: the training rows of each class. The sample is ordered by class, then by rank."""
    drawn = np.empty(0, _DRAWN)
    # The sample merges a row's copies, which only groups can put on different sides.
    if run.parent and run.inner_fold is not None and not run.recipe.split.group:
        drawn = _without_held_rows((_folder(run.parent) / "rows.npy").read_array(), parts)
    if np.unique(drawn["label"]).size < n_rows.size:
        drawn = _draw_anew(run, parts, features, n_rows, engine)
    viewed = [column for column in features if column.kind in ("date", "text")]
    plain = [column.name for column in features if column.kind not in ("date", "text")]
    cells = _cells(run, drawn, [column.name for column in viewed]) if viewed else pa.table({})
    views = choose_views(viewed, cells, drawn["label"], set(plain))
    (_folder(run) / "rows.npy").write_array(drawn)
    (_folder(run) / "features.json").write_json(dict.fromkeys(plain) | {name: vars(own) for name, own in views.items()})


def load_sample(run: Run, names: Sequence[str] | None = None) -> Sample:
    """Of some features, or by default all."""
    drawn, saved = (_folder(run) / "rows.npy").read_array(), (_folder(run) / "features.json").read_json()
    names = list(saved) if names is None else names
    views = {name: View(**saved[name]) for name in names if saved[name]}
    cells = _cells(run, drawn, columns_of(names, views))
    return Sample(as_features(names, views, cells), drawn["label"].copy(), drawn["rank"].copy(), views, drawn["weight"])
