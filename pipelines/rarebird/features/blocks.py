"""Encode all training rows, and shuffle them into blocks."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from rarebird.arrays import Bools, Codes, Floats32, Ints
from rarebird.data.blocks import Blocks, write_block
from rarebird.data.shuffle import Records, Shuffle
from rarebird.data.splitting.buckets import Split, partition_of
from rarebird.data.splitting.splits import SplitPart, SplitTable
from rarebird.data.table import Part, Table
from rarebird.data.training_set import TrainingSet
from rarebird.engine import Engine
from rarebird.features.encoding import Encoding
from rarebird.io import Location

_MOST_BLOCK_CELLS = 200_000_000


def _encode_part(encoding: Encoding, record: np.dtype[np.void], n_blocks: int, part: SplitPart) -> tuple[Records, Ints]:
    rows = part.rows()
    is_trained_on, n_done = rows["split"] == Split.TRAIN, 0
    records = np.empty(np.count_nonzero(is_trained_on), record)
    records["key"], records["label"] = rows["key"][is_trained_on], rows["label"][is_trained_on]
    views = encoding.folds.in_part(part)[:, 0] if encoding.folds else None
    for _, codes in encode_rows(encoding, part.part, is_trained_on, views):
        records["codes"][n_done : n_done + len(codes)] = codes
        n_done += len(codes)
    return records, partition_of(records["key"], n_blocks)


def encode_rows(
    encoding: Encoding, part: Part, is_wanted: Bools, views: Codes | None = None
) -> Iterator[tuple[Ints, Codes]]:
    """Yield the wanted rows' numbers with their codes, a bounded number at a time. views: of all the part's rows."""
    if is_wanted.any():
        for rows, table in part.read(encoding.inputs):
            wanted = rows.start + np.flatnonzero(is_wanted[rows])
            yield wanted, encoding.encode(table.filter(is_wanted[rows]), None if views is None else views[wanted])[0]


def write_blocks(
    encoding: Encoding, table: Table, split: SplitTable, block_rows: int, folder: Location, engine: Engine
) -> Blocks:
    n_features, n_rows, n_classes = len(encoding.features), sum(split.rows["train"]), len(split.rows["train"])
    n_blocks = math.ceil(n_rows / min(block_rows, _MOST_BLOCK_CELLS // n_features))
    record = np.dtype([("key", np.uint64), ("label", np.uint8), ("codes", np.uint8, (n_features,))])
    shuffle = Shuffle(record, n_rows, n_blocks, partial(_encode_part, encoding, record, n_blocks))
    counts = shuffle.run(split.parts(table), partial(write_block, folder, n_classes), folder, engine)
    return Blocks(folder, np.array(counts))


def as_training_set(blocks: Blocks, encoding: Encoding, positions: Floats32) -> TrainingSet:
    """As it is before rebalancing."""
    return TrainingSet(blocks, encoding.n_codes, encoding.is_nominal, positions, blocks.totals, blocks.totals)
