"""Which rows a model was trained or tuned on, in a form that can be asked of a later table."""

import base64
import zlib
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from functools import partial

import numpy as np

from rarebird.arrays import Bools, Words
from rarebird.config.section import as_list
from rarebird.data.columns import IDENTIFIER, Column
from rarebird.data.schema import Schema
from rarebird.data.splitting.assigner import Hasher, SplitAssigner
from rarebird.data.splitting.buckets import NO_BUCKET
from rarebird.data.splitting.event_time import EventTime
from rarebird.data.table import Part, Table
from rarebird.engine import Engine
from rarebird.errors import InputError, listing
from rarebird.io import Omittable, Record
from rarebird.io.parsing.cells import Cells, blank_missing
from rarebird.io.parsing.column_types import ColumnType, Datetime
from rarebird.kernels.hashing import hash_numbers

_N_MARKED, _MOST_EDITED = 200, 0.05

Unseen = Callable[[Part], Bools]  # Tells which of a part's rows a model cannot have seen.


class SeenTimes(Record):
    """The times of the rows that were seen."""

    time: str  # The column, or that of the year.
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
    parts_copies: Omittable[bool] = None
    marked: Omittable[list[list[int]]] = None  # See `_marked_rows`.


SeenRows = SeenTimes | SeenBuckets


def _shown(time: float, is_date: bool) -> str | float:
    return datetime.fromtimestamp(round(time), UTC).isoformat() if is_date else time


def _marked_rows(assigner: SplitAssigner, identifier: str, wanted: Words | None, part: Part) -> Words:
    """(n, 2): the identifier's hash and the key, of the wanted rows or else of a few with the lowest such hashes."""
    hashes = np.concatenate([Cells.of(table[0]).hashes() for _, table in part.read([identifier])])
    rows = np.flatnonzero(hashes if wanted is None else np.isin(hashes, wanted))
    marks = np.column_stack([hashes[rows], assigner.assign(part)[0]["key"][rows]])
    return marks[np.argsort(marks[:, 0])[: _N_MARKED if wanted is None else None]]


def with_marked_rows(seen: SeenRows, assigner: SplitAssigner, schema: Schema, table: Table, engine: Engine) -> SeenRows:
    """Note a few rows by their identifier. Rows that are edited get new keys, and would then pass for unseen."""
    identifier = next((column.name for column in schema.columns if column.left_out == IDENTIFIER), None)
    if identifier is None or assigner.group or assigner.timeline or assigner.copies:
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


def describe_seen(is_seen: Bools, schema: Schema, seed: int, assigner: SplitAssigner) -> SeenRows:
    """is_seen: by bucket."""
    if timeline := assigner.timeline:
        first, last = timeline.start + (np.flatnonzero(is_seen)[[0, -1]] + [0, 1]) * timeline.bucket_width
        span = [_shown(float(time), timeline.time.is_date) for time in (first, last)]
        return SeenTimes(time=timeline.time.names[0], span=span, until=last)
    types = {column.name: column.type for column in schema.features}
    bits = base64.b64encode(zlib.compress(np.packbits(is_seen).tobytes())).decode()
    return SeenBuckets(
        seed=seed,
        group=assigner.group,
        parts_copies=True if assigner.copies else None,
        keyed=list(types),
        types=types,
        buckets=bits,
    )


def _is_later(time: EventTime, until: float, part: Part) -> Bools:
    return time.in_part(part) > until


def _is_elsewhere(assigner: SplitAssigner, is_seen: Bools, part: Part) -> Bools:
    buckets = assigner.assign(part)[1]
    return (buckets != NO_BUCKET) & ~is_seen[buckets]


def _is_whole_and(unseen: Unseen, names: list[str], missing: Sequence[str], part: Part) -> Bools:
    """Under other spellings of a missing value, a row with a gap had another key."""
    is_unseen = unseen(part)
    for held, table in part.read(names):
        for column in table.columns:
            is_unseen[held] &= Cells.of(blank_missing(column, missing)).hashes() != 0
    return is_unseen


def _later_rows(seen: SeenTimes, schema: Schema) -> Unseen:
    time = schema.rule.time
    if time is None or time.names[0] != seen.time:
        raise InputError(f'it was tested on later rows by "{seen.time}", and this run was not. Name that in split.time')
    were_dates = isinstance(seen.span[0], str)
    time = time if were_dates else EventTime((time.columns[0].as_written(),))
    if time.is_date != were_dates:
        raise InputError(f'"{seen.time}", by which its rows were split, held {"dates" if were_dates else "numbers"}')
    return partial(_is_later, time, seen.until)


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


def tell_unseen(
    seen: SeenRows, table: Table, schema: Schema, engine: Engine, other_missing: Sequence[str] | None = None
) -> Unseen:
    """other_missing: the model's own spellings of a missing value, if they are not the table's."""
    if isinstance(seen, SeenTimes):
        return _later_rows(seen, schema)
    columns = {column.name: column for column in schema.columns}
    if absent := [name for name in (*seen.keyed, *as_list(seen.group)) if name not in columns]:
        raise InputError(f"the table lacks {listing(absent)}, by which its rows were split")
    assigner = SplitAssigner.of(table, schema, seen.seed, {name: _hasher(seen, columns[name]) for name in seen.keyed})
    if seen.parts_copies and not (assigner := assigner.parting_copies(table.parts, engine)).copies:
        raise InputError("its table had far fewer different rows, so those that it saw cannot be told")
    if seen.identifier and seen.identifier in columns and other_missing is None:
        _refuse_edited_rows(seen.identifier, np.array(seen.marked, np.uint64).reshape(-1, 2), assigner, table, engine)
    is_seen = np.unpackbits(np.frombuffer(zlib.decompress(base64.b64decode(seen.buckets)), np.uint8))
    unseen = partial(_is_elsewhere, assigner.by(seen.group, None), is_seen.astype(bool))
    return (
        unseen
        if other_missing is None
        else partial(_is_whole_and, unseen, as_list(seen.group) or seen.keyed, other_missing)
    )
