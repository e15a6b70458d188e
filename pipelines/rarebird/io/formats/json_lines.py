"""JSON Lines: an object a line. Nested objects become dotted columns; lists are not read."""

import json
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json as arrow_json

from rarebird.errors import InputError
from rarebird.io.formats.base import FilePlan, Malformed, Reject
from rarebird.io.formats.text import BYTE_ORDER_MARK, ByteRange, Chunk, TextFile, TextRows
from rarebird.io.location import Location
from rarebird.io.names import check_width, positions_of


def looks_like_json(head: list[str]) -> bool:
    start = "".join("".join(head[:20])[:400].lstrip(BYTE_ORDER_MARK).split())
    return start.startswith(('{"', "[{")) or sum(line.startswith('{"') for line in head[:10]) > len(head[:10]) / 2


def _leaves(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str | None]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _leaves(value, f"{prefix}{key}.")
        elif not isinstance(value, list):
            yield prefix + key, None if value is None else str(value).encode(errors="replace").decode()


def _parse_line_by_line(chunk: Chunk, file: Location, reject: Reject) -> tuple[int, dict[str, Any]]:
    rows, names = [], dict[str, None]()
    for number, line in chunk.numbered_lines():
        try:
            rows.append(dict(_leaves(json.loads(line))))
            names |= dict.fromkeys(rows[-1])
        except ValueError, AttributeError, RecursionError:
            reject(Malformed(str(file), number, "the line is not one JSON object", line))
        check_width(len(names), file)
    return len(rows), {name: pa.array([row.get(name) for row in rows], pa.string()) for name in names}


def _parse(chunk: Chunk, file: Location, reject: Reject) -> tuple[int, dict[str, Any]]:
    """Returns the number of rows, and the columns that hold anything."""
    try:
        options = arrow_json.ReadOptions(use_threads=False, block_size=len(chunk.text) + 1)
        table = arrow_json.read_json(pa.BufferReader(chunk.text), options)
    except pa.ArrowInvalid, pa.ArrowNotImplementedError:
        # A line is damaged, or a key holds numbers here and text there.
        return _parse_line_by_line(chunk, file, reject)
    while any(pa.types.is_struct(kind) for kind in table.schema.types):
        table = table.flatten()
    columns = zip(table.column_names, table.columns, strict=True)
    return table.num_rows, {name: column for name, column in columns if not pa.types.is_nested(column.type)}


def _was_altered(column: Any) -> bool:
    """Arrow turns dates into timestamps, and the longest integers into floats."""
    if column is None or not pa.types.is_floating(column.type):
        return column is not None and pa.types.is_timestamp(column.type)
    return bool((pc.max(pc.abs(column)).as_py() or 0) >= 2**53)


@dataclass(frozen=True)
class JsonRows(TextRows):
    """Rows with a column for each key of the whole file."""

    names: tuple[str, ...]

    def read(self, positions: Sequence[int], verbatim: Collection[int], reject: Reject) -> Iterator[pa.Table]:
        for chunk in self.byte_range.chunks():
            n_rows, columns = _parse(chunk, self.file, reject)
            if any(_was_altered(columns.get(self.names[i])) for i in verbatim):
                n_rows, columns = _parse_line_by_line(chunk, self.file, lambda row: None)
            yield pa.table({self.names[i]: columns.get(self.names[i], pa.nulls(n_rows)) for i in positions})


def plan_json_lines(source: TextFile, head: list[str]) -> FilePlan:
    """A key may first appear on the last line, so the whole file is read for its names."""
    ranges, names = ByteRange.below(source, head, 0).cut(), dict[str, None]()
    for chunk in (chunk for byte_range in ranges for chunk in byte_range.chunks()):
        names |= dict.fromkeys(_parse(chunk, source.file, lambda row: None)[1])
        if not names:
            raise InputError(f"{source.file} is JSON, but not one object a line. Convert it: jq -c '.[]' FILE")
    parts = [JsonRows(byte_range, tuple(names)) for byte_range in ranges]
    return FilePlan(positions_of(list(names), source.file), parts, ["format JSON Lines"], is_sparse=True)
