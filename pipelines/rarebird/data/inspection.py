"""Describe a table as a run would read it, writing nothing."""

import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Self

import pyarrow as pa

from rarebird.config.data import Kind, TypeName
from rarebird.config.recipe import Recipe
from rarebird.data.classes import MOST_TRAINED_CLASSES, count_classes
from rarebird.data.columns import Column, Role
from rarebird.data.ingestion import find_label, ingest_source, reading_notes
from rarebird.data.profile import MAX_CLASSES, LabelValue
from rarebird.data.schema import Schema, SplitBy, decide_columns, decide_schema
from rarebird.data.splitting.rule import with_split_rule
from rarebird.data.table import Contents, Table, with_ranges
from rarebird.engine import Engine
from rarebird.errors import InputError
from rarebird.io import Location, Record
from rarebird.io.parsing.column_types import LOCAL, Category, ColumnType, Datetime, Number
from rarebird.io.source import Source, SourcePart, as_files, open_source


def format_in_words(column_type: ColumnType) -> str | None:
    match column_type:
        case Number(decimal=","):
            return "decimal comma"
        case Datetime(day_first, zone, written):
            order = {True: "day first", False: "month first", None: None}[day_first]
            return ", ".join(filter(None, (written or order, "several offsets" if zone == LOCAL else zone))) or None
    return None


class InspectedColumn(Record):
    """A column as `rarebird inspect` shows it."""

    name: str
    type: TypeName
    format: str | None
    role: Role | None
    reason: str
    kind: Kind
    missing: int
    distinct: int
    infinite: int
    min: float | None
    max: float | None
    left_out: str | None

    @classmethod
    def of(cls, column: Column) -> Self:
        has_range = not isinstance(column.type, Category | Datetime)  # Even if they are written as numbers.
        return cls(
            name=column.name,
            type=column.type.name,
            format=format_in_words(column.type),
            role=column.role,
            reason=column.reason,
            kind=column.kind,
            missing=column.n_missing,
            distinct=column.n_distinct,
            infinite=column.n_infinite,
            min=column.low if has_range else None,
            max=column.high if has_range else None,
            left_out=column.left_out,
        )


class InspectedSplit(Record):
    """How a run would split the rows."""

    by: SplitBy
    columns: list[str]
    reason: str


class Inspection(Record):
    """What `rarebird inspect --json` prints."""

    rows: int
    malformed_rows: int
    features: int
    numeric: int
    nominal: int
    missing_cells: int
    label: str | None
    classes: dict[LabelValue, int]
    splitting: InspectedSplit | None  # It takes a label to tell.
    notes: list[str]
    columns: list[InspectedColumn]


@dataclass(frozen=True)
class _UnstoredPart:
    """Reads like a `Part`, but from the user's own file: executors may share no folder to store a copy in."""

    source: SourcePart
    as_text: frozenset[str]

    def read(self, names: Sequence[str], verbatim: Sequence[str] = ()) -> Iterator[tuple[slice, pa.Table]]:
        tables = self.source.read(names, verbatim, lambda malformed: None, self.as_text)
        # A stored part is never empty, so its readers expect a table.
        empty = pa.table({name: pa.array([], pa.string()) for name in names})
        return with_ranges(chain([next(tables, empty)], tables))


def _schema_of_a_run(
    source: Source, contents: Contents, columns: list[Column], recipe: Recipe, engine: Engine
) -> Schema:
    as_text = frozenset(column.name for column in columns if not isinstance(column.type, Number))
    parts = [_UnstoredPart(part, as_text) for part in source.parts]
    table = Table(role="data", **dict(contents)).model_copy(update={"parts": parts})
    return with_split_rule(table, decide_schema({"data": table}, recipe), recipe.split, engine)


def inspect_table(recipe: Recipe, engine: Engine) -> Inspection:
    path, label = recipe.data.path, recipe.data.label
    assert path
    with tempfile.TemporaryDirectory() as scratch:
        source = open_source(as_files(path, Location.of(scratch), engine), recipe.data, [label] if label else [])
        table, set_aside = ingest_source(source, find_label(source, label, path), recipe.data, None, engine)
        if len(table.profile.label_counts) > MAX_CLASSES:
            many = f'The label "{table.label}" has over {MAX_CLASSES:,} values.'
            raise InputError(f"{many} Name the column that holds the class.")
        columns = [column for column in decide_columns(table, recipe)[0] if not column.is_padding]
        classes, notes = count_classes(table.profile.label_counts), reading_notes(source, set_aside, "data")
        splitting = None
        if 2 <= len(classes) <= MOST_TRAINED_CLASSES:
            try:
                schema = _schema_of_a_run(source, table, columns, recipe, engine)
            except InputError as error:  # The columns are still worth showing, since they help to mend it.
                notes.append(f"A run could not split the rows. {error}")
            else:
                splitting = InspectedSplit(by=schema.rule.by, columns=schema.rule.names, reason=schema.rule.reason)
                with_roles = {column.name: column for column in schema.columns}
                columns = [with_roles[column.name] for column in columns]
    # Dates and free text count as nominal, unless the file itself declares them to be neither.
    counted = [column for column in columns if table.declared.get(column.name) not in ("date", "text")]
    n_numeric = sum(column.kind == "numeric" for column in counted)
    return Inspection(
        rows=table.profile.n_rows,
        malformed_rows=table.n_malformed,
        features=len(columns),
        numeric=n_numeric,
        nominal=len(counted) - n_numeric,
        missing_cells=sum(column.n_missing for column in columns),
        label=table.label,
        classes=classes,
        splitting=splitting,
        notes=notes,
        columns=list(map(InspectedColumn.of, columns)),
    )
