"""Which rows a model was trained or tuned on, in a form that can be asked of a later table."""

import base64
import zlib
from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial

import numpy as np

from rarebird.arrays import Bools, Words
from rarebird.config.section import as_list
from rarebird.data.columns import IDENTIFIER, Column
from rarebird.data.schema import Schema
from rarebird.data.splitting.assigner import Hasher, SplitAssigner, Timeline, read_times
from rarebird.data.splitting.buckets import NO_BUCKET
from rarebird.data.table import Part, Table
from rarebird.engine import Engine
from rarebird.errors import InputError, listing
from rarebird.io import Omittable, Record
from rarebird.io.parsing.cells import Cells
from rarebird.io.parsing.column_types import ColumnType, Datetime
from rarebird.kernels.hashing import hash_numbers

_N_MARKED, _MOST_EDITED = 200, 0.05

Unseen = Callable[[Part], Bools]  # Tells which of a part's rows a model cannot have seen.


class SeenTimes(Record):
    """The times of the rows that were seen."""

    time: str  # The column.
    span: list[str | float]  # For people to read.
    until: float


class SeenBuckets(Record):
    """The buckets that were seen, and the rule that fills them."""

    seed: int
    group: str | None
    keyed: list[str]
    types: Omittable[dict[str, ColumnType]] = None  # Of the keyed columns. Format 1 had none.
    buckets: str  # A bit for each, compressed and in base 64.
    identifier: Omittable[str] = None
    marked: Omittable[list[list[int]]] = None  # See `_marked_rows`.


SeenRows = SeenTimes | SeenBuckets


def _shown(time: float, column: Column) -> str | float:
    return datetime.fromtimestamp(round(time), UTC).isoformat() if isinstance(column.type, Datetime) else time


def _marked_rows(assigner: SplitAssigner, identifier: str, wanted: Words | None, part: Part) -> Words:
    """(n, 2): the identifier's hash and the key, of the wanted rows or else of a few with the lowest such hashes."""
    hashes = np.concatenate([Cells.of(table[0]).hashes() for _, table in part.read([identifier])])
    rows = np.flatnonzero(hashes if wanted is None else np.isin(hashes, wanted))
    marks = np.column_stack([hashes[rows], assigner.assign(part)[0]["key"][rows]])
    return marks[np.argsort(marks[:, 0])[: _N_MARKED if wanted is None else None]]


def with_marked_rows(seen: SeenRows, assigner: SplitAssigner, schema: Schema, table: Table, engine: Engine) -> SeenRows:
    """Note a few rows by their identifier. Rows that are edited get new keys, and would then pass for unseen."""
    identifier = next((column.name for column in schema.columns if column.left_out == IDENTIFIER), None)
    if identifier is None or assigner.group or assigner.timeline:
        return seen
    marks = np.unique(np.vstack(engine.map(partial(_marked_rows, assigner, identifier, None), table.parts)), axis=0)
    return seen.model_copy(update={"identifier": identifier, "marked": marks[:_N_MARKED].tolist()})


def _refuse_edited_rows(identifier: str, marked: Words, assigner: SplitAssigner, table: Table, engine: Engine) -> None:
    found = np.vstack(engine.map(partial(_marked_rows, assigner, identifier, marked[:, 0]), table.parts))
    n_recurring, n_same = np.isin(marked.T[0], found[:, 0]).sum(), np.isin(marked.T[1], found[:, 1]).sum()
    if n_recurring - n_same > _MOST_EDITED * _N_MARKED:
        raise InputError(
            f'rows with the same "{identifier}" have other values now, so those that it saw cannot be told. '
            "Name that column in split.group, or in data.ignore if it identifies nothing, and promote once by hand"
        )


def describe_seen(is_seen: Bools, schema: Schema, seed: int, timeline: Timeline | None) -> SeenRows:
    """is_seen: by bucket."""
    if timeline:
        first, last = timeline.start + (np.flatnonzero(is_seen)[[0, -1]] + [0, 1]) * timeline.bucket_width
        span = [_shown(float(time), timeline.column) for time in (first, last)]
        return SeenTimes(time=timeline.column.name, span=span, until=last)
    group, types = schema.column_for("split.group"), {column.name: column.type for column in schema.features}
    bits = base64.b64encode(zlib.compress(np.packbits(is_seen).tobytes())).decode()
    return SeenBuckets(seed=seed, group=group.name if group else None, keyed=list(types), types=types, buckets=bits)


def _is_later(times: Column, until: float, part: Part) -> Bools:
    return read_times(times, part) > until


def _is_elsewhere(assigner: SplitAssigner, is_seen: Bools, part: Part) -> Bools:
    buckets = assigner.assign(part)[1]
    return (buckets != NO_BUCKET) & ~is_seen[buckets]


class _KeyOfFormat1:
    """There, each cell was read alone, and a number in another style was one only in delimited text."""

    def hashes(self, cells: Cells) -> Words:
        if not (cells.spellings and cells.decimal):
            return cells.hashes()
        numbers = cells.spellings.styled[int(cells.decimal == ",")]
        is_styled = ~(np.isnan(numbers) | cells.spellings.is_serial | cells.spellings.is_bound)
        return np.where(cells.per_row(is_styled), cells.per_row(hash_numbers(numbers)), cells.hashes())


def _hasher(seen: SeenBuckets, column: Column) -> Hasher:
    """As the model's own keys were made. Dates are the same whichever way this table writes them."""
    if seen.types is None:
        return column.type if column.kind == "date" else _KeyOfFormat1()
    then = seen.types[column.name]
    return column.type if isinstance(then, Datetime) and isinstance(column.type, Datetime) else then


def tell_unseen(seen: SeenRows, table: Table, schema: Schema, engine: Engine) -> Unseen:
    columns = {column.name: column for column in schema.columns}
    needed = [seen.time] if isinstance(seen, SeenTimes) else [*seen.keyed, *as_list(seen.group)]
    if absent := [name for name in needed if name not in columns]:
        raise InputError(f"the table lacks {listing(absent)}, by which its rows were split")
    if isinstance(seen, SeenTimes):
        times, were_dates = columns[seen.time], isinstance(seen.span[0], str)
        times = times if were_dates else times.as_written()
        if isinstance(times.type, Datetime) != were_dates:
            raise InputError(
                f'"{seen.time}", by which its rows were split, held {"dates" if were_dates else "numbers"}'
            )
        return partial(_is_later, times, seen.until)
    assigner = SplitAssigner.of(table, schema, seen.seed, {name: _hasher(seen, columns[name]) for name in seen.keyed})
    if seen.identifier and seen.identifier in columns:
        _refuse_edited_rows(seen.identifier, np.array(seen.marked, np.uint64).reshape(-1, 2), assigner, table, engine)
    is_seen = np.unpackbits(np.frombuffer(zlib.decompress(base64.b64decode(seen.buckets)), np.uint8))
    return partial(_is_elsewhere, assigner.by(columns.get(seen.group or ""), None), is_seen.astype(bool))
