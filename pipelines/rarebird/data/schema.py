"""The classes and features of a run, decided from the profile and the recipe."""

import operator
from dataclasses import replace

from rarebird.config.recipe import Recipe
from rarebird.config.section import as_list
from rarebird.data.classes import Classes, choose_classes
from rarebird.data.columns import Column, describe_columns, refuse_doubtful
from rarebird.data.table import Table
from rarebird.errors import InputError, listing
from rarebird.io import Record
from rarebird.io.names import find_column

IGNORED = "ignored by the recipe"
_LEAVING_OUT = {
    "data.ignore": IGNORED,
    "data.weight": "the sampling weights",
    "split.group": "the split's groups",
    "split.time": "the split's times",
}


class Schema(Record):
    """The classes, and every column but the label."""

    classes: Classes
    columns: list[Column]
    named: dict[str, list[str]]  # By setting, the columns that the recipe names.

    def column_for(self, setting: str) -> Column | None:
        return next((column for column in self.columns if column.name in self.named[setting]), None)

    @property
    def features(self) -> list[Column]:
        return [column for column in self.columns if not column.left_out]


def _named(table: Table, recipe: Recipe, setting: str) -> list[str]:
    given = as_list(operator.attrgetter(setting)(recipe))
    names = [find_column(name, table.names, f"A column in {setting}", recipe.data.path) for name in given]
    if table.label in names:
        raise InputError(f'{setting} names "{table.label}", which is the label. Name another column.')
    return names


def decide_schema(table: Table, recipe: Recipe) -> Schema:
    named = {setting: _named(table, recipe, setting) for setting in (*_LEAVING_OUT, "data.always_keep", "data.nominal")}
    if both := sorted({*named["data.ignore"]} & {*named["data.always_keep"]}):
        raise InputError(f"{listing(both)} is in both data.ignore and data.always_keep. Choose one.")
    left_out: dict[str, str | None] = {name: why for setting, why in _LEAVING_OUT.items() for name in named[setting]}
    left_out |= dict.fromkeys(named["data.always_keep"])
    declared = table.declared.copy()
    declared.update(dict.fromkeys(named["data.nominal"], "nominal"))
    # By name, so that the order of a file's columns changes nothing.
    names = sorted(set(table.names) - {table.label}, key=lambda name: (name.casefold(), name))

    columns, day_first = [], recipe.data.day_first
    for column in describe_columns(table.profile, names, declared):
        column = replace(column, left_out=left_out.get(column.name, column.left_out))
        is_used = not column.left_out or column.name in named["split.time"]
        if column.kind == "date" and day_first is not None:
            column = replace(column, day_first=day_first)
        elif is_used and table.profile.n_rows and declared.get(column.name) != "nominal":
            refuse_doubtful(column, table.profile.columns[column.name])
        columns.append(column)
    classes = choose_classes(table.label, table.profile.label_counts, recipe.data.positive)
    return Schema(classes=classes, columns=columns, named=named)
