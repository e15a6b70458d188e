"""Hand a table that is in memory to the methods, without the stages around them."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from rarebird.arrays import Codes
from rarebird.engine import Engine
from rarebird.kernels.hashing import rehash
from rarebird.methods.sampling import sample_sizes
from rarebird.methods.seeds import derive_seed
from rarebird.methods.selectors.base import Sample
from rarebird.methods.training_set import TrainingSet
from rarebird.storage.blocks import Blocks
from rarebird.storage.cells import Cells, hash_rows
from rarebird.storage.location import Location

Result = TypeVar("Result")
_BATCH_ROWS = 32_768


def in_batches(task: Callable[[Any], Result], rows: pa.Table | np.ndarray, engine: Engine) -> list[Result]:
    return engine.map(task, [rows[start : start + _BATCH_ROWS] for start in range(0, max(1, len(rows)), _BATCH_ROWS)])


def shuffled_by_class(labels: Codes, seed: int) -> list[np.ndarray]:
    order = np.argsort(rehash(np.arange(labels.size, dtype=np.uint64), derive_seed(seed, "rows")))
    return [order[labels[order] == label] for label in range(int(labels.max()) + 1)]


def draw_sample(table: pa.Table, labels: Codes, seed: int) -> Sample:
    """A column of numbers is a numeric feature, and any other is nominal."""
    sizes = sample_sizes(np.bincount(labels), table.num_columns)
    rows = np.sort(
        np.concatenate([own[:size] for own, size in zip(shuffled_by_class(labels, seed), sizes, strict=True)])
    )
    drawn = table.take(rows)
    cells = {name: Cells.of(drawn[name]) for name in table.column_names}
    plain = pa.table({name: own.numbers if own.words is None else own.as_text() for name, own in cells.items()})
    return Sample(plain, labels[rows], hash_rows(plain))


def encode(sample: Sample, table: pa.Table, engine: Engine) -> Codes:
    return np.vstack([codes for codes, _ in in_batches(sample.encoding.encode_features, table, engine)])


def write_blocks(
    sample: Sample, codes: Codes, by_class: list[np.ndarray], folder: Location, n_blocks: int = 1
) -> TrainingSet:
    """by_class: each class's rows, in the order in which they are to be stored."""
    shares = [np.array_split(rows, n_blocks) for rows in by_class]
    blocks = Blocks(folder, np.array([list(map(len, own)) for own in shares]).T)
    for block, label in np.ndindex(blocks.counts.shape):
        blocks.write_codes(block, label, codes[shares[label][block]])
        blocks.write_ids(block, label, shares[label][block].astype(np.uint64))
    encoding = sample.encoding
    return TrainingSet(blocks, encoding.n_codes, encoding.is_nominal, sample.positions, blocks.totals, blocks.totals)
