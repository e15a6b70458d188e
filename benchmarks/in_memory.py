"""Hand a table to a method directly, to time it without the stages around it."""

import numpy as np
import pyarrow as pa

from benchmarks.synthetic import LABEL
from rarebird.engine import Engine, ThreadEngine
from rarebird.methods import in_memory
from rarebird.methods.encoding import Encoding
from rarebird.methods.selectors.base import Sample
from rarebird.methods.training_set import TrainingSet
from rarebird.storage.location import Location


def as_sample(table: pa.Table) -> Sample:
    return in_memory.draw_sample(table.drop_columns(LABEL), table[LABEL].to_numpy().astype(np.uint8), 0)


def as_blocks(
    table: pa.Table, folder: Location, n_blocks: int = 1, engine: Engine | None = None
) -> tuple[Encoding, TrainingSet]:
    sample, labels = as_sample(table), table[LABEL].to_numpy()
    by_class = [np.flatnonzero(labels == label) for label in range(labels.max() + 1)]
    codes = in_memory.encode(sample, table.drop_columns(LABEL), engine or ThreadEngine(1))
    return sample.encoding, in_memory.write_blocks(sample, codes, by_class, folder, n_blocks)
