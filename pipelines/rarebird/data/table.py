"""A table once it has been read: Parquet parts, a hash per row, and a profile."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import pairwise
from typing import Annotated, Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pydantic import AfterValidator, ConfigDict, WrapSerializer

from rarebird.arrays import Ints, Words
from rarebird.config.data import Kind
from rarebird.data.classes import Classes, count_classes
from rarebird.data.profile import TableProfile
from rarebird.engine import Engine
from rarebird.errors import InputError
from rarebird.io import Location, Record
from rarebird.io.formats.base import Malformed
from rarebird.io.formats.parquet import ParquetRows, write_parquet
from rarebird.io.names import find_column, positions_of
from rarebird.io.parsing.cells import Cells
from rarebird.io.source import Source, SourcePart

_MANY_MALFORMED = 1000


@dataclass(frozen=True)
class Part:
    """The rows that one task reads, in a Parquet file of the user's or the run's."""

    name: str  # Parts sort by name into the input's order.
    rows: ParquetRows
    hashes: Location  # Of each row's cells but the label.
    positions: Mapping[str, int]
    constants: Mapping[str, str | None] = field(default_factory=dict)
    missing: tuple[str, ...] = ()

    def read(self, names: Sequence[str], verbatim: Sequence[str] = ()) -> Iterator[tuple[slice, pa.Table]]:
        """Yield tables, each with the range of the part's rows that it holds."""
        start = 0
        for table in SourcePart(self.rows, self.positions, self.constants, self.missing).read(names, verbatim):
            yield slice(start, start + table.num_rows), table
            start += table.num_rows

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
    """What has been read so far. Those of separate tasks merge."""

    profile: TableProfile = field(default_factory=TableProfile)
    parts: list[Part] = field(default_factory=list)
    malformed: list[Malformed] = field(default_factory=list)

    def merge(self, other: Ingested) -> Ingested:
        self.profile.merge(other.profile)
        self.parts += other.parts
        self.malformed += other.malformed
        return self

    def add_part(self, part: Part, hashes: Words) -> None:
        part.hashes.write_array(hashes)
        self.parts.append(part)


def _ingest_part(
    names: list[str], label: str | None, folder: Location | None, numbered: tuple[int, SourcePart]
) -> Ingested:
    number, source = numbered
    in_place = isinstance(source.rows, ParquetRows)
    result, all_hashes = Ingested(), []
    for i, table in enumerate(source.read(names, [label] if label else [], result.malformed.append)):
        table = table if in_place else _without_empty_rows(table)
        profile, hashes = TableProfile.of(table, label)
        result.profile.merge(profile)
        _stop_if_hopeless(result)
        if folder and in_place:
            all_hashes.append(hashes)
        elif folder and table.num_rows:
            name = f"{number:06}-{i:06}"
            copy = write_parquet(table, folder / f"{name}.parquet")
            result.add_part(Part(name, copy, folder / f"{name}.npy", positions_of(names, copy.file)), hashes)
    _stop_if_hopeless(result)
    if folder and all_hashes and isinstance(source.rows, ParquetRows):
        name = f"{number:06}"
        part = Part(name, source.rows, folder / f"{name}.npy", source.positions, source.constants, source.missing)
        result.add_part(part, np.concatenate(all_hashes))
    return result


def _stop_if_hopeless(result: Ingested) -> None:
    """Setting aside most of a large file would only fill the memory."""
    if len(result.malformed) > max(_MANY_MALFORMED, result.profile.n_rows):
        first = result.malformed[0]
        raise InputError(f"Most rows are malformed, such as {first}. Check data.separator and the quotes.")


def ingest_source(source: Source, label: str | None, folder: Location | None, engine: Engine) -> Ingested:
    """Profile the source. With a folder, also keep it there; Parquet input stays where it is."""
    if not source.parts:
        return Ingested()
    task = partial(_ingest_part, source.names, label, folder)
    result = engine.reduce(task, list(enumerate(source.parts)), Ingested.merge)
    result.profile.count_distinct()
    return Ingested(result.profile, sorted(result.parts, key=lambda part: part.name), sorted(result.malformed))


def reading_notes(source: Source, ingested: Ingested, role: str) -> list[str]:
    notes = [f"Read the {role} file with {', '.join(source.first.guesses)}."] if source.first.guesses else []
    if ingested.malformed:
        notes.append(f"Set aside {len(ingested.malformed):,} malformed row(s). The first is {ingested.malformed[0]}.")
    return notes


def _save_positions_once(parts: list[Part], save: Callable[[list[Part]], Any]) -> Any:
    """A part that has its columns where the one before it does is saved with none."""
    later = [replace(b, positions={}) if a.positions == b.positions else b for a, b in pairwise(parts)]
    return save(parts[:1] + later)


def _restore_positions(parts: list[Part]) -> list[Part]:
    return list(itertools.accumulate(parts, lambda a, b: b if b.positions else replace(b, positions=a.positions)))


class Table(Record):
    """The table to learn from, whose role is "data", or a supplied test set, whose role is "test"."""

    model_config = ConfigDict(ser_json_inf_nan="constants")  # The range of a column with no numbers.
    role: str
    names: list[str]
    label: str
    goes_by_position: bool
    decimal: str
    declared: dict[str, Kind]
    n_malformed: int
    first_malformed: str | None
    profile: TableProfile
    parts: Annotated[list[Part], WrapSerializer(_save_positions_once), AfterValidator(_restore_positions)]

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


def find_label(source: Source, label: str | None, path: str) -> str | None:
    label = label or source.first.default_label
    if label is None:
        return None
    if not source.first.has_header and label.isdigit() and 1 <= int(label) <= len(source.names):
        return source.names[int(label) - 1]
    if source.goes_by_position:
        raise InputError(
            f'The label is "{label}", but no line near the top of {path} has such a column. If the file '
            f"has no header, give the label's position, from 1 to {len(source.names)}."
        )
    return find_column(label, source.names, "The label", path)
