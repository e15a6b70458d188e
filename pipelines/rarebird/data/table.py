"""A table once it has been read: Parquet parts, a hash per row, and a profile."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Annotated, Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pydantic import AfterValidator, ConfigDict, Field, WrapSerializer

from rarebird.arrays import Ints
from rarebird.config.data import Kind
from rarebird.data.classes import Classes, count_classes
from rarebird.data.profile import TableProfile
from rarebird.engine import Engine
from rarebird.io import Location, Record
from rarebird.io.formats.parquet import ParquetRows
from rarebird.io.source import SourcePart


def with_ranges(tables: Iterable[pa.Table]) -> Iterator[tuple[slice, pa.Table]]:
    """Yield each table with the range of rows that it holds among them all."""
    start = 0
    for table in tables:
        yield slice(start, start + table.num_rows), table
        start += table.num_rows


@dataclass(frozen=True)
class Part:
    """The rows that one task reads, in a Parquet file of the user's or the run's."""

    name: str  # Parts sort by name into the input's order.
    rows: ParquetRows
    hashes: Location  # Of each row's cells but the label.
    positions: Mapping[str, int]
    constants: Mapping[str, str | None] = field(default_factory=dict)
    missing: tuple[str, ...] = ()
    decimal: str | None = None
    added: Location | None = None  # See `SourcePart`.

    def read(self, names: Sequence[str], verbatim: Sequence[str] = ()) -> Iterator[tuple[slice, pa.Table]]:
        """Yield tables, each with the range of the part's rows that it holds."""
        source = SourcePart(self.rows, self.positions, self.constants, self.missing, self.decimal, self.added)
        return with_ranges(source.read(names, verbatim))

    def take(self, names: Sequence[str], rows: Ints) -> Iterator[pa.Table]:
        """rows: ascending."""
        for held, table in self.read(names):
            yield table.take(rows[(rows >= held.start) & (rows < held.stop)] - held.start)


def by_part[Item](records: NDArray[Any], parts: Sequence[Item]) -> tuple[list[tuple[Item, Ints]], Ints]:
    """For records with a `part` and a `row`: the rows to read of each part, and how to restore their order."""
    as_stored = np.lexsort((records["row"], records["part"]))
    numbers, firsts = np.unique(records["part"][as_stored], return_index=True)
    rows = np.split(records["row"][as_stored], firsts[1:])
    return list(zip([parts[number] for number in numbers], rows, strict=True)), np.argsort(as_stored)


def read_at(
    read: Callable[[tuple[Part, Ints]], NDArray[Any]], records: NDArray[Any], table: Table, engine: Engine
) -> NDArray[Any]:
    """What `read` gives for the rows of records with a `part` and a `row`, in their order."""
    wanted, order = by_part(records, table.parts)
    return np.concatenate(engine.map(read, wanted))[order]


def _save_positions_once(parts: list[Part], save: Callable[[list[Part]], Any]) -> Any:
    """A part that has its columns where the one before it does is saved with none."""
    later = [replace(b, positions={}) if a.positions == b.positions else b for a, b in pairwise(parts)]
    return save(parts[:1] + later)


def _restore_positions(parts: list[Part]) -> list[Part]:
    return list(itertools.accumulate(parts, lambda a, b: b if b.positions else replace(b, positions=a.positions)))


class Contents(Record):
    """What a table was found to hold, and where its rows are kept."""

    model_config = ConfigDict(ser_json_inf_nan="constants")  # The range of a column with no numbers.
    names: list[str]
    label: str | None
    goes_by_position: bool
    decimal: str
    declared: dict[str, Kind]
    date_formats: dict[str, str] = Field(default_factory=dict)
    n_malformed: int
    first_malformed: str | None
    profile: TableProfile
    parts: Annotated[list[Part], WrapSerializer(_save_positions_once), AfterValidator(_restore_positions)]


class Table(Contents):
    """The table to learn from, whose role is "data", or a supplied test set, whose role is "test"."""

    role: str
    label: str

    @property
    def n_unlabelled(self) -> int:
        return self.profile.n_rows - sum(count_classes(self.profile.label_counts).values())

    def class_rows(self, classes: Classes) -> Counter[int | None]:
        """By class code, and under None those of no class."""
        rows = Counter[int | None]()
        for value, count in self.profile.label_counts.items():
            rows[classes.code_of(value)] += count
        return rows


Tables = dict[str, Table]  # By role.
