"""The classes and columns of a run, decided from the profile and the recipe."""

import operator
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Literal

from rarebird.config.methods import NONE
from rarebird.config.recipe import Recipe
from rarebird.config.section import as_list
from rarebird.data.classes import Classes, choose_classes
from rarebird.data.columns import (
    IDENTIFIER,
    Column,
    Given,
    Role,
    describe_columns,
    may_have_strays,
    refuse_strays,
    values_of,
)
from rarebird.data.inference import Declared
from rarebird.data.splitting.event_time import EventTime
from rarebird.data.table import Contents, Part, Table, Tables
from rarebird.engine import Engine
from rarebird.errors import InputError, listing
from rarebird.io import Record
from rarebird.io.names import find_column
from rarebird.io.parsing.column_types import Datetime
from rarebird.io.parsing.unreadable import UnreadableCell

IGNORED, GROUPS = "ignored by the recipe", "the split's groups"
_LEAVING_OUT = {
    "data.ignore": IGNORED,
    "data.row_id": IDENTIFIER,
    "data.weight": "the sampling weights",
    "split.group": GROUPS,
    "split.time": "the split's times",
}
_ROLES: dict[str, Role] = {
    "data.row_id": "row id",
    "data.weight": "weight",
    "split.group": "entity",
    "split.time": "event time",
}
COLUMN_SETTINGS = (*_LEAVING_OUT, "data.always_keep", "data.nominal", "data.types", "data.formats")
Named = dict[str, list[str]]  # By setting, the columns that the recipe names.
SplitBy = Literal["time", "groups", "rows"]


class SplitRule(Record):
    """By time, else by groups, else by rows."""

    time: EventTime | None = None
    group: str | None = None
    parts_copies: bool = False  # Equal rows may fall in different splits, since chance explains them.
    reason: str = ""

    @property
    def by(self) -> SplitBy:
        return "time" if self.time else "groups" if self.group else "rows"

    @property
    def names(self) -> list[str]:
        """Of the columns that it goes by."""
        return self.time.names if self.time else as_list(self.group)


class Schema(Record):
    """The classes, and every column but the label."""

    classes: Classes
    columns: list[Column]
    named: Named
    rule: SplitRule = SplitRule()

    def column_for(self, setting: str) -> Column | None:
        return next((column for column in self.columns if column.name in self.named[setting]), None)

    @property
    def features(self) -> list[Column]:
        return [column for column in self.columns if not column.left_out]

    @property
    def day_orders(self) -> dict[str, bool]:
        """By column of dates, whether the day comes first, if that is known."""
        dates = {column.name: column.type for column in self.columns if isinstance(column.type, Datetime)}
        return {name: each.day_first for name, each in dates.items() if each.day_first is not None}

    @property
    def in_use(self) -> list[Column]:
        return [column for column in self.columns if not column.left_out or column.role == "event time"]


def _named(table: Contents, recipe: Recipe, setting: str) -> list[str]:
    given = as_list(operator.attrgetter(setting)(recipe))
    if setting.startswith("split.") and given == [NONE]:
        return []
    names = [find_column(name, table.names, f"A column in {setting}", recipe.data.path) for name in given]
    if table.label in names:
        raise InputError(f'{setting} names "{table.label}", which is the label. Name another column.')
    return names


def declared_types(table: Contents, recipe: Recipe, named: Named) -> dict[str, Declared]:
    """By column. The recipe's word counts for more than the file's."""
    data = recipe.data
    declared = {name: Declared("the file", "nominal") for name, kind in table.declared.items() if kind == "nominal"}
    declared |= {name: Declared("the file", "datetime", written) for name, written in table.date_formats.items()}
    declared |= dict.fromkeys(named["data.nominal"], Declared("data.nominal", "nominal"))
    declared |= dict.fromkeys(named["data.row_id"], Declared("data.row_id", "id"))
    types = dict(zip(named["data.types"], data.types.values(), strict=True))
    declared |= {name: Declared("data.types", type_name) for name, type_name in types.items()}
    for name, written in zip(named["data.formats"], data.formats.values(), strict=True):
        if types.get(name, "datetime") != "datetime":
            raise InputError(f'data.formats is for dates, but data.types has "{name}" as {types[name]}. Choose one.')
        declared[name] = Declared("data.formats", "datetime", written)
    return declared


def _given(table: Contents, recipe: Recipe, named: Named) -> Given:
    declared = declared_types(table, recipe, named)
    roles = {name: role for setting, role in _ROLES.items() for name in named[setting]}
    return Given(declared, roles, named["data.always_keep"], recipe.data.day_first, table.decimal)


def decide_columns(table: Contents, recipe: Recipe) -> tuple[list[Column], Named]:
    """All but the label, in the table's order."""
    named = {setting: _named(table, recipe, setting) for setting in COLUMN_SETTINGS}
    if both := sorted({*named["data.ignore"]} & {*named["data.always_keep"]}):
        raise InputError(f"{listing(both)} is in both data.ignore and data.always_keep. Choose one.")
    left_out: dict[str, str | None] = {name: why for setting, why in _LEAVING_OUT.items() for name in named[setting]}
    left_out |= dict.fromkeys(named["data.always_keep"])
    names = [name for name in table.names if name != table.label]
    columns = describe_columns(table.profile, names, _given(table, recipe, named))
    return [replace(column, left_out=left_out.get(column.name, column.left_out)) for column in columns], named


def _unreadable_in(columns: list[Column], part: Part) -> str | None:
    try:
        for _, cells in part.read([column.name for column in columns]):
            values_of(cells, columns)
    except UnreadableCell as error:
        return error.column
    return None


def refuse_unreadable(table: Contents, columns: Iterable[Column], path: str | None, engine: Engine) -> None:
    profiles = table.profile.columns
    doubted = {
        each.name: each for each in columns if each.name in profiles and may_have_strays(each, profiles[each.name])
    }
    if doubted:
        for name in filter(None, engine.map(partial(_unreadable_in, list(doubted.values())), table.parts)):
            refuse_strays(
                name, doubted[name].type, (cells for part in table.parts for _, cells in part.read([name])), path
            )


def _with_orders_of(test: Table, columns: Sequence[Column]) -> list[Column]:
    """Where the training dates do not show whether the day comes first, the test set's may."""
    ordered = list(columns)
    for i, column in enumerate(columns):
        if isinstance(column.type, Datetime) and column.type.day_first is None and column.name in test.profile.columns:
            ordered[i] = replace(
                column, type=replace(column.type, day_first=test.profile.columns[column.name].day_first)
            )
    return ordered


def decide_schema(tables: Tables, recipe: Recipe) -> Schema:
    data = tables["data"]
    columns, named = decide_columns(data, recipe)
    # By name, so that the order of a file's columns changes nothing.
    columns.sort(key=lambda column: (column.name.casefold(), column.name))
    classes = choose_classes(data.label, data.profile.label_counts, recipe.data.positive)
    return Schema(
        classes=classes, columns=_with_orders_of(tables["test"], columns) if "test" in tables else columns, named=named
    )
