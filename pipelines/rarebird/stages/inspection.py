"""Describe a table as ingest would read it, writing nothing."""

from typing import Any

from rarebird.engine import Engine
from rarebird.errors import InputError
from rarebird.methods.classes import count_classes
from rarebird.methods.columns import describe_columns
from rarebird.stages.ingest import find_label, reading_notes
from rarebird.storage.ingested import ingest_source
from rarebird.storage.profile import MAX_CLASSES
from rarebird.storage.reading_options import ReadingOptions
from rarebird.storage.source import open_source


def inspect_table(path: str, label: str | None, options: ReadingOptions, engine: Engine) -> dict[str, Any]:
    source = open_source(path, options, [label] if label else [])
    label = find_label(source, label, path) if label else None
    profile, _ = ingest_source(source, label, None, engine)
    if len(profile.label_counts) > MAX_CLASSES:
        raise InputError(f'The label "{label}" has over {MAX_CLASSES:,} values. Name the column that holds the class.')
    columns = [
        column
        for column in describe_columns(profile, [name for name in source.names if name != label])
        if not column.is_padding
    ]
    return {
        "rows": profile.n_rows,
        "features": len(columns),
        "numeric": sum(not column.is_nominal for column in columns),
        "nominal": sum(column.is_nominal for column in columns),
        "missing_cells": sum(column.n_missing for column in columns),
        "label": label,
        "classes": count_classes(profile.label_counts),
        "notes": reading_notes(source, "data"),
        "columns": [
            {
                "name": column.name,
                "kind": "nominal" if column.is_nominal else "numeric",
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
