"""Learn the graph of a table's columns, with no run folder."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
from pydantic import Field

from rarebird.arrays import Bools, Ints, Words
from rarebird.config.addresses import needs_spark
from rarebird.config.recipe import Recipe
from rarebird.data.columns import Column, values_of
from rarebird.data.ingestion import ingest_source, reading_notes
from rarebird.data.schema import IGNORED, decide_columns, refuse_unreadable
from rarebird.data.table import Part
from rarebird.engine import Engine
from rarebird.errors import InputError
from rarebird.features.discretiser import Discretiser
from rarebird.features.encoding import Encoding
from rarebird.io import Location, Record, load_once
from rarebird.io.discovery import find_files
from rarebird.io.ownership import check_output
from rarebird.io.source import as_files, open_source
from rarebird.kernels.binning import count_codes
from rarebird.kernels.hashing import rehash
from rarebird.seeds import derive_seed
from rarebird.structure.orientation import orient
from rarebird.structure.skeleton import Removed, Shard, find_skeleton, separate

_SAMPLE_CELLS = 5_000_000
_MOST_CATEGORIES = 12
_FEWEST_BLOCK_ROWS = 100
_MOST_BLOCK_BYTES = 1 << 30


@dataclass(frozen=True)
class StructureSettings:
    """The options of `rarebird structure`."""

    alpha: float
    depth: int
    levels: int
    n_blocks: int


class Link(Record):
    """An edge, and the share of the blocks that found it."""

    source: str = Field(serialization_alias="from")
    to: str
    directed: bool
    votes: float


class Structure(Record):
    """The graph's JSON file."""

    format: int = 1
    rows: int
    settings: StructureSettings
    nodes: list[str]
    edges: list[Link]
    left_out: dict[str, str]
    notes: list[str]


def graph_files(out: str, data: str) -> tuple[Location, Location]:
    """The JSON file and the picture."""
    graph = Location.of(out)
    if not graph.name.lower().endswith(".json") or graph.is_folder():
        raise InputError(f"--out is {out}. Give a file that ends in .json.")
    if not needs_spark(data) and graph in find_files(data):
        raise InputError(f"--out is {out}, which would overwrite the input. Choose another place.")
    check_output(graph, "graph")
    check_output(picture := Location(f"{graph.path[: -len('.json')]}.svg"), "picture")
    return graph, picture


def _sample_part(columns: list[Column], step: int, part: Part) -> pa.Table:
    tables = (table for _, table in part.read([column.name for column in columns]))
    return pa.concat_tables(values_of(table.take(np.arange(0, len(table), step)), columns) for table in tables)


def _fit_levels(
    parts: Sequence[Part], columns: list[Column], n_rows: int, most: int, engine: Engine
) -> tuple[Encoding, Discretiser]:
    step = -(-n_rows * len(columns) // _SAMPLE_CELLS)
    sample = pa.concat_tables(engine.map(partial(_sample_part, columns, step), parts))
    one_class = np.zeros(len(sample), np.uint8)
    encoding = Encoding.fit(sample, one_class, types={column.name: column.type for column in columns})
    counts = count_codes(encoding.encode_features(sample)[0], one_class, 1)
    most_levels = np.where(encoding.is_nominal, max(most, _MOST_CATEGORIES), most)
    return encoding, Discretiser.fit(counts, encoding.is_nominal, most_levels, count_missing=False, by_rate=False)


def _pack_part(encoding: Encoding, levels: Discretiser, folders: list[Location], part: Part) -> None:
    codes = np.concatenate([encoding.encode(table)[0] for _, table in part.read(encoding.columns)])
    blocks = rehash(np.arange(len(codes), dtype=np.uint64), derive_seed(0, part.name)) % np.uint64(len(folders))
    for block, folder in enumerate(folders):
        (folder / f"{part.name}.npy").write_array(levels.pack(codes, np.flatnonzero(blocks == block)))


def _load_bitsets(folder: Location) -> Words:
    return np.hstack([file.read_array() for file in folder.children()])


def _separate(folder: Location, starts: Ints, alpha: float, shard: Shard) -> Removed:
    return separate(load_once(_load_bitsets, folder), starts, alpha, shard)


def _graph_of_block(starts: Ints, settings: StructureSettings, folder: Location) -> Bools:
    task = partial(separate, _load_bitsets(folder), starts, settings.alpha)
    return orient(*find_skeleton(starts.size - 1, settings.depth, lambda shards: list(map(task, shards))))


def _learn_graphs(folders: list[Location], starts: Ints, settings: StructureSettings, engine: Engine) -> list[Bools]:
    if len(folders) > 1:
        return engine.map(partial(_graph_of_block, starts, settings), folders)
    run = partial(engine.map, partial(_separate, folders[0], starts, settings.alpha))
    return [orient(*find_skeleton(starts.size - 1, settings.depth, run, engine.n_slots))]


def _vote(graphs: list[Bools], names: list[str]) -> list[Link]:
    """An edge needs more than half of the blocks, and a direction more than half of those."""
    joined, arrows = sum(graph | graph.T for graph in graphs), sum(graph & ~graph.T for graph in graphs)
    assert isinstance(joined, np.ndarray) and isinstance(arrows, np.ndarray)
    edges = []
    for a, b in np.argwhere(np.triu(2 * joined > len(graphs))).tolist():
        a, b = (b, a) if 2 * arrows[b, a] > joined[a, b] else (a, b)
        is_directed, votes = bool(2 * arrows[a, b] > joined[a, b]), float(joined[a, b] / len(graphs))
        edges.append(Link(source=names[a], to=names[b], directed=is_directed, votes=votes))
    return edges


def learn_structure(recipe: Recipe, settings: StructureSettings, scratch: Location, engine: Engine) -> Structure:
    data = recipe.data
    assert data.path
    source = open_source(as_files(data.path, scratch / "copy", engine), data)
    table, set_aside = ingest_source(source, None, data, scratch / "parts", engine)
    described = sorted(
        (each for each in decide_columns(table, recipe)[0] if each.left_out != IGNORED), key=lambda each: each.name
    )
    unfit = [each for each in described if each.left_out or not each.is_plain]
    left_out = {each.name: each.left_out or ("text" if each.kind == "text" else "date") for each in unfit}
    columns, n_rows = [column for column in described if column.name not in left_out], table.profile.n_rows
    if len(columns) < 2:
        usable = f"{len(columns)} column(s) of numbers or categories that vary"
        raise InputError(f"{data.path} has {usable}; a graph needs two.")
    refuse_unreadable(table, columns, data.path, engine)

    if settings.n_blocks > (most := max(1, n_rows // _FEWEST_BLOCK_ROWS)):
        remedy = f"Give --blocks {most} or fewer."
        raise InputError(f"A block needs {_FEWEST_BLOCK_ROWS} rows, and there are {n_rows:,}. {remedy}")
    encoding, levels = _fit_levels(table.parts, columns, n_rows, settings.levels, engine)
    if (fewest := -(-levels.n_values * n_rows // 8 // _MOST_BLOCK_BYTES)) > settings.n_blocks:
        raise InputError(f"The tests on all rows would hold over 1 GB in each task. Give --blocks {fewest} or more.")
    folders = [scratch / "blocks" / str(block) for block in range(settings.n_blocks)]
    engine.map(partial(_pack_part, encoding, levels, folders), table.parts)
    edges = _vote(_learn_graphs(folders, levels.starts, settings, engine), encoding.names)
    notes = reading_notes(source, set_aside, "data")
    return Structure(rows=n_rows, settings=settings, nodes=encoding.names, edges=edges, left_out=left_out, notes=notes)
