"""A user's table, in whatever files, as named columns and pieces that tasks read apart."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rarebird.errors import InputError, listing
from rarebird.storage import parquet
from rarebird.storage.cells import Cells
from rarebird.storage.delimited import plan_delimited
from rarebird.storage.discovery import find_files, partition_values
from rarebird.storage.layout import Layout, guess_layout
from rarebird.storage.location import Location
from rarebird.storage.names import UNNAMED, check_names, respell
from rarebird.storage.number_styles import respell_numbers
from rarebird.storage.reading_options import ReadingOptions


class Rows(Protocol):
    """Some rows of one file. Each format has its own."""

    @property
    def file(self) -> Location: ...

    def read(self, positions: Sequence[int], verbatim: Collection[int]) -> Iterator[pa.Table]:
        """Yield these columns in tables of bounded size. Text in `verbatim` ones stays text."""


@dataclass(frozen=True)
class Piece:
    rows: Rows
    positions: Mapping[str, int]
    constants: Mapping[str, str | None] = field(default_factory=dict)
    missing: tuple[str, ...] = ()
    decimal: str | None = None  # Of text in which numbers are written as people do.

    def read(self, names: Sequence[str], verbatim: Collection[str] = ()) -> Iterator[pa.Table]:
        """Numbers in the `verbatim` columns of a text file stay as they are written."""
        stored = [name for name in names if name in self.positions] or [next(iter(self.positions))]
        unparsed = {self.positions[name] for name in stored if name in verbatim}
        for table in self.rows.read([self.positions[name] for name in stored], unparsed):
            columns = {
                name: column if name in verbatim else self.plain_numbers(column)
                for name, column in zip(stored, table.columns, strict=True)
            }
            for name, value in self.constants.items():
                columns.setdefault(name, pa.repeat(pa.scalar(value, pa.string()), table.num_rows))
            if table.num_rows:
                yield pa.table({name: self._blank_missing(columns[name]) for name in names})

    def plain_numbers(self, column: pa.ChunkedArray) -> pa.ChunkedArray:
        return respell_numbers(column, self.decimal) if self.decimal else column

    def _blank_missing(self, column: pa.ChunkedArray) -> pa.ChunkedArray:
        if not self.missing:
            return column
        cells, missing = Cells.of(column), Cells.of(pa.array(self.missing))
        is_missing = np.isin(cells.numbers, missing.numbers)
        if cells.words is not None and missing.words is not None:
            is_missing |= np.asarray(pc.is_in(cells.words, missing.words.drop_null()))
        return column.take(pa.array(np.arange(len(column)), mask=cells.per_row(is_missing)))


@dataclass(frozen=True)
class Source:
    names: list[str]  # A column with no name goes by its position, from 1.
    pieces: list[Piece]
    layout: Layout | None  # The first file's, if it is text.

    @property
    def is_headerless(self) -> bool:
        return self.layout is not None and not self.layout.header

    def renamed(self, names: Sequence[str]) -> "Source":
        new = dict(zip(self.names, names, strict=True))
        pieces = [
            replace(piece, positions={new[name]: i for name, i in piece.positions.items()}) for piece in self.pieces
        ]
        return Source(list(names), pieces, self.layout)


def _plan(
    file: Location, options: ReadingOptions, known: Collection[str]
) -> tuple[dict[str, int], Sequence[Rows], Layout | None]:
    try:
        with file.open() as handle:
            is_parquet = handle.read(len(parquet.MAGIC)) == parquet.MAGIC
    except OSError as error:
        raise InputError(f"{file} cannot be opened: {error}") from None
    if is_parquet:
        return *parquet.plan_parquet(file), None
    layout = guess_layout(file, options, known)
    if layout is None:
        return {}, [], None
    names = [name or str(i + 1) for i, name in enumerate(layout.names)]
    if layout.header:
        names = [name or f"{UNNAMED}{i + 1}" for i, name in enumerate(layout.names)]
    check_names(names, file)
    return {name: i for i, name in enumerate(names)}, plan_delimited(file, layout), layout


def open_source(path: str, options: ReadingOptions, known: Collection[str] = ()) -> Source:
    """`known` are names to expect: they mark the header, and set the spelling of their columns."""
    names: list[str] = []
    pieces: list[Piece] = []
    first_file, first_layout = None, None
    for file in find_files(path):
        positions, runs, layout = _plan(file, options, names or known)
        if not positions:
            continue
        constants = partition_values(file, path)
        positions = dict(zip(respell(list(positions), names or known), positions.values(), strict=True))
        own = list({**positions, **constants})
        if first_file is None:
            names, first_file, first_layout = own, file, layout
        elif differing := sorted(set(own) ^ set(names)):
            raise InputError(
                f"{first_file} and {file} do not have the same columns: only one has "
                f"{listing(differing)}. Give a glob that picks the files of one table."
            )
        decimal = layout.decimal if layout else None
        pieces += [Piece(rows, positions, constants, options.missing, decimal) for rows in runs]
    if first_file is None:
        raise InputError(f"{path} is empty. Give a table with a header and rows.")
    return Source(names, pieces, first_layout)
