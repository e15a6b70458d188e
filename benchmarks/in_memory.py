"""Hand a table to a method directly, to time it without the stages around it."""

import numpy as np
import pyarrow as pa

from benchmarks.synthetic import LABEL
from rarebird.data.training_set import TrainingSet
from rarebird.engine import Engine, ThreadEngine
from rarebird.estimators.dataset import InMemoryDataset
from rarebird.features.encoding import Encoding
from rarebird.features.sample import Sample
from rarebird.io.location import Location


def _dataset(table: pa.Table) -> InMemoryDataset:
    return InMemoryDataset(table.drop_columns(LABEL), table[LABEL].to_numpy().astype(np.uint8), 0)


def as_sample(table: pa.Table) -> Sample:
    return _dataset(table).sample


def as_blocks(
    table: pa.Table, folder: Location, n_blocks: int = 1, engine: Engine | None = None
) -> tuple[Encoding, TrainingSet]:
    dataset = _dataset(table)
    return dataset.sample.encoding, dataset.training_set(folder, n_blocks, engine or ThreadEngine(1))
