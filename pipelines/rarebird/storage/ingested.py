"""A table once it has been read: Parquet parts, a hash per row, and a profile."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from rarebird.arrays import Words
from rarebird.engine import Engine
from rarebird.storage.cells import Cells
from rarebird.storage.location import Location
from rarebird.storage.parquet import ParquetRows, write_parquet
from rarebird.storage.profile import TableProfile
from rarebird.storage.source import Piece, Source


@dataclass(frozen=True)
class Part:
    name: str  # Parts sort by name into the input's order; their side files are named alike.
    piece: Piece
    folder: Location

    def row_hashes(self) -> Words:
        return (self.folder / f"{self.name}.npy").read_array()

    def read(self, names: Sequence[str]) -> Iterator[tuple[slice, pa.Table]]:
        """Yield tables, each with the range of the part's rows that it holds."""
        start = 0
        for table in self.piece.read(names):
            yield slice(start, start + table.num_rows), table
            start += table.num_rows

    def to_json(self) -> dict[str, Any]:
        rows = self.piece.rows
        assert isinstance(rows, ParquetRows)
        return {
            "name": self.name,
            # Relative where it is the run's own, so that a run folder can be moved.
            "file": rows.file.path.removeprefix(f"{self.folder.path}/"),
            "stamp": rows.stamp,
            "row_groups": rows.row_groups,
            "positions": self.piece.positions,
            "constants": self.piece.constants,
            "missing": self.piece.missing,
        }

    @classmethod
    def from_json(cls, saved: dict[str, Any], folder: Location) -> "Part":
        file = Location(saved["file"]) if "/" in saved["file"] else folder / saved["file"]
        rows = ParquetRows(file, saved["stamp"], tuple(saved["row_groups"]))
        piece = Piece(rows, saved["positions"], saved["constants"], tuple(saved["missing"]))
        return cls(saved["name"], piece, folder)


def _without_empty_rows(table: pa.Table) -> pa.Table:
    """Spreadsheets save their empty rows as bare separators."""
    is_empty = np.ones(table.num_rows, bool)
    for column in table.columns:
        is_empty &= Cells.of(column).hashes() == 0
        if not is_empty.any():
            return table
    return table.filter(~is_empty)


def _ingest_piece(
    names: list[str], label: str | None, folder: Location | None, numbered: tuple[int, Piece]
) -> tuple[TableProfile, list[Part]]:
    number, piece = numbered
    in_place = isinstance(piece.rows, ParquetRows)
    profile, parts, all_hashes = TableProfile(), [], []

    def add_part(name: str, piece: Piece, hashes: Words, folder: Location) -> None:
        (folder / f"{name}.npy").write_array(hashes)
        parts.append(Part(name, piece, folder))

    for i, table in enumerate(piece.read(names, verbatim=[label] if label else [])):
        table = table if in_place else _without_empty_rows(table)
        table_profile, hashes = TableProfile.of(table, label)
        profile.merge(table_profile)
        if folder and in_place:
            all_hashes.append(hashes)
        elif folder and table.num_rows:
            name = f"{number:06}-{i:06}"
            rows = write_parquet(table, folder / f"{name}.parquet")
            add_part(name, Piece(rows, {column: i for i, column in enumerate(names)}), hashes, folder)
    if folder and all_hashes:
        add_part(f"{number:06}", piece, np.concatenate(all_hashes), folder)
    return profile, parts


def _combine(a: tuple[TableProfile, list[Part]], b: tuple[TableProfile, list[Part]]) -> Any:
    return a[0].merge(b[0]), a[1] + b[1]


def ingest_source(
    source: Source, label: str | None, folder: Location | None, engine: Engine
) -> tuple[TableProfile, list[Part]]:
    """Profile the source. With a folder, also keep it there; Parquet input stays where it is."""
    if not source.pieces:
        return TableProfile(), []
    task = partial(_ingest_piece, source.names, label, folder)
    profile, parts = engine.reduce(task, list(enumerate(source.pieces)), _combine)
    return profile, sorted(parts, key=lambda part: part.name)
