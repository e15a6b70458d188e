"""Read the tables into Parquet, profiling every column and hashing every row on the way."""

import json

from rarebird.config.section import as_list
from rarebird.data.ingestion import find_label, holds_codes, ingest_source, reading_notes
from rarebird.data.table import Table, Tables
from rarebird.errors import InputError, suggestion
from rarebird.io.source import as_files, open_source
from rarebird.pipeline.context import Context


def _ingest_table(context: Context, role: str, path: str, like: Table | None) -> Table:
    settings, folder = context.recipe.data, context.folder / role
    known = like.names if like and not like.goes_by_position else as_list(settings.label)
    files = as_files(path, context.folder / f"{role}-copy", context.engine)
    source = open_source(files, settings, known, like.decimal if like else ".")
    label = find_label(source, settings.label, path)
    if label is None:
        raise InputError(f"Name the label column of {path} with --label. {suggestion('label', source.names)}")
    codes = [name for name in like.profile.columns if holds_codes(name, like.profile)] if like else []
    contents, set_aside = ingest_source(source, label, settings, folder, context.engine, codes)
    context.notes += reading_notes(source, set_aside, role)
    if set_aside:
        (file := folder / "set_aside.jsonl").write_text("".join(f"{json.dumps(vars(row))}\n" for row in set_aside))
        context.notes[-1] += f" All are in {file}."
    return Table(role=role, **dict(contents))


def ingest(context: Context) -> Tables:
    settings = context.recipe.data
    assert settings.path
    tables = {"data": _ingest_table(context, "data", settings.path, None)}
    if settings.test:
        tables["test"] = _ingest_table(context, "test", settings.test, tables["data"])
    return tables
