"""Hand a table that is in memory to the methods, without the stages around them."""

import contextlib
import math
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from rarebird.arrays import Codes, Ints, Words
from rarebird.data.blocks import Blocks
from rarebird.data.training_sample import pick_rows, sample_sizes
from rarebird.data.training_set import TrainingSet
from rarebird.engine import Engine, ThreadEngine
from rarebird.features.blocks import as_training_set
from rarebird.features.sample import Sample
from rarebird.io import Location
from rarebird.io.parsing.cells import Cells, hash_rows
from rarebird.kernels.hashing import rehash
from rarebird.seeds import derive_seed


@dataclass(frozen=True)
class InMemoryDataset:
    """A column of numbers is a numeric feature, and any other is nominal. Rows are shuffled by their numbers."""

    table: pa.Table
    labels: Codes
    seed: int

    @cached_property
    def _ranks(self) -> Words:
        return rehash(np.arange(self.labels.size, dtype=np.uint64), derive_seed(self.seed, "rows"))

    @cached_property
    def sample(self) -> Sample:
        sizes = sample_sizes(np.bincount(self.labels), self.table.num_columns)
        picks = pick_rows(self._ranks, self.labels, np.ones(self.labels.size, np.float32), sizes)
        drawn = self.table.take(rows := np.sort(np.concatenate(picks)["row"]))
        cells = list(map(Cells.of, drawn.columns))
        plain = pa.table([each.numbers if each.words is None else each.as_text() for each in cells], drawn.column_names)
        return Sample.of(plain, self.labels[rows], hash_rows([each.hashes() for each in map(Cells.of, plain.columns)]))

    @cached_property
    def by_class(self) -> list[Ints]:
        """The rows of each class, as the blocks hold them."""
        order = np.argsort(self._ranks)
        return [order[self.labels[order] == label] for label in range(int(self.labels.max()) + 1)]

    def training_set(self, folder: Location, n_blocks: int, engine: Engine) -> TrainingSet:
        encoding = self.sample.encoding
        codes = np.vstack([codes for codes, _ in engine.map_batches(encoding.encode_features, self.table)])
        by_block = [np.array_split(rows, n_blocks) for rows in self.by_class]
        blocks = Blocks(folder, np.array([list(map(len, each)) for each in by_block]).T)
        for block, label in np.ndindex(blocks.counts.shape):
            rows = by_block[label][block]
            blocks.write_rows(block, label, codes, rows, self._ranks[rows])
        return as_training_set(blocks, encoding, self.sample.positions)

    @contextlib.contextmanager
    def stored(self, block_rows: int, n_cores: int) -> Iterator[tuple[TrainingSet, Engine]]:
        with tempfile.TemporaryDirectory() as folder, ThreadEngine(n_cores) as engine:
            yield self.training_set(Location.of(folder), math.ceil(self.labels.size / block_rows), engine), engine
