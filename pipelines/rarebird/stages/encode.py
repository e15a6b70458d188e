"""Encode the kept features of the training rows, and deal the rows into blocks."""

import math
from functools import partial

import numpy as np

from rarebird.arrays import Ints
from rarebird.engine import Engine
from rarebird.errors import listing
from rarebird.methods.classes import N_CLASSES
from rarebird.methods.encoding import Categories, Encoding
from rarebird.methods.splitting import Side, home_block
from rarebird.stages.ingest import load_tables
from rarebird.stages.run_folder import Run
from rarebird.stages.split_rows import ROW, SplitPart, load_sample, load_split_summary, split_parts
from rarebird.storage.blocks import Blocks, gather_block, spill_rows
from rarebird.storage.location import Location

_MOST_BLOCK_CELLS = 200_000_000


def _spill_part(encoding: Encoding, n_blocks: int, share: tuple[SplitPart, Location]) -> Ints:
    part, file = share
    none = (np.empty(0, ROW), np.empty((0, len(encoding.features)), np.uint8))
    rows, codes = map(np.concatenate, zip(none, *part.encoded(Side.TRAIN, encoding), strict=True))
    homes = home_block(rows["key"], n_blocks)
    return spill_rows(file, rows["key"], codes, homes, rows["label"], (n_blocks, N_CLASSES))


def encode(run: Run, engine: Engine) -> list[str]:
    folder = run.place("encode")
    encoding = load_sample(run, (run.folder / "features.json").read_json()["kept"]).encoding
    n_features = len(encoding.features)
    block_rows = min(run.recipe.encode.block_rows, _MOST_BLOCK_CELLS // n_features)
    n_blocks = math.ceil(sum(load_split_summary(run)["rows"]["train"]) / block_rows)

    parts = split_parts(run, "data", load_tables(run)["data"])
    with (folder / "spills").draft() as scratch:
        spills = [scratch / part.part.name for part in parts]
        task = partial(_spill_part, encoding, n_blocks)
        bounds = np.array(engine.map(task, list(zip(parts, spills, strict=True))))
        (folder / "counts.npy").write_array(np.diff(bounds.sum(axis=0)).reshape(n_blocks, N_CLASSES))
        shares = [(block, bounds[:, block * N_CLASSES :][:, : N_CLASSES + 1]) for block in range(n_blocks)]
        engine.map(partial(gather_block, load_blocks(run), spills, n_features), shares)
    (folder / "encoding.json").write_json(encoding.to_json())
    cased = [each.name for each in encoding.features if isinstance(each, Categories) and each.differ_only_in_case]
    return [f"Kept apart categories of {listing(cased)} that differ only in letter case."] if cased else []


def load_encoding(run: Run) -> Encoding:
    return Encoding.from_json((run.place("encode") / "encoding.json").read_json())


def load_blocks(run: Run) -> Blocks:
    return Blocks(run.place("encode") / "blocks", (run.place("encode") / "counts.npy").read_array())
