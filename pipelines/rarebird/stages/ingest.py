"""Read the tables into Parquet, profiling every column and hashing every row on the way."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

import numpy as np

from rarebird.engine import Engine
from rarebird.errors import InputError
from rarebird.kernels.hashing import SKETCH_SIZE
from rarebird.stages.run_folder import Run
from rarebird.storage.ingested import Part, ingest_source
from rarebird.storage.location import Location
from rarebird.storage.names import find_column
from rarebird.storage.profile import ColumnProfile, TableProfile
from rarebird.storage.source import Source, open_source


@dataclass(frozen=True)
class Table:
    names: list[str]
    label: str
    is_headerless: bool
    profile: TableProfile
    parts: list[Part]

    def save(self, folder: Location) -> None:
        columns = self.profile.columns
        sketches = np.array([column.sketch for column in columns.values()], np.uint8)
        (folder / "sketches.npy").write_array(sketches.reshape(-1, SKETCH_SIZE))
        (folder / "parts.json").write_json([part.to_json() for part in self.parts])
        (folder / "profile.json").write_json(
            {
                "names": self.names,
                "label": self.label,
                "is_headerless": self.is_headerless,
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
        parts = [Part.from_json(part, folder) for part in (folder / "parts.json").read_json()]
        return cls(saved["names"], saved["label"], saved["is_headerless"], profile, parts)


def load_tables(run: Run) -> dict[str, Table]:
    """The table to learn from as "data", and any supplied test set as "test"."""
    roles = ["data", "test"] if run.recipe.data.test else ["data"]
    return {role: Table.load(run.place("ingest") / role) for role in roles}


def find_label(source: Source, label: str, path: str) -> str:
    if source.is_headerless and not label.isdigit():
        raise InputError(
            f'The label is "{label}", but no line near the top of {path} has such a column. If the file '
            f"has no header, give the label's position, from 1 to {len(source.names)}."
        )
    return find_column(label, source.names, "The label", path)


def reading_notes(source: Source, role: str) -> list[str]:
    surprises = source.layout.surprises() if source.layout else []
    return [f"Read the {role} file with {', '.join(surprises)}."] if surprises else []


def _ingest_table(run: Run, role: str, path: str, known: Collection[str], engine: Engine) -> tuple[Table, list[str]]:
    assert run.recipe.data.label
    source = open_source(path, run.recipe.data, known)
    label = find_label(source, run.recipe.data.label, path)
    folder = run.place("ingest") / role
    table = Table(source.names, label, source.is_headerless, *ingest_source(source, label, folder, engine))
    table.save(folder)
    return table, reading_notes(source, role)


def ingest(run: Run, engine: Engine) -> list[str]:
    data = run.recipe.data
    assert data.path and data.label
    table, notes = _ingest_table(run, "data", data.path, [data.label], engine)
    if data.test:
        notes += _ingest_table(run, "test", data.test, table.names, engine)[1]
    return notes
