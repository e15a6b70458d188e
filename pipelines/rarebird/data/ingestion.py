"""Read a source into Parquet, profiling every column and hashing every row on the way."""

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pyarrow as pa

from rarebird.arrays import Words
from rarebird.config.data import DataSettings
from rarebird.data.inference import Evidence
from rarebird.data.profile import TableProfile
from rarebird.data.table import Contents, Part
from rarebird.engine import Engine
from rarebird.errors import InputError
from rarebird.io import Location
from rarebird.io.formats.base import Malformed
from rarebird.io.formats.parquet import ParquetRows, write_parquet
from rarebird.io.formats.totals import totals_note
from rarebird.io.names import find_column, positions_of, respell
from rarebird.io.parsing.cells import Cells
from rarebird.io.parsing.column_types import Category, Text
from rarebird.io.source import Source, SourcePart

_MANY_MALFORMED = 1000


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
    names: list[str], label: str | None, as_text: set[str], folder: Location | None, numbered: tuple[int, SourcePart]
) -> Ingested:
    number, source = numbered
    in_place = isinstance(source.rows, ParquetRows)
    result, all_hashes = Ingested(), []
    for i, table in enumerate(source.read(names, [label] if label else [], result.malformed.append, as_text)):
        table = table if in_place else _without_empty_rows(table)
        profile, hashes = TableProfile.of(table, label)
        result.profile.merge(profile)
        _stop_if_hopeless(result)
        if folder and in_place:
            all_hashes.append(hashes)
        elif folder and table.num_rows:
            name = f"{number:06}-{i:06}"
            copy = write_parquet(table, folder / f"{name}.parquet")
            part = Part(name, copy, folder / f"{name}.npy", positions_of(names, copy.file), decimal=source.decimal)
            result.add_part(part, hashes)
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


def _ingest(source: Source, label: str | None, as_text: set[str], folder: Location | None, engine: Engine) -> Ingested:
    if not source.parts:
        return Ingested()
    task = partial(_ingest_part, source.names, label, as_text, folder)
    result = engine.reduce(task, list(enumerate(source.parts)), Ingested.merge)
    result.profile.count_distinct()
    return result


def holds_codes(name: str, profile: TableProfile) -> bool:
    """If so, its numbers must be kept as they are written."""
    column = profile.columns.get(name)
    if column is None or not (column.n_words or column.n_padded):
        return False
    return isinstance(Evidence.unnamed(column, profile.n_rows).decide()[0], Category | Text)


def ingest_source(
    source: Source,
    label: str | None,
    settings: DataSettings,
    folder: Location | None,
    engine: Engine,
    codes: Collection[str] = (),
) -> tuple[Contents, list[Malformed]]:
    """Also returns the rows that were set aside. With a folder, the table is kept there; Parquet stays where it is.

    codes: columns that are known to be no numbers, besides those that the settings name.
    """
    declared = [
        *settings.nominal,
        *settings.formats,
        *(name for name in settings.types if settings.types[name] != "number"),
    ]
    as_text = {*codes, *respell(declared, source.names)}
    result = _ingest(source, label, as_text, folder, engine)
    if late := {name for name in source.guessed_numeric - as_text if holds_codes(name, result.profile)}:
        result = _ingest(source, label, as_text | late, folder, engine)
    malformed = sorted(row for row in result.malformed if not row.is_total)
    contents = Contents(
        names=source.names,
        label=label,
        goes_by_position=source.goes_by_position,
        decimal=source.decimal,
        declared=source.declared,
        date_formats=source.date_formats,
        n_malformed=len(malformed),
        first_malformed=str(malformed[0]) if malformed else None,
        profile=result.profile,
        parts=sorted(result.parts, key=lambda part: part.name),
    )
    return contents, sorted(result.malformed)


def reading_notes(source: Source, set_aside: list[Malformed], role: str) -> list[str]:
    notes = [f"Read the {role} file with {', '.join(source.first.guesses)}."] if source.first.guesses else []
    if totals := [row for row in set_aside if row.is_total]:
        notes.append(totals_note(len(totals)))
    if malformed := [row for row in set_aside if not row.is_total]:
        notes.append(f"Set aside {len(malformed):,} malformed row(s). The first is {malformed[0]}.")
    return notes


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
