"""The training sample: drawn from the parts, and stored once for a run and its inner folds."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from rarebird.arrays import Ints
from rarebird.data.classes import UNLABELLED
from rarebird.data.columns import Column, read_rows
from rarebird.data.parts import Part, by_part
from rarebird.data.sampling import Picks, copies_in_sample, merge_picks, pick_rows, sample_sizes
from rarebird.data.splitting.buckets import Split
from rarebird.data.splitting.splits import SplitPart, SplitTable
from rarebird.data.table import Table
from rarebird.engine import Engine
from rarebird.io.location import Location
from rarebird.io.records import Record
from rarebird.kernels.hashing import rehash

# Where a row of the sample lies in the table, and its place among the stored cells.
_SAMPLED_ROW = np.dtype(
    [("part", "<i4"), ("row", "<i8"), ("place", "<i8"), ("label", "u1"), ("rank", "<u8"), ("weight", "<f8")]
)


class TrainingSample(Record):
    """Ordered by class, then by rank. A row's weight is what it stands for within its class."""

    cells_file: Location
    rows_file: Location

    def rows(self) -> NDArray[Any]:
        return self.rows_file.read_array()

    def read(self, names: Sequence[str]) -> pa.Table:
        """Some columns, in plain types."""
        cells, places = self.cells_file.read_arrow().select(names), self.rows()["place"]
        return cells if places.size == cells.num_rows else cells.take(places)

    def narrowed(self, parts: list[SplitPart], rows_file: Location) -> "TrainingSample":
        """To the rows that are still for training under another split."""
        rows = self.rows()
        wanted, order = by_part(rows, parts)
        splits = np.concatenate([part.rows()["split"][numbers] for part, numbers in wanted])[order]
        rows_file.write_array(rows.compress(splits == Split.TRAIN))
        return TrainingSample(cells_file=self.cells_file, rows_file=rows_file)


def _pick_in_part(sizes: list[int], numbered: tuple[int, SplitPart]) -> list[Picks]:
    number, part = numbered
    rows = part.rows()
    labels = np.where(rows["split"] == Split.TRAIN, rows["label"], UNLABELLED)
    return pick_rows(rehash(rows["key"].copy(), np.uint64(0)), labels, rows["weight"], sizes, number)


def _merge_picks(sizes: list[int], a: list[Picks], b: list[Picks]) -> list[Picks]:
    return list(map(merge_picks, a, b, sizes))


def _pick(parts: list[SplitPart], sizes: list[int], engine: Engine) -> NDArray[Any]:
    by_class = engine.reduce(partial(_pick_in_part, sizes), list(enumerate(parts)), partial(_merge_picks, sizes))
    picks, copies = np.concatenate(by_class), np.concatenate(list(map(copies_in_sample, by_class, sizes)))
    rows = np.empty(picks.size, _SAMPLED_ROW)
    rows[["part", "row", "rank"]], rows["weight"] = picks[["part", "row", "rank"]], picks["weight"] / copies
    rows["label"] = np.repeat(np.arange(len(sizes)), list(map(len, by_class)))
    return np.repeat(rows, copies)


def _copy_rows(columns: list[Column], shard: tuple[Sequence[tuple[Part, Ints]], Location]) -> None:
    """The rows travel by file, since Spark limits what tasks may return."""
    wanted, file = shard
    file.write_arrow(pa.concat_tables(read_rows(columns, each) for each in wanted).combine_chunks())


def draw_sample(
    table: Table, split: SplitTable, columns: list[Column], folder: Location, engine: Engine
) -> TrainingSample:
    sample = TrainingSample(cells_file=folder / "cells.arrow", rows_file=folder / "rows.npy")
    rows = _pick(split.parts(table), sample_sizes(np.array(split.rows["train"]), len(columns)), engine)
    rows["place"] = np.arange(rows.size)
    sample.rows_file.write_array(rows)
    wanted, order = by_part(rows, table.parts)
    with sample.cells_file.temporary() as scratch:
        shards = [(shard, scratch / str(number)) for number, shard in enumerate(engine.in_shards(wanted))]
        engine.map(partial(_copy_rows, columns), shards)
        sample.cells_file.write_arrow(pa.concat_tables(file.read_arrow() for _, file in shards).take(order))
    return sample
