"""The gate's checks on the profile from ingest: of each table, each class and each column."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from rarebird.config.data import GateSettings
from rarebird.data.classes import MOST_TRAINED_CLASSES, POSITIVE, Classes
from rarebird.data.column_profile import ColumnProfile
from rarebird.data.columns import Column
from rarebird.data.profile import MAX_CLASSES
from rarebird.data.schema import IGNORED, Schema
from rarebird.data.table import Table, Tables
from rarebird.errors import listing
from rarebird.validation.expectations import Check, one_of_values, within


class _TableRow(NamedTuple):
    role: str
    n_rows: int
    malformed: float  # Shares of the rows.
    unlabelled: float
    first_malformed: str | None
    label: str
    n_values: int  # Of the label.
    n_classes: int
    class_names: str
    n_of_no_class: int
    n_features: int


class _ClassRow(NamedTuple):
    role: str
    name: str
    n_rows: int


class _ColumnRow(NamedTuple):
    role: str
    name: str
    kind: str = "absent"
    missing: float = 1  # A share of the rows.
    low: float = -math.inf
    high: float = math.inf
    is_finite: bool = False  # Whether all that it holds is finite numbers.


def _table_row(table: Table, schema: Schema) -> _TableRow:
    n_rows, spelled = table.profile.n_rows, table.profile.label_counts
    return _TableRow(
        role=table.role,
        n_rows=n_rows,
        malformed=table.n_malformed / max(1, table.n_malformed + n_rows),
        unlabelled=table.n_unlabelled / max(1, n_rows),
        first_malformed=table.first_malformed,
        label=table.label,
        n_values=len(spelled),
        n_classes=len(schema.classes),
        class_names=listing(schema.classes.names),
        n_of_no_class=table.class_rows(schema.classes)[None],
        n_features=len(schema.features),
    )


def _label_checks(data: list[_TableRow]) -> Iterator[Check]:
    complaint = 'The label "{label}" has {n_classes} class(es); two are needed. Check the label and the data.'
    yield Check("label", data, within("n_classes", least=2), complaint)
    complaint = f'The label "{{label}}" has over {MAX_CLASSES:,} values. Name the column that holds the class.'
    yield Check("label", data, within("n_values", most=MAX_CLASSES), complaint)
    if data[0].n_values <= MAX_CLASSES:
        complaint = f'The label "{{label}}" has {{n_classes}} classes; the limit is {MOST_TRAINED_CLASSES}. '
        complaint += "Name one with --positive to find it against the rest."
        yield Check("label", data, within("n_classes", most=MOST_TRAINED_CLASSES), complaint)


def _class_rows(table: Table, classes: Classes) -> list[_ClassRow]:
    n_rows = table.class_rows(classes)
    return [_ClassRow(table.role, str(name), n_rows[code]) for code, name in enumerate(classes.names)]


def _class_checks(tables: Tables, by_table: list[_TableRow], classes: Classes, limits: GateSettings) -> Iterator[Check]:
    is_binary = len(classes) == 2
    remedy = "Add rows of that class," if is_binary else "Check its spelling, name the class to find with --positive,"
    # Among many classes some may be tiny, but a tiny third one is likelier a slip of the pen.
    needs = {
        "data": (3, limits.min_class_rows, f"{remedy} or lower gate.min_class_rows."),
        "test": (2, 1, "Give a test set with more than one class."),
    }
    for role, table in tables.items():
        n_judged, least, remedy = needs[role]
        largest = sorted(_class_rows(table, classes), key=lambda row: -row.n_rows)[:n_judged]
        complaint = f'Class "{{name}}" has {{n_rows:,}} row(s) in the {role} table; it needs {least:,}. {remedy}'
        yield Check(f"rows of each class in the {role} table", largest, within("n_rows", least), complaint)

    by_class = _class_rows(tables["data"], classes)
    rarest = by_class[POSITIVE] if is_binary else min(by_class, key=lambda row: row.n_rows)
    complaint = "With only {n_rows:,} positives" if is_binary else 'With only {n_rows:,} row(s) of "{name}"'
    complaint += ", the decision and the scores are rough; split.folds shows how rough."
    yield Check("few positives", [rarest], within("n_rows", limits.few_positives), complaint, "few_positives")

    complaint = "{unlabelled:.1%} of the {role} table's rows have no label; the limit is {gate.max_unlabelled:.1%}. "
    complaint += "Fill them in, or raise gate.max_unlabelled to leave them out."
    yield Check("unlabelled rows", by_table, within("unlabelled", most=limits.max_unlabelled), complaint, "unlabelled")

    complaint = "{n_of_no_class:,} test row(s) have a label other than {class_names}. "
    complaint += "Spell the label alike in both tables."
    yield Check("test labels", by_table[1:], within("n_of_no_class", most=0), complaint)


def _column_row(column: Column, n_rows: int) -> _ColumnRow:
    low, high = np.array([column.low, column.high], float).tolist()
    is_finite = column.left_out == "empty" or (column.low is not None and not column.n_infinite)
    return _ColumnRow("data", column.name, column.kind, column.n_missing / n_rows, low, high, is_finite)


def _column_checks(columns: list[Column], n_rows: int, limits: GateSettings) -> Iterator[Check]:
    rows = {column.name: _column_row(column, n_rows) for column in columns}
    judged = [rows[column.name] for column in columns if column.left_out != IGNORED and not column.is_padding]
    most, limit = (n_rows - 1) / n_rows, ""
    if limits.max_missing is not None:
        most, limit = limits.max_missing, f"; the limit is {limits.max_missing:.1%}"
    complaint = f'Column "{{name}}" is {{missing:.1%}} missing{limit}. '
    complaint += "Fill it in, list it in data.ignore, or raise gate.max_missing."
    yield Check("missing values", judged, within("missing", most=most), complaint, "missing")

    for kind in dict.fromkeys(limits.types.values()):
        named = [rows.get(name, _ColumnRow("data", name)) for name in limits.types if limits.types[name] == kind]
        fitting = {column.name for column in columns if column.is_a(kind)}
        named = [row._replace(kind=kind) if row.name in fitting else row for row in named]
        complaint = f'Column "{{name}}" is {{kind}}, but gate.types expects it to be {kind}.'
        yield Check("types", named, one_of_values("kind", kind), complaint, "types")

    for name, (low, high) in limits.ranges.items():
        named = [rows.get(name, _ColumnRow("data", name))]
        complaint = f'Column "{{name}}" is not all numbers within {[low, high]}, as gate.ranges expects.'
        ends = [] if low is high is None else [within("low", low, high), within("high", low, high)]
        for expectation in (one_of_values("is_finite", True), *ends):
            yield Check("ranges", named, expectation, complaint, "ranges")


def _weight_checks(tables: Tables, name: str) -> Iterator[Check]:
    rows = []
    for role, table in tables.items():
        profile = table.profile.columns.get(name, ColumnProfile())
        missing = 1 - (profile.n_numbers + profile.n_styled) / max(1, table.profile.n_rows)
        rows.append(_ColumnRow(role, name, "numeric", missing, profile.low, profile.high, not profile.n_infinite))
    complaint = 'Every row of the {role} table needs a positive number in "{name}", its sampling weight.'
    for expectation in (within("missing", most=0), within("low", math.ulp(0)), one_of_values("is_finite", True)):
        yield Check("sampling weights", rows, expectation, complaint)


def profile_checks(tables: Tables, schema: Schema, limits: GateSettings) -> Iterator[Check]:
    by_table = [_table_row(table, schema) for table in tables.values()]
    data = by_table[:1]
    complaint = "The table has {n_rows:,} row(s); it needs {gate.min_rows:,} (gate.min_rows)."
    yield Check("rows", data, within("n_rows", limits.min_rows), complaint)

    complaint = "{malformed:.1%} of the {role} table's rows are malformed; the limit is {gate.max_malformed:.1%} "
    complaint += "(gate.max_malformed). The first is {first_malformed}."
    yield Check("malformed rows", by_table, within("malformed", most=limits.max_malformed), complaint, "malformed")
    if not data[0].n_rows:
        return
    yield from _label_checks(data)
    if 2 <= len(schema.classes) <= MOST_TRAINED_CLASSES and data[0].n_values <= MAX_CLASSES:
        yield from _class_checks(tables, by_table, schema.classes, limits)
    yield from _column_checks(schema.columns, data[0].n_rows, limits)

    complaint = "No column is left to learn from: each is empty, constant, an identifier or ignored. "
    complaint += "Check the separator, or list columns in data.always_keep."
    yield Check("features", data, within("n_features", least=1), complaint)
    for name in schema.named["data.weight"]:
        yield from _weight_checks(tables, name)
