"""Draw the training sample from the parts and bring it to the driver."""

from functools import partial

import numpy as np
import pyarrow as pa

from rarebird.arrays import Ints
from rarebird.engine import Engine
from rarebird.methods.columns import Column
from rarebird.methods.sampling import Picks, copies_in_sample, lowest_ranks, pick_rows, sample_sizes
from rarebird.methods.selectors.base import Sample
from rarebird.methods.splitting import Side
from rarebird.methods.views import as_timestamps, draw_features
from rarebird.stages.split_rows import SplitPart
from rarebird.storage.cells import Cells
from rarebird.storage.ingested import Part
from rarebird.storage.location import Location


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
    return [lowest_ranks(np.concatenate(both), size) for size, *both in zip(sizes, a, b, strict=True)]


def _in_plain_type(cells: Cells, column: Column) -> pa.Array:
    if column.kind == "numeric":
        return pa.array(cells.as_numbers(column.name))
    return as_timestamps(cells.as_seconds(column.name, column.day_first)) if column.kind == "date" else cells.as_text()


def in_plain_types(table: pa.Table, columns: list[Column]) -> pa.Table:
    return pa.table({column.name: _in_plain_type(Cells.of(table[column.name]), column) for column in columns})


def read_rows(columns: list[Column], part: Part, rows: Ints) -> pa.Table:
    """rows: ascending."""
    tables = part.take([column.name for column in columns], rows)
    return pa.concat_tables(in_plain_types(table, columns) for table in tables)


def _copy_rows(features: list[Column], wanted: tuple[Part, Ints, Location]) -> None:
    """The rows travel by file, since Spark limits what tasks may return."""
    part, rows, file = wanted
    file.write_arrow(read_rows(features, part, rows))


def draw_sample(
    parts: list[SplitPart], features: list[Column], n_rows: Ints, scratch: Location, engine: Engine
) -> Sample:
    """n_rows: the training rows of each class. The sample is ordered by class, then by rank."""
    sizes = sample_sizes(n_rows, len(features))
    by_class = engine.reduce(partial(_pick_in_part, sizes), list(enumerate(parts)), partial(_merge_picks, sizes))
    picks = np.concatenate(by_class)
    labels = np.repeat(np.arange(len(sizes), dtype=np.uint8), list(map(len, by_class)))
    copies = np.concatenate(list(map(copies_in_sample, by_class, sizes)))

    as_stored = np.lexsort((picks["row"], picks["part"]))
    numbers, firsts = np.unique(picks["part"][as_stored], return_index=True)
    with (scratch / "sample").draft() as folder:
        wanted = [
            (parts[number].part, rows, folder / f"{number}.arrow")
            for number, rows in zip(numbers, np.split(picks["row"][as_stored], firsts[1:]), strict=True)
        ]
        engine.map(partial(_copy_rows, features), wanted)
        table = pa.concat_tables(file.read_arrow() for *_, file in wanted)
    order = np.repeat(np.argsort(as_stored), copies)
    labels = np.repeat(labels, copies)
    table, views = draw_features(features, table.take(order), labels)
    return Sample(table, labels, np.repeat(picks["rank"], copies), views, np.repeat(picks["weight"] / copies, copies))
