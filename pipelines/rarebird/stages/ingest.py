"""Read the tables into Parquet, profiling every column and hashing every row on the way."""

import json
from collections import Counter
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa

from rarebird.engine import Engine
from rarebird.errors import InputError, suggestion
from rarebird.kernels.hashing import SKETCH_SIZE
from rarebird.methods.columns import Column
from rarebird.stages.run_folder import Run
from rarebird.storage.cells import Cells
from rarebird.storage.formats.base import Kind
from rarebird.storage.ingested import Ingested, Part, ingest_source, parts_from_json, parts_to_json
from rarebird.storage.location import Location
from rarebird.storage.names import find_column
from rarebird.storage.profile import ColumnProfile, TableProfile
from rarebird.storage.source import Source, open_source
from rarebird.storage.staging import as_files

SET_ASIDE = "set_aside.jsonl"


@dataclass(frozen=True)
class Table:
    names: list[str]
    label: str
    goes_by_position: bool
    decimal: str
    declared: dict[str, Kind]
    n_malformed: int
    first_malformed: str | None
    profile: TableProfile
    parts: list[Part]

    def label_column(self) -> Column:
        labels = Cells.of(pa.array(map(str, self.profile.label_counts), pa.string()))
        kind: Kind = "nominal" if (labels.is_word | labels.is_placeholder).any() else "numeric"
        return Column(self.label, kind, 0, len(self.profile.label_counts), 0, None, None, None, None)

    def save(self, folder: Location) -> None:
        columns = self.profile.columns
        sketches = np.array([column.sketch for column in columns.values()], np.uint8)
        (folder / "sketches.npy").write_array(sketches.reshape(-1, SKETCH_SIZE))
        (folder / "parts.json").write_json(parts_to_json(self.parts))
        (folder / "profile.json").write_json(
            {
                "table": {name: value for name, value in vars(self).items() if name not in ("profile", "parts")},
                "n_rows": self.profile.n_rows,
                "label_counts": list(self.profile.label_counts.items()),
                "columns": {name: column.to_json() for name, column in columns.items()},
            }
        )

    @classmethod
    def load(cls, folder: Location) -> Self:
        saved, sketches = (folder / "profile.json").read_json(), (folder / "sketches.npy").read_array()
        columns = {
            name: ColumnProfile.from_json(column, sketch)
            for (name, column), sketch in zip(saved["columns"].items(), sketches, strict=True)
        }
        profile = TableProfile(saved["n_rows"], columns, Counter(dict(saved["label_counts"])))
        parts = parts_from_json((folder / "parts.json").read_json(), folder)
        return cls(**saved["table"], profile=profile, parts=parts)


def load_tables(run: Run) -> dict[str, Table]:
    """The table to learn from as "data", and any supplied test set as "test"."""
    roles = ["data", "test"] if run.recipe.data.test else ["data"]
    return {role: Table.load(run.place("ingest") / role) for role in roles}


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


def reading_notes(source: Source, ingested: Ingested, role: str) -> list[str]:
    notes = [f"Read the {role} file with {', '.join(source.first.guesses)}."] if source.first.guesses else []
    if ingested.malformed:
        notes.append(f"Set aside {len(ingested.malformed):,} malformed row(s). The first is {ingested.malformed[0]}.")
    return notes


def _ingest_table(run: Run, role: str, path: str, like: Table | None, engine: Engine) -> tuple[Table, list[str]]:
    data = run.recipe.data
    known = like.names if like and not like.goes_by_position else [data.label] if data.label else []
    files = as_files(path, run.place("ingest") / f"{role}-copy", engine)
    source = open_source(files, data, known, like.decimal if like else ".")
    label = find_label(source, run.recipe.data.label, path)
    if label is None:
        raise InputError(f"Name the label column of {path} with --label. {suggestion('label', source.names)}")
    folder = run.place("ingest") / role
    ingested = ingest_source(source, label, folder, engine)
    notes, malformed = reading_notes(source, ingested, role), ingested.malformed
    if malformed:
        (folder / SET_ASIDE).write_text("".join(f"{json.dumps(vars(row))}\n" for row in malformed))
        notes[-1] += f" All are in {folder / SET_ASIDE}."
    table = Table(
        source.names,
        label,
        source.goes_by_position,
        source.decimal,
        source.declared,
        len(malformed),
        str(malformed[0]) if malformed else None,
        ingested.profile,
        ingested.parts,
    )
    table.save(folder)
    return table, notes


def ingest(run: Run, engine: Engine) -> list[str]:
    data = run.recipe.data
    assert data.path
    table, notes = _ingest_table(run, "data", data.path, None, engine)
    if data.test:
        notes += _ingest_table(run, "test", data.test, table, engine)[1]
    return notes
