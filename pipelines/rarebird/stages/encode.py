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
from rarebird.stages.split_rows import SplitPart, load_sample, load_split_summary, split_parts
from rarebird.storage.blocks import Blocks, gather_block, spill_rows
from rarebird.storage.location import Location

_MOST_BLOCK_CELLS = 200_000_000


def _spill_part(encoding: Encoding, shape: tuple[int, int], share: tuple[SplitPart, Location]) -> Ints:
    part, file = share
    rows = part.rows()
    batches = [codes for _, codes in part.encoded(rows["side"] == Side.TRAIN, encoding)]
    rows, codes = (
        rows[rows["side"] == Side.TRAIN],
        np.vstack([np.empty((0, len(encoding.features)), np.uint8), *batches]),
    )
    homes = home_block(rows["key"], shape[0])
    return spill_rows(file, rows["key"], codes, homes, rows["label"], shape)


def write_blocks(run: Run, sample: Sample, folder: Location, engine: Engine) -> TrainingSet:
    """Encode the sample's features in all training rows."""
    encoding, n_rows = sample.encoding, load_split_summary(run)["rows"]["train"]
    n_features, n_classes = len(encoding.features), len(n_rows)
    n_blocks = math.ceil(sum(n_rows) / min(run.recipe.encode.block_rows, _MOST_BLOCK_CELLS // n_features))
    parts = split_parts(run, "data", load_tables(run)["data"])
    with (folder / "spills").draft() as scratch:
        spills = [scratch / part.part.name for part in parts]
        task = partial(_spill_part, encoding, (n_blocks, n_classes))
        bounds = np.array(engine.map(task, list(zip(parts, spills, strict=True))))
        blocks = Blocks(folder / "blocks", np.diff(bounds.sum(axis=0)).reshape(n_blocks, n_classes))
        shares = [(block, bounds[:, block * n_classes :][:, : n_classes + 1]) for block in range(n_blocks)]
        engine.map(partial(gather_block, blocks, spills, n_features), shares)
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
