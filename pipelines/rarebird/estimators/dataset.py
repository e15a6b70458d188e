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
from rarebird.data.column_profile import ColumnProfile
from rarebird.data.inference import Declared, Evidence
from rarebird.data.training_sample import pick_rows, sample_sizes
from rarebird.data.training_set import TrainingSet
from rarebird.engine import Engine, ThreadEngine
from rarebird.features.blocks import as_training_set
from rarebird.features.sample import Sample
from rarebird.io import Location
from rarebird.io.parsing.cells import Cells, decoded, hash_rows
from rarebird.io.parsing.column_types import Boolean, Category, ColumnType, Number, Text
from rarebird.kernels.hashing import rehash
from rarebird.seeds import derive_seed

_GLANCE_ROWS = 100  # Enough, since a column of 1 and 0 reads any other number too.


def _type_of(cells: Cells) -> ColumnType:
    """As in a run, except that stored numbers stay numbers, and a frame's own categories stay categories."""
    if cells.are_stored_numbers:
        return Boolean(as_numbers=True) if np.isin(cells.numbers[:_GLANCE_ROWS], (0, 1)).all() else Number()
    profile = ColumnProfile.of(cells, cells.hashes())
    profile.count_distinct()
    declared = Declared("the frame", "nominal") if pa.types.is_dictionary(cells.stored.type) else None
    column_type = Evidence.unnamed(profile, len(cells.stored)).decide(declared)[0]
    return Category() if isinstance(column_type, Text) else column_type


@dataclass(frozen=True)
class InMemoryDataset:
    """Each column is one feature. Rows are shuffled by their numbers."""

    table: pa.Table
    labels: Codes
    seed: int

    @cached_property
    def _ranks(self) -> Words:
        return rehash(np.arange(self.labels.size, dtype=np.uint64), derive_seed(self.seed, "rows"))

    @cached_property
    def _types(self) -> dict[str, ColumnType]:
        return {name: _type_of(Cells.in_table(self.table, name)) for name in self.table.column_names}

    @cached_property
    def sample(self) -> Sample:
        sizes = sample_sizes(np.bincount(self.labels), self.table.num_columns)
        picks = pick_rows(self._ranks, self.labels, np.ones(self.labels.size, np.float32), sizes)
        drawn = self.table.take(rows := np.sort(np.concatenate(picks)["row"]))
        values = pa.table({name: decoded(kind.read(Cells.in_table(drawn, name))) for name, kind in self._types.items()})
        ranks = hash_rows([Cells.of(column).hashes() for column in values.columns])
        return Sample.of(values, self.labels[rows], ranks, types=self._types)

    @cached_property
    def by_class(self) -> list[Ints]:
        """The rows of each class, as the blocks hold them."""
        order = np.argsort(self._ranks)
        return [order[self.labels[order] == label] for label in range(int(self.labels.max()) + 1)]

    def training_set(self, folder: Location, n_blocks: int, engine: Engine) -> TrainingSet:
        encoding = self.sample.encoding
        codes = np.vstack([codes for codes, _ in engine.map_batches(encoding.encode, self.table)])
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
