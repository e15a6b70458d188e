"""A table once it has been read: Parquet parts, a hash per row, and a profile."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from rarebird.arrays import Ints, Words
from rarebird.engine import Engine
from rarebird.errors import InputError
from rarebird.storage.cells import Cells
from rarebird.storage.formats.base import Malformed
from rarebird.storage.formats.parquet import ParquetRows, write_parquet
from rarebird.storage.location import Location
from rarebird.storage.names import positions_of
from rarebird.storage.profile import TableProfile
from rarebird.storage.source import Piece, Source

_MANY_MALFORMED = 1000


@dataclass(frozen=True)
class Part:
    name: str  # Parts sort by name into the input's order; their side files are named alike.
    piece: Piece
    folder: Location

    def row_hashes(self) -> Words:
        return (self.folder / f"{self.name}.npy").read_array()

    def read(self, names: Sequence[str], verbatim: Sequence[str] = ()) -> Iterator[tuple[slice, pa.Table]]:
        """Yield tables, each with the range of the part's rows that it holds."""
        start = 0
        for table in self.piece.read(names, verbatim):
            yield slice(start, start + table.num_rows), table
            start += table.num_rows

    def take(self, names: Sequence[str], rows: Ints) -> Iterator[pa.Table]:
        """rows: ascending."""
        for span, table in self.read(names):
            yield table.take(rows[(rows >= span.start) & (rows < span.stop)] - span.start)


def parts_to_json(parts: Sequence[Part]) -> dict[str, Any]:
    """The columns' positions are written once for all the parts that share them."""
    layouts, saved = dict[tuple[tuple[str, int], ...], int](), []
    for part in parts:
        piece, rows = part.piece, part.piece.rows
        assert isinstance(rows, ParquetRows)
        saved.append(
            {
                "name": part.name,
                # Relative where it is the run's own, so that a run folder can be moved.
                "file": rows.file.path.removeprefix(f"{part.folder.path}/"),
                "stamp": rows.stamp,
                "row_groups": rows.row_groups,
                "layout": layouts.setdefault(tuple(piece.positions.items()), len(layouts)),
                "constants": piece.constants,
                "missing": piece.missing,
            }
        )
    return {"layouts": list(map(dict, layouts)), "parts": saved}


def parts_from_json(saved: dict[str, Any], folder: Location) -> list[Part]:
    def part_of(own: dict[str, Any]) -> Part:
        file = Location(own["file"]) if "/" in own["file"] else folder / own["file"]
        rows, positions = ParquetRows(file, own["stamp"], tuple(own["row_groups"])), saved["layouts"][own["layout"]]
        return Part(own["name"], Piece(rows, positions, own["constants"], tuple(own["missing"])), folder)

    return list(map(part_of, saved["parts"]))


def _without_empty_rows(table: pa.Table) -> pa.Table:
    """Spreadsheets save their empty rows as bare separators."""
    is_empty = np.ones(table.num_rows, bool)
    for column in table.columns:
        is_empty &= Cells.of(column).hashes() == 0
        if not is_empty.any():
            return table
    return table.filter(~is_empty)


@dataclass
class Ingested:
    profile: TableProfile = field(default_factory=TableProfile)
    parts: list[Part] = field(default_factory=list)
    malformed: list[Malformed] = field(default_factory=list)

    def merge(self, other: "Ingested") -> "Ingested":
        self.profile.merge(other.profile)
        self.parts += other.parts
        self.malformed += other.malformed
        return self

    def add_part(self, part: Part, hashes: Words) -> None:
        (part.folder / f"{part.name}.npy").write_array(hashes)
        self.parts.append(part)


def _ingest_piece(
    names: list[str], label: str | None, folder: Location | None, numbered: tuple[int, Piece]
) -> Ingested:
    number, piece = numbered
    in_place = isinstance(piece.rows, ParquetRows)
    result, all_hashes = Ingested(), []
    for i, table in enumerate(piece.read(names, [label] if label else [], result.malformed.append)):
        table = table if in_place else _without_empty_rows(table)
        profile, hashes = TableProfile.of(table, label)
        result.profile.merge(profile)
        _stop_if_hopeless(result)
        if folder and in_place:
            all_hashes.append(hashes)
        elif folder and table.num_rows:
            name = f"{number:06}-{i:06}"
            copy = Piece(write_parquet(table, folder / f"{name}.parquet"), positions_of(names, piece.rows.file))
            result.add_part(Part(name, copy, folder), hashes)
    _stop_if_hopeless(result)
    if folder and all_hashes:
        result.add_part(Part(f"{number:06}", piece, folder), np.concatenate(all_hashes))
    return result


def _stop_if_hopeless(result: Ingested) -> None:
    """Setting aside most of a large file would only fill the memory."""
    if len(result.malformed) > max(_MANY_MALFORMED, result.profile.n_rows):
        raise InputError(
            f"Most rows are malformed, such as {result.malformed[0]}. Check data.separator and the quotes."
        )


def ingest_source(source: Source, label: str | None, folder: Location | None, engine: Engine) -> Ingested:
    """Profile the source. With a folder, also keep it there; Parquet input stays where it is."""
    if not source.pieces:
        return Ingested()
    task = partial(_ingest_piece, source.names, label, folder)
    result = engine.reduce(task, list(enumerate(source.pieces)), Ingested.merge)
    return Ingested(result.profile, sorted(result.parts, key=lambda part: part.name), sorted(result.malformed))
