"""Describe a table as ingest would read it, writing nothing."""

import tempfile
from typing import Any

from rarebird.engine import Engine
from rarebird.errors import InputError
from rarebird.methods.classes import count_classes
from rarebird.methods.columns import describe_columns
from rarebird.stages.ingest import find_label, reading_notes
from rarebird.storage.ingested import ingest_source
from rarebird.storage.location import Location
from rarebird.storage.profile import MAX_CLASSES
from rarebird.storage.reading_options import ReadingOptions
from rarebird.storage.source import open_source
from rarebird.storage.staging import as_files


def inspect_table(path: str, label: str | None, options: ReadingOptions, engine: Engine) -> dict[str, Any]:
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
    return {
        "rows": profile.n_rows,
        "malformed_rows": len(ingested.malformed),
        "features": len(columns),
        "numeric": n_numeric,
        "nominal": len(counted) - n_numeric,
        "missing_cells": sum(column.n_missing for column in columns),
        "label": label,
        "classes": count_classes(profile.label_counts),
        "notes": reading_notes(source, ingested, "data"),
        "columns": [
            {
                "name": column.name,
                "kind": column.kind,
                "missing": column.n_missing,
                "distinct": column.n_distinct,
                "infinite": column.n_infinite,
                "min": column.low,
                "max": column.high,
                "left_out": column.left_out,
            }
            for column in columns
        ],
    }
