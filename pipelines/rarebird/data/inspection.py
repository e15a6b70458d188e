"""Describe a table as ingest would read it, writing nothing."""

import tempfile

from pydantic import Field

from rarebird.config.data import Kind, ReadingOptions
from rarebird.data.classes import count_classes
from rarebird.data.columns import describe_columns
from rarebird.data.profile import MAX_CLASSES, LabelValue
from rarebird.data.table import find_label, ingest_source, reading_notes
from rarebird.engine import Engine
from rarebird.errors import InputError
from rarebird.io import Location, Record
from rarebird.io.source import as_files, open_source


class InspectedColumn(Record):
    """A column as `rarebird inspect` shows it."""

    name: str
    kind: Kind
    missing: int = Field(validation_alias="n_missing")
    distinct: int = Field(validation_alias="n_distinct")
    infinite: int = Field(validation_alias="n_infinite")
    min: float | None = Field(validation_alias="low")
    max: float | None = Field(validation_alias="high")
    left_out: str | None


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


def inspect_table(path: str, label: str | None, options: ReadingOptions, engine: Engine) -> Inspection:
    with tempfile.TemporaryDirectory() as scratch:
        source = open_source(as_files(path, Location.of(scratch), engine), options, [label] if label else [])
        label = find_label(source, label, path)
        ingested = ingest_source(source, label, None, engine)
    profile, declared = ingested.profile, source.declared
    if len(profile.label_counts) > MAX_CLASSES:
        raise InputError(f'The label "{label}" has over {MAX_CLASSES:,} values. Name the column that holds the class.')
    names = [name for name in source.names if name != label]
    columns = [column for column in describe_columns(profile, names, declared) if not column.is_padding]
    # Dates and free text count as nominal, unless the file itself declares them to be neither.
    counted = [column for column in columns if declared.get(column.name) not in ("date", "text")]
    n_numeric = sum(column.kind == "numeric" for column in counted)
    return Inspection(
        rows=profile.n_rows,
        malformed_rows=len(ingested.malformed),
        features=len(columns),
        numeric=n_numeric,
        nominal=len(counted) - n_numeric,
        missing_cells=sum(column.n_missing for column in columns),
        label=label,
        classes=count_classes(profile.label_counts),
        notes=reading_notes(source, ingested, "data"),
        columns=[InspectedColumn.model_validate(column, from_attributes=True) for column in columns],
    )
