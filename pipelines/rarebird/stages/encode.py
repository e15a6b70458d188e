"""Encode the kept features of the training rows, and deal the rows into blocks."""

import math
from functools import partial

import numpy as np

from rarebird.arrays import Ints
from rarebird.engine import Engine
from rarebird.errors import listing
from rarebird.methods.encoding import Categories, Encoding
from rarebird.methods.selectors.base import Sample
from rarebird.methods.splitting import Side, home_block
from rarebird.methods.training_set import TrainingSet
from rarebird.stages.ingest import load_tables
from rarebird.stages.run_folder import Run
from rarebird.stages.sample import load_sample
from rarebird.stages.split_rows import SplitPart, load_split_summary, split_parts
from rarebird.storage.blocks import Blocks, write_block
from rarebird.storage.exchange import Exchange, Records
from rarebird.storage.location import Location

_MOST_BLOCK_CELLS = 200_000_000


def _encode_part(encoding: Encoding, record: np.dtype[np.void], n_blocks: int, part: SplitPart) -> tuple[Records, Ints]:
    rows = part.rows()
    is_trained_on, n_done = rows["side"] == Side.TRAIN, 0
    records = np.empty(np.count_nonzero(is_trained_on), record)
    records["key"], records["label"] = rows["key"][is_trained_on], rows["label"][is_trained_on]
    for _, codes in part.encoded(is_trained_on, encoding):
        records["codes"][n_done : n_done + len(codes)] = codes
        n_done += len(codes)
    return records, home_block(records["key"], n_blocks)


def write_blocks(run: Run, sample: Sample, folder: Location, engine: Engine) -> TrainingSet:
    """Encode the sample's features in all training rows."""
    encoding, n_rows = sample.encoding, load_split_summary(run)["rows"]["train"]
    n_features, n_classes = len(encoding.features), len(n_rows)
    n_blocks = math.ceil(sum(n_rows) / min(run.recipe.encode.block_rows, _MOST_BLOCK_CELLS // n_features))
    parts = split_parts(run, "data", load_tables(run)["data"])
    record = np.dtype([("key", np.uint64), ("label", np.uint8), ("codes", np.uint8, (n_features,))])
    exchange = Exchange(record, sum(n_rows), n_blocks, partial(_encode_part, encoding, record, n_blocks))
    counts = exchange.run(parts, partial(write_block, folder / "blocks", n_classes), folder / "blocks", engine)
    blocks = Blocks(folder / "blocks", np.array(counts))
    return TrainingSet(blocks, encoding.n_codes, encoding.is_nominal, sample.positions, blocks.totals, blocks.totals)


def encode(run: Run, engine: Engine) -> list[str]:
    folder, sample = run.place("encode"), load_sample(run, (run.folder / "features.json").read_json()["kept"])
    data, encoding = write_blocks(run, sample, folder, engine), sample.encoding
    (folder / "counts.npy").write_array(data.blocks.counts)
    (folder / "positions.npy").write_array(data.positions)
    (folder / "encoding.json").write_json(encoding.to_json())
    cased = [each.name for each in encoding.features if isinstance(each, Categories) and each.differ_only_in_case]
    return [f"Kept apart short codes in {listing(cased)} that differ only in letter case."] if cased else []


def load_encoding(run: Run) -> Encoding:
    return Encoding.from_json((run.place("encode") / "encoding.json").read_json())


def load_encoded(run: Run) -> TrainingSet:
    """As it is before rebalancing."""
    folder, encoding = run.place("encode"), load_encoding(run)
    blocks = Blocks(folder / "blocks", (folder / "counts.npy").read_array())
    positions = (folder / "positions.npy").read_array()
    return TrainingSet(blocks, encoding.n_codes, encoding.is_nominal, positions, blocks.totals, blocks.totals)
