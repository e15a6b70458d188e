"""Hand a table to a method directly, to time it without the stages around it."""

import numpy as np
import pyarrow as pa

from benchmarks.synthetic import LABEL
from rarebird.methods.encoding import Encoding
from rarebird.methods.selectors.base import Sample
from rarebird.methods.training_set import TrainingSet
from rarebird.storage.blocks import Blocks
from rarebird.storage.location import Location

_SAMPLE_ROWS = 40_000


def as_sample(table: pa.Table) -> Sample:
    features = table.drop_columns(LABEL)
    kinds = [(field.name, field.type if field.type == pa.string() else pa.float64()) for field in features.schema]
    labels = table[LABEL].to_numpy().astype(np.uint8)
    return Sample(features.cast(pa.schema(kinds)), labels, np.arange(labels.size, dtype=np.uint64))


def as_blocks(table: pa.Table, folder: Location, n_blocks: int = 1) -> tuple[Encoding, TrainingSet]:
    sample, labels = as_sample(table[:_SAMPLE_ROWS]), table[LABEL].to_numpy()
    encoding, codes = sample.encoding, sample.encoding.encode(table)[0]
    shares = [np.array_split(codes[labels == label], n_blocks) for label in range(sample.coded.n_classes)]
    ids = [np.array_split(np.flatnonzero(labels == label).astype(np.uint64), n_blocks) for label in range(len(shares))]
    blocks = Blocks(folder, np.array([list(map(len, own)) for own in shares]).T)
    for block, label in np.ndindex(blocks.counts.shape):
        blocks.write_codes(block, label, shares[label][block])
        blocks.write_ids(block, label, ids[label][block])
    return encoding, TrainingSet(
        blocks, encoding.n_codes, encoding.is_nominal, sample.positions, blocks.totals, blocks.totals
    )
