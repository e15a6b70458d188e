"""The training sample, on which features are fitted and weighed. It is drawn by key, and stored once for a run."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from rarebird.arrays import Floats32, Ints, Words
from rarebird.config.methods import NONE
from rarebird.config.recipe import Recipe
from rarebird.data.classes import UNLABELLED
from rarebird.data.columns import Column, read_rows
from rarebird.data.schema import Schema
from rarebird.data.splitting.buckets import Split
from rarebird.data.splitting.event_time import EventTime
from rarebird.data.splitting.splits import SplitPart, SplitTable
from rarebird.data.table import Part, Table, by_part
from rarebird.engine import Engine
from rarebird.io import Location, Record
from rarebird.kernels.hashing import hash_numbers, rehash

_MOST_RARE_ROWS = 20_000
_FEWEST_COMMON_ROWS = 20_000
COMMON_PER_RARE = 4  # Past this, more rows of the common class sharpen a comparison very little.
_MOST_CELLS = 50_000_000

# A distinct row of one class: its rank in the draw, how often it occurs and with what weight, and one place where.
PICK = np.dtype([("rank", "u8"), ("n_copies", "i8"), ("weight", "f8"), ("part", "i4"), ("row", "i8")])
Picks = NDArray[Any]
# Where a row of the sample lies in the table, and its place among the stored cells.
_SAMPLED_ROW = np.dtype(
    [("part", "<i4"), ("row", "<i8"), ("place", "<i8"), ("label", "u1"), ("rank", "<u8"), ("weight", "<f8")]
)


def sample_sizes(n_rows: Ints, n_features: int) -> list[int]:
    """How many rows to draw of each class. All but the commonest count as rare."""
    common, n_rare_classes = n_rows.argmax(), n_rows.size - 1
    most_rows = _MOST_CELLS // n_features
    sizes = np.minimum(n_rows, _MOST_RARE_ROWS // n_rare_classes)
    sizes[common] = 0
    n_common = min(n_rows[common], max(_FEWEST_COMMON_ROWS, COMMON_PER_RARE * sizes.sum()))
    if sizes.sum() + n_common > most_rows:
        sizes = np.minimum(sizes, max(1, most_rows // 3 // n_rare_classes))
    sizes[common] = min(n_common, most_rows - sizes.sum())
    return list(map(int, sizes))


def pick_rows(ranks: Words, labels: NDArray[Any], weights: Floats32, sizes: list[int], part: int = 0) -> list[Picks]:
    """For each class, so many rows of the lowest ranks."""
    by_class = []
    for label, size in enumerate(sizes):
        rows = np.flatnonzero(labels == label)
        picks = np.empty(rows.size, PICK)
        picks["rank"], picks["weight"], picks["n_copies"] = ranks[rows], weights[rows], 1
        picks["part"], picks["row"] = part, rows
        by_class.append(_lowest_ranks(picks, size))
    return by_class


def merge_picks(a: Picks, b: Picks, size: int) -> Picks:
    """Once `a` is full, nearly all of `b` ranks too high to matter."""
    return _lowest_ranks(np.concatenate([a, b[b["rank"] <= a["rank"][-1]] if a.size == size > 0 else b]), size)


def _lowest_ranks(picks: Picks, size: int) -> Picks:
    """Merge copies, and keep the `size` distinct rows of lowest rank, in order."""
    _, first, copy_of = np.unique(picks["rank"], return_index=True, return_inverse=True)
    merged = picks[first[:size]]
    for total in ("n_copies", "weight"):
        merged[total] = np.bincount(copy_of, picks[total])[:size]
    return merged


def copies_in_sample(picks: Picks, size: int) -> Ints:
    """Repeat rows as the table does, scaled down so that the sample stays within twice its size."""
    scale = min(1.0, size / max(1, picks["n_copies"].sum()))
    return np.maximum(1, np.round(picks["n_copies"] * scale)).astype(np.int64)


class TrainingSample(Record):
    """Ordered by class, then by rank. A row's weight is what it stands for within its class."""

    cells_file: Location
    rows_file: Location

    def rows(self) -> NDArray[Any]:
        return self.rows_file.read_array()

    @property
    def names(self) -> list[str]:
        return self.cells_file.read_arrow().column_names

    def read(self, names: Sequence[str]) -> pa.Table:
        """Some columns, in plain types."""
        cells, places = self.cells_file.read_arrow().select(names), self.rows()["place"]
        return cells if places.size == cells.num_rows else cells.take(places)

    def narrowed(self, parts: list[SplitPart], rows_file: Location) -> TrainingSample:
        """To the rows that are still for training under another split."""
        rows = self.rows()
        wanted, order = by_part(rows, parts)
        splits = np.concatenate([part.rows()["split"][numbers] for part, numbers in wanted])[order]
        rows_file.write_array(rows.compress(splits == Split.TRAIN))
        return TrainingSample(cells_file=self.cells_file, rows_file=rows_file)


