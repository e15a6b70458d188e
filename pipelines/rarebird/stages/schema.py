"""The classes and features of a run, decided from the profile and the recipe's `data` section."""

from dataclasses import asdict, dataclass, replace
from typing import Self

from rarebird.errors import InputError, listing
from rarebird.methods.classes import Classes
from rarebird.methods.columns import Column, describe_columns, refuse_stray_words
from rarebird.recipe import DataSettings
from rarebird.stages.ingest import Table
from rarebird.stages.run_folder import Run
from rarebird.storage.names import find_column

IGNORED = "ignored by the recipe"


def _named(table: Table, data: DataSettings, setting: str) -> set[str]:
    names = {
        find_column(name, table.names, f"An entry of data.{setting}", data.path) for name in getattr(data, setting)
    }
    if table.label in names:
        raise InputError(f'data.{setting} lists "{table.label}", which is the label. Take it off the list.')
    return names


def decide_columns(table: Table, data: DataSettings) -> tuple[list[Column], list[str]]:
    """Describe all columns but the label, and name those that selection must keep."""
    ignored, forced, nominal = (_named(table, data, key) for key in ("ignore", "always_keep", "nominal"))
    if both := sorted(ignored & forced):
        raise InputError(f"{listing(both)} is in both data.ignore and data.always_keep. Choose one.")
    # By name, so that the order of a file's columns changes nothing.
    names = sorted(set(table.names) - {table.label}, key=lambda name: (name.casefold(), name))
    columns = [
        replace(column, left_out=IGNORED if column.name in ignored else None)
        if column.name in ignored or column.name in forced
        else column
        for column in describe_columns(table.profile, names, nominal)
    ]
    for column in columns:
        if not column.left_out and column.name not in nominal and table.profile.n_rows:
            refuse_stray_words(column.name, table.profile.columns[column.name])
    return columns, sorted(forced)


@dataclass(frozen=True)
class Schema:
    classes: Classes
    columns: list[Column]
    always_keep: list[str]

    @property
    def features(self) -> list[Column]:
        return [column for column in self.columns if not column.left_out]

    def save(self, run: Run) -> None:
        (run.place("gate") / "schema.json").write_json(asdict(self))

    @classmethod
    def load(cls, run: Run) -> Self:
        saved = (run.place("gate") / "schema.json").read_json()
        columns = [Column(**column) for column in saved["columns"]]
        return cls(Classes(**saved["classes"]), columns, saved["always_keep"])
