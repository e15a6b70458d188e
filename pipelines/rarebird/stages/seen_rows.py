"""Which rows a model was trained or tuned on, in a form that can be asked of a later table."""

import base64
import zlib
from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial
from typing import Any

import numpy as np

from rarebird.arrays import Bools, Words
from rarebird.engine import Engine
from rarebird.errors import InputError, listing
from rarebird.methods.columns import IDENTIFIER, Column
from rarebird.methods.splitting import NO_BUCKET
from rarebird.stages.ingest import Table
from rarebird.stages.placing import Placing, Timeline, read_times
from rarebird.stages.schema import Schema
from rarebird.storage.cells import Cells
from rarebird.storage.ingested import Part

_N_MARKED, _MOST_EDITED = 200, 0.05

Unseen = Callable[[Part], Bools]  # Tells which of a part's rows a model cannot have seen.


def _shown(time: float, column: Column) -> str | float:
    return datetime.fromtimestamp(round(time), UTC).isoformat() if column.kind == "date" else time


def _marked_rows(placing: Placing, identifier: str, wanted: Words | None, part: Part) -> Words:
    """(n, 2): the identifier's hash and the key, of the wanted rows or else of a few with the lowest such hashes."""
    hashes = np.concatenate([Cells.of(table[0]).hashes() for _, table in part.read([identifier])])
    rows = np.flatnonzero(hashes if wanted is None else np.isin(hashes, wanted))
    marks = np.column_stack([hashes[rows], placing.place(part)[0]["key"][rows]])
    return marks[np.argsort(marks[:, 0])[: _N_MARKED if wanted is None else None]]


def mark_rows(placing: Placing, schema: Schema, parts: list[Part], engine: Engine) -> dict[str, Any]:
    """Note a few rows by their identifier. Rows that are edited get new keys, and would then pass for unseen."""
    identifier = next((column.name for column in schema.columns if column.left_out == IDENTIFIER), None)
    if identifier is None or placing.group or placing.timeline:
        return {}
    marks = np.unique(np.vstack(engine.map(partial(_marked_rows, placing, identifier, None), parts)), axis=0)
    return {"identifier": identifier, "marked": marks[:_N_MARKED].tolist()}


def _refuse_edited_rows(seen: dict[str, Any], placing: Placing, table: Table, engine: Engine) -> None:
    marked = np.array(seen["marked"], np.uint64).reshape(-1, 2)
    found = np.vstack(engine.map(partial(_marked_rows, placing, seen["identifier"], marked[:, 0]), table.parts))
    n_recurring, n_same = np.isin(marked.T[0], found[:, 0]).sum(), np.isin(marked.T[1], found[:, 1]).sum()
    if n_recurring - n_same > _MOST_EDITED * _N_MARKED:
        raise InputError(
            f'rows with the same "{seen["identifier"]}" have other values now, so those that it saw cannot be told. '
            "Name that column in split.group, or in data.ignore if it identifies nothing, and promote once by hand"
        )


def describe_seen(is_seen: Bools, schema: Schema, seed: int, timeline: Timeline | None) -> dict[str, Any]:
    """is_seen: by bucket. Gives a span of time, or else the buckets with the rule that fills them."""
    if timeline:
        first, last = timeline.start + (np.flatnonzero(is_seen)[[0, -1]] + [0, 1]) * timeline.bucket_width
        span = [_shown(float(time), timeline.column) for time in (first, last)]
        return {"time": timeline.column.name, "span": span, "until": float(last)}
    group = schema.column_for("split.group")
    return {
        "seed": seed,
        "group": group.name if group else None,
        "keyed": [column.name for column in schema.features],
        "buckets": base64.b64encode(zlib.compress(np.packbits(is_seen).tobytes())).decode(),
    }


def _is_later(times: Column, until: float, part: Part) -> Bools:
    return read_times(times, part) > until


def _is_elsewhere(placing: Placing, is_seen: Bools, part: Part) -> Bools:
    buckets = placing.place(part)[1]
    return (buckets != NO_BUCKET) & ~is_seen[buckets]


def tell_unseen(seen: dict[str, Any], table: Table, schema: Schema, engine: Engine) -> Unseen:
    """seen: from `describe_seen`."""
    columns = {column.name: column for column in schema.columns}
    needed = [seen["time"]] if "time" in seen else [*seen["keyed"], *filter(None, [seen["group"]])]
    if absent := [name for name in needed if name not in columns]:
        raise InputError(f"the table lacks {listing(absent)}, by which its rows were split")
    if "time" in seen:
        return partial(_is_later, columns[seen["time"]], seen["until"])
    placing = Placing.of(table, schema, seen["seed"], [columns[name] for name in seen["keyed"]])
    if seen.get("identifier") in columns:
        _refuse_edited_rows(seen, placing, table, engine)
    is_seen = np.unpackbits(np.frombuffer(zlib.decompress(base64.b64decode(seen["buckets"])), np.uint8))
    return partial(_is_elsewhere, placing.by(columns.get(seen["group"]), None), is_seen.astype(bool))