def _pick_in_part(sizes: list[int], time: EventTime | None, numbered: tuple[int, SplitPart]) -> list[Picks]:
    number, part = numbered
    rows = part.rows()
    labels = np.where(rows["split"] == Split.TRAIN, rows["label"], UNLABELLED)
    keys = rows["key"] + hash_numbers(time.in_part(part.part)) if time else rows["key"].copy()
    return pick_rows(rehash(keys, np.uint64(0)), labels, rows["weight"], sizes, number)


def _merge_picks(sizes: list[int], a: list[Picks], b: list[Picks]) -> list[Picks]:
    return list(map(merge_picks, a, b, sizes, strict=True))


def _pick(parts: list[SplitPart], sizes: list[int], time: EventTime | None, engine: Engine) -> NDArray[Any]:
    by_class = engine.reduce(partial(_pick_in_part, sizes, time), list(enumerate(parts)), partial(_merge_picks, sizes))
    picks, copies = np.concatenate(by_class), np.concatenate(list(map(copies_in_sample, by_class, sizes, strict=True)))
    rows = np.empty(picks.size, _SAMPLED_ROW)
    rows[["part", "row", "rank"]], rows["weight"] = picks[["part", "row", "rank"]], picks["weight"] / copies
    rows["label"] = np.repeat(np.arange(len(sizes)), list(map(len, by_class)))
    return np.repeat(rows, copies)


def _copy_rows(columns: list[Column], shard: tuple[Sequence[tuple[Part, Ints]], Location]) -> None:
    """The rows travel by file, since Spark limits what tasks may return."""
    wanted, file = shard
    file.write_arrow(pa.concat_tables(read_rows(columns, each) for each in wanted).combine_chunks())


def draw_sample(
    table: Table, split: SplitTable, schema: Schema, recipe: Recipe, folder: Location, engine: Engine
) -> TrainingSample:
    # A time that is no feature is no part of a row's key. Yet rows at different times have different histories.
    columns, is_searched = schema.features, recipe.features.method != NONE
    time = schema.rule.time if is_searched and schema.named["split.time"] else None
    sample = TrainingSample(cells_file=folder / "cells.arrow", rows_file=folder / "rows.npy")
    rows = _pick(split.parts(table), sample_sizes(np.array(split.rows["train"]), len(columns)), time, engine)
    rows["place"] = np.arange(rows.size)
    sample.rows_file.write_array(rows)
    wanted, order = by_part(rows, table.parts)
    with sample.cells_file.temporary() as scratch:
        shards = [(shard, scratch / str(number)) for number, shard in enumerate(engine.in_shards(wanted))]
        engine.map(partial(_copy_rows, columns), shards)
        sample.cells_file.write_arrow(pa.concat_tables(file.read_arrow() for _, file in shards).take(order))
    return sample
