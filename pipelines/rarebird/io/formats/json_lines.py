"""JSON Lines: an object a line. Nested objects become dotted columns; lists are not read."""

import contextlib
import itertools
import json
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json as arrow_json

from rarebird.errors import InputError
from rarebird.io.formats.base import BATCH_CELLS, FilePlan, Malformed, Reject
from rarebird.io.formats.text import BYTE_ORDER_MARK, ByteRange, Chunk, TextFile, TextRows
from rarebird.io.location import Location
from rarebird.io.names import check_width, positions_of

_MANY_KEYS, _MOST_CELLS_A_BYTE = 1000, 20


def looks_like_json(head: list[str]) -> bool:
    start = "".join("".join(head[:20])[:400].lstrip(BYTE_ORDER_MARK).split())
    return start.startswith(('{"', "[{")) or sum(line.startswith('{"') for line in head[:10]) > len(head[:10]) / 2


def _leaves(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, object]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _leaves(value, f"{prefix}{key}.")
        elif not isinstance(value, list):
            yield prefix + key, value


def _numbers_or_text(values: list[Any]) -> pa.Array:
    """Numbers stay numbers, so that no decimal mark is in doubt, unless a float cannot hold them."""
    if all(value is None or type(value) is float or (type(value) is int and abs(value) < 2**53) for value in values):
        return pa.array(values)
    return pa.array([None if value is None else str(value).encode(errors="replace") for value in values], pa.string())


def _parse_line_by_line(chunk: Chunk, file: Location, reject: Reject) -> tuple[int, dict[str, Any]]:
    rows, names = [], dict[str, None]()
    for number, line in chunk.numbered_lines():
        try:
            rows.append(dict(_leaves(json.loads(line))))
            names |= dict.fromkeys(rows[-1])
        except ValueError, AttributeError, RecursionError:
            reject(Malformed(str(file), number, "the line is not one JSON object", line))
        check_width(len(names), file)
    return len(rows), {name: _numbers_or_text([row.get(name) for row in rows]) for name in names}


def _parse_with_arrow(chunk: Chunk, known: Sequence[pa.Field] = (), if_unknown: str = "infer") -> pa.Table | None:
    """None if a line is damaged, or a key holds numbers here and text there."""
    try:
        reading = arrow_json.ReadOptions(use_threads=False, block_size=len(chunk.text) + 1)
        parsing = arrow_json.ParseOptions(explicit_schema=pa.schema(known), unexpected_field_behavior=if_unknown)
        return arrow_json.read_json(pa.BufferReader(chunk.text), reading, parsing)
    except pa.ArrowInvalid, pa.ArrowNotImplementedError:
        return None


def _columns(table: pa.Table) -> dict[str, Any]:
    while any(pa.types.is_struct(kind) for kind in table.schema.types):
        table = table.flatten()
    columns = zip(table.column_names, table.columns, strict=True)
    return {name: column for name, column in columns if not pa.types.is_nested(column.type)}


def _dates_as_text(fields: Sequence[pa.Field], and_text: bool = False) -> list[pa.Field]:
    """Those that Arrow took for timestamps. It would move them to UTC, and the local hour would be lost."""
    found = []
    for field in fields:
        if pa.types.is_timestamp(field.type) or (and_text and field.type == pa.string()):
            found.append(field.with_type(pa.string()))
        elif pa.types.is_struct(field.type) and (inner := _dates_as_text(field.type.fields, and_text)):
            found.append(field.with_type(pa.struct(inner)))
    return found


def _key_paths(fields: Sequence[pa.Field], prefix: str = "") -> Iterator[str]:
    """Also of the keys within lists, which are not read but take Arrow as much memory."""
    for field in fields:
        yield (path := f"{prefix}.{field.name}")
        yield from _key_paths([field.type.field(i) for i in range(field.type.num_fields)], path)


def _was_rounded(column: Any) -> bool:
    """Arrow turns the longest integers into floats."""
    return column is not None and pa.types.is_floating(column.type) and (pc.max(pc.abs(column)).as_py() or 0) >= 2**53


