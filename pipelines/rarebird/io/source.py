"""A user's table, in whatever files, as named columns and parts that tasks read apart."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import pyarrow as pa
import pyarrow.parquet as pq

from rarebird.config.addresses import needs_spark
from rarebird.config.data import Kind, ReadingOptions
from rarebird.engine import Engine
from rarebird.errors import GateError, InputError, listing
from rarebird.io.discovery import find_files, partition_values
from rarebird.io.formats.base import Expected, FilePlan, Reject, Rows, refuse
from rarebird.io.formats.detection import plan_file
from rarebird.io.location import Location
from rarebird.io.names import respell
from rarebird.io.parsing.cells import blank_missing, with_decimal_mark


@dataclass(frozen=True)
class SourcePart:
    """The rows that one task reads, with their columns by name."""

    rows: Rows
    positions: Mapping[str, int]
    constants: Mapping[str, str | None] = field(default_factory=dict)
    missing: tuple[str, ...] = ()
    decimal: str | None = None  # Of text in which numbers are written as people do.
    added: Location | None = None  # An Arrow table of more columns for the same rows.

    def read(
        self,
        names: Sequence[str],
        verbatim: Collection[str] = (),
        reject: Reject = refuse,
        as_text: Collection[str] = (),
    ) -> Iterator[pa.Table]:
        """The `verbatim` columns stay as they are written. So do those `as_text`, but for their missing values."""
        if not self.added:
            yield from self._read_own(names, verbatim, reject, as_text)
            return
        added, start = self.added.read_arrow(), 0
        wanted = [name for name in added.column_names if name in names]
        for table in self._read_own([name for name in names if name not in wanted], verbatim, reject, as_text):
            for name in wanted:
                table = table.append_column(name, added[name].slice(start, table.num_rows))
            start += table.num_rows
            yield table.select(names)

    def _read_own(
        self, names: Sequence[str], verbatim: Collection[str], reject: Reject, as_text: Collection[str]
    ) -> Iterator[pa.Table]:
        stored = [name for name in names if name in self.positions] or [next(iter(self.positions))]
        unparsed = {self.positions[name] for name in stored if name in verbatim or name in as_text}
        for table in self.rows.read([self.positions[name] for name in stored], unparsed, reject):
            columns = dict(zip(stored, table.columns, strict=True))
            for name in self.constants.keys() & set(names) - columns.keys():
                columns[name] = pa.repeat(pa.scalar(self.constants[name], pa.string()), table.num_rows)
            if table.num_rows:
                read = {name: columns[name] if name in verbatim else self.blanked(columns[name]) for name in names}
                yield with_decimal_mark(pa.table(read), self.decimal)

    def blanked(self, column: pa.ChunkedArray) -> pa.ChunkedArray:
        return blank_missing(column, self.missing, self.decimal)


@dataclass(frozen=True)
class Source:
    """The columns and the parts of all of a table's files."""

    names: list[str]  # In delimited text with no header, a column goes by its position, from 1.
    parts: list[SourcePart]
    first: FilePlan  # The first file's plan, which speaks for all.
    guessed_numeric: frozenset[str] = frozenset()  # In any file; see `FilePlan`.

    @property
    def declared(self) -> dict[str, Kind]:
        return self._by_name(self.first.declared)

    @property
    def date_formats(self) -> dict[str, str]:
        return self._by_name(self.first.date_formats)

    def _by_name[Value](self, by_position: Mapping[int, Value]) -> dict[str, Value]:
        return {name: by_position[i] for name, i in self.first.positions.items() if i in by_position}

    @property
    def decimal(self) -> str:
        return "," if any(part.decimal == "," for part in self.parts) else "."

    @property
    def goes_by_position(self) -> bool:
        return not self.first.is_named

    def renamed(self, names: Sequence[str]) -> Source:
        new = dict(zip(self.names, names, strict=True))

        def renaming[Value](by_name: Mapping[str, Value]) -> dict[str, Value]:
            return {new[name]: value for name, value in by_name.items()}

        parts = [
            replace(each, positions=renaming(each.positions), constants=renaming(each.constants)) for each in self.parts
        ]
        return Source(list(names), parts, self.first)


def open_source(
    path: str, options: ReadingOptions, known: Collection[str] = (), decimal: str = ".", within: str | None = None
) -> Source:
    """`known` and `decimal` are what to expect; see `Expected`. Folders below `within`, or `path`, can name columns."""
    names, first_with = list[str](), dict[str, Location]()
    files: list[tuple[Location, FilePlan, dict[str, str | None]]] = []
    for file in find_files(path):
        plan = plan_file(file, options, Expected(names if files and files[0][1].is_named else known, decimal))
        if plan.decimal == "," != decimal and files:
            return open_source(path, options, known, ",", within)  # The earlier files may not have shown it.
        decimal = "," if plan.decimal == "," else decimal
        if plan.positions:
            spelled = respell(list(plan.positions), names or known)
            plan = replace(plan, positions=dict(zip(spelled, plan.positions.values(), strict=True)))
            files.append((file, plan, partition_values(file, within or path)))
            first_with |= {name: file for name in (*spelled, *files[-1][2]) if name not in first_with}
            names = list(first_with)
    if not files:
        raise InputError(f"{path} is empty. Give a table with a header and rows.")

    parts, numeric = [], set[str]()
    for file, plan, constants in files:
        numeric |= {name for name, i in plan.positions.items() if i in plan.guessed_numeric}
        absent = [name for name in names if name not in plan.positions and name not in constants]
        if absent and not plan.is_sparse:
            raise InputError(
                f"{first_with[absent[0]]} and {file} do not have the same columns: only one has "
                f"{listing(absent)}. Give a glob that picks the files of one table."
            )
        constants |= dict.fromkeys(absent, plan.unmentioned)
        parts += [SourcePart(rows, plan.positions, constants, options.missing, plan.decimal) for rows in plan.parts]
    return Source(names, parts, files[0][1], frozenset(numeric))


def write_partition(folder: Location, number: int, batches: Iterator[pa.RecordBatch]) -> None:
    if (first := next(batches, None)) is not None:
        with (folder / f"{number:06}.parquet").create() as stream, pq.ParquetWriter(stream, first.schema) as writer:
            writer.write_batch(first)
            for batch in batches:
                writer.write_batch(batch)


def as_files(address: str, scratch: Location, engine: Engine) -> str:
    """Files stay where they are. A table that only Spark can read is copied into `scratch`."""
    if not needs_spark(address):
        return address
    engine.export_table(address, partial(write_partition, scratch))
    if not scratch.children():
        raise GateError(f"{address} has no rows.")
    return scratch.path
