"""Describe a table as a run would read it, writing nothing."""

import tempfile
from typing import Self

from rarebird.config.data import Kind, TypeName
from rarebird.config.recipe import Recipe
from rarebird.data.classes import count_classes
from rarebird.data.columns import Column, Role
from rarebird.data.ingestion import find_label, ingest_source, reading_notes
from rarebird.data.profile import MAX_CLASSES, LabelValue
from rarebird.data.schema import decide_columns
from rarebird.engine import Engine
from rarebird.errors import InputError
from rarebird.io import Location, Record
from rarebird.io.parsing.column_types import LOCAL, Category, ColumnType, Datetime, Number
from rarebird.io.source import as_files, open_source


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
    notes: list[str]
    columns: list[InspectedColumn]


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
        classes=count_classes(table.profile.label_counts),
        notes=reading_notes(source, set_aside, "data"),
        columns=list(map(InspectedColumn.of, columns)),
    )