def _halves(chunk: Chunk, n_keys: int) -> list[Chunk]:
    """Arrow fills in every key for every line. Empty if that is not too much, or there is but one line."""
    text, line_end = chunk.text, chunk.line_end
    middle = text.find(line_end, len(text) // 2, -1) + 1 or text.rfind(line_end, 0, -1) + 1
    if not middle or chunk.count_of(line_end) * n_keys <= 2 * BATCH_CELLS:
        return []
    first = chunk._replace(text=text[:middle])
    return [first, Chunk(text[middle:], chunk.first_line + first.count_of(line_end), line_end)]


def _pieces(chunk: Chunk, n_keys: int) -> list[Chunk]:
    return [piece for half in _halves(chunk, n_keys) for piece in _pieces(half, n_keys)] or [chunk]


@dataclass(frozen=True)
class JsonRows(TextRows):
    """Rows with a column for each key of the whole file."""

    names: tuple[str, ...]
    n_keys: int
    dates: tuple[pa.Field, ...]  # As far as the first lines show.

    def _parse(self, chunk: Chunk, names: list[str], reject: Reject) -> tuple[int, dict[str, Any]]:
        table = _parse_with_arrow(chunk, self.dates)
        if table is not None and _dates_as_text(table.schema):
            table = _parse_with_arrow(chunk, _dates_as_text(table.schema, and_text=True))
        columns = {} if table is None else _columns(table)
        if table is None or any(_was_rounded(columns.get(name)) for name in names):
            return _parse_line_by_line(chunk, self.file, reject)
        return table.num_rows, columns

    def read(self, positions: Sequence[int], verbatim: Collection[int], reject: Reject) -> Iterator[pa.Table]:
        names = [self.names[i] for i in positions]
        for chunk in (piece for whole in self.byte_range.chunks() for piece in _pieces(whole, self.n_keys)):
            n_rows, columns = self._parse(chunk, names, reject)
            yield pa.table({name: columns[name] if name in columns else pa.nulls(n_rows) for name in names})


class _KeySearch:
    """Finds a file's keys in bounded memory, however many there are."""

    def __init__(self, file: Location) -> None:
        self.file, self.names, self.dates = file, dict[str, None](), list[pa.Field]()
        self._paths, self._known, self._n_lines, self._n_bytes = set[str](), pa.schema([]), 0, 0

    @property
    def n_keys(self) -> int:
        return max(len(self._paths), len(self.names))

    def search(self, chunk: Chunk) -> None:
        for piece in _pieces(chunk, self.n_keys):
            if _parse_with_arrow(piece, self._known, "error") is not None:
                self._count(piece)
            elif halves := _halves(piece, piece.count_of(b":")):  # Any colon may follow a new key.
                for half in halves:
                    self.search(half)
            else:
                self._add_keys(piece)
                self._count(piece)

    def _add_keys(self, chunk: Chunk) -> None:
        if (table := _parse_with_arrow(chunk)) is None:
            self.names |= dict.fromkeys(_parse_line_by_line(chunk, self.file, lambda row: None)[1])
            return
        self.names |= dict.fromkeys(_columns(table))
        self._paths.update(_key_paths(table.schema))
        self.dates = self.dates or _dates_as_text(table.schema)
        with contextlib.suppress(pa.ArrowException):  # A key has changed its type.
            self._known = pa.unify_schemas([self._known, table.schema], promote_options="permissive")

    def _count(self, chunk: Chunk) -> None:
        self._n_lines, self._n_bytes = self._n_lines + chunk.count_of(chunk.line_end), self._n_bytes + len(chunk.text)
        check_width(n_keys := self.n_keys, self.file)
        if n_keys > max(_MANY_KEYS, self._n_lines / 2) and n_keys * self._n_lines > _MOST_CELLS_A_BYTE * self._n_bytes:
            raise InputError(
                f"{self.file} has {n_keys:,} different keys in its first {self._n_lines:,} lines, and each would be a "
                "column. If ids serve as keys, make them values instead."
            )


def plan_json_lines(source: TextFile, head: list[str]) -> FilePlan:
    """A key may first appear on the last line, so the whole file is read for its names."""
    ranges, keys = ByteRange.below(source, head, 0).cut(), _KeySearch(source.file)
    for chunk in itertools.chain.from_iterable(byte_range.chunks() for byte_range in ranges):
        keys.search(chunk)
        if not keys.names:
            raise InputError(f"{source.file} is JSON, but not one object a line. Convert it: jq -c '.[]' FILE")
    parts = [JsonRows(byte_range, tuple(keys.names), keys.n_keys, tuple(keys.dates)) for byte_range in ranges]
    return FilePlan(positions_of(list(keys.names), source.file), parts, ["format JSON Lines"], is_sparse=True)
