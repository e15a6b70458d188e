"""With no label nothing can be searched for, but the nearby means that a recipe spells out can be written."""

from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa

from rarebird.arrays import Floats
from rarebird.config.recipe import Recipe
from rarebird.data.classes import Classes
from rarebird.data.columns import Column, read_rows
from rarebird.data.ingestion import ingest_source
from rarebird.data.schema import decide_columns
from rarebird.data.splitting.event_time import EventTime, possible_times
from rarebird.data.table import Part
from rarebird.engine import Engine
from rarebird.errors import InputError
from rarebird.features.binning import Bins
from rarebird.features.encoding import Encoding
from rarebird.features.history.exchange import StoredEvents
from rarebird.features.history.outline import Outline
from rarebird.features.values import Values
from rarebird.io import Location
from rarebird.io.names import folded
from rarebird.io.source import as_files, open_source
from rarebird.model.folder import Inputs

_SAMPLED_ROWS = 100_000


def _time(columns: list[Column], named: list[str], n_rows: int, path: str) -> EventTime:
    found = [EventTime((each,)) for each in columns if each.name in named] or possible_times(columns, n_rows)
    if len(found) != 1:
        raise InputError(f"Which column of {path} says when a row happened? Name it in split.time.")
    return found[0]


def _some_rows(columns: list[Column], time: EventTime, stride: int, part: Part) -> tuple[pa.Table, Floats]:
    rows = np.flatnonzero(part.hashes.read_array() % np.uint64(stride) == 0)
    return read_rows(columns, (part, rows)), time.in_rows((part, rows))


def nearby_inputs(recipe: Recipe, path: str, folder: Location, engine: Engine) -> Inputs:
    """path: the table from which the columns' types are decided."""
    if recipe.features.expressions or recipe.features.transformers:
        raise InputError("With no label, only features.nearby can be written. Give --label, or leave the others out.")
    source = open_source(as_files(path, folder / "copy", engine), recipe.data)
    table, _ = ingest_source(source, None, recipe.data, folder / "table", engine)
    columns, named = decide_columns(table, recipe)
    time = _time(columns, named["split.time"], table.profile.n_rows, path)
    # A table of questions should need no other columns.
    given = [(each.of, each.latitude, each.longitude) for each in recipe.features.nearby.values()]
    wanted = {folded(name) for names in (time.names, *given) for name in names if name}
    columns = [replace(each, left_out=None) for each in columns if folded(each.name) in wanted]
    task = partial(_some_rows, columns, time, table.profile.n_rows // _SAMPLED_ROWS + 1)
    tables, times = zip(*engine.map(task, table.parts), strict=True)
    span = float(np.nanmax(all_times := np.concatenate(times)) - np.nanmin(all_times))
    outline = Outline(recipe, columns, None, time, span, 1, all_times, Values.of(pa.concat_tables(tables)))
    history = outline.history(outline.named_features())
    encoding = Encoding(
        [Bins(name, np.empty(0)) for name in history.names], [], outline.types(history), history=history
    )
    width = len(table.names) if table.goes_by_position else None
    return Inputs(Classes("", [], False), recipe.data.missing, table.decimal, width, encoding, StoredEvents())
