"""Choose how to split a table so that the test mirrors use: by time, else by groups, else by rows."""

import operator
from dataclasses import replace
from functools import partial

import numpy as np

from rarebird.arrays import Ints
from rarebird.config.data import SplitSettings
from rarebird.data.classes import MOST_TRAINED_CLASSES, Classes
from rarebird.data.columns import Column
from rarebird.data.schema import GROUPS, Schema, SplitRule
from rarebird.data.splitting.buckets import count_buckets
from rarebird.data.splitting.entities import find_group
from rarebird.data.splitting.event_time import EventTime, is_a_lifetime, possible_times, preference
from rarebird.data.splitting.repeats import repeats_by_chance
from rarebird.data.splitting.timeline import Timeline
from rarebird.data.table import Part, Table
from rarebird.engine import Engine
from rarebird.errors import GateError, InputError, listing

_EARLY, _LATE = 0.5, 0.8  # As shares of the rows.
_FEWEST_ROWS = 3


def _count_part(timeline: Timeline, classes: Classes, part: Part) -> Ints:
    tables = (table for _, table in part.read([classes.label, *timeline.time.names], verbatim=[classes.label]))
    counts = (
        count_buckets(timeline.buckets(each), classes.codes(each[classes.label]), len(classes)) for each in tables
    )
    return sum(counts, start=next(counts))


def _has_classes_throughout(timeline: Timeline, table: Table, classes: Classes, engine: Engine) -> bool:
    """Every class must be there to learn from, and two to validate and to test on."""
    counts = engine.reduce(partial(_count_part, timeline, classes), table.parts, operator.iadd)
    sizes = counts.sum(axis=0)
    periods = np.searchsorted([_EARLY, _LATE], (np.cumsum(sizes) - sizes / 2) / max(1, int(sizes.sum())))
    by_period = np.array([counts[:, periods == period].sum(axis=1) for period in range(3)])
    return bool(by_period[0].all() and ((by_period >= _FEWEST_ROWS).sum(axis=1) >= 2).all())


def _timelines(table: Table, schema: Schema, engine: Engine) -> list[Timeline]:
    """Those that may be the event time, the likeliest first."""
    lines = []
    # A year that never changes is no feature, but it is part of the date.
    columns = [column for column in schema.columns if column.left_out in (None, "constant")]
    for time in possible_times(columns, table.profile.n_rows):
        try:
            lines.append(Timeline(time).spanning(table.parts, engine))
        except GateError:
            continue  # What is called a month is none.
    lines = [line for line in lines if not is_a_lifetime(line.time, line.span)]
    return sorted(lines, key=lambda line: preference(line.time, line.span))


def _with_rule(schema: Schema, rule: SplitRule) -> Schema:
    """A time that was found stays a feature, since its hour and weekday may tell."""

    def with_role(column: Column) -> Column:
        if rule.time and column.name in rule.time.names:
            return replace(column, role="event time")
        if column.name == rule.group and column.name not in schema.named["data.always_keep"]:
            return replace(column, role="entity", left_out=GROUPS)
        return column

    return schema.model_copy(update={"rule": rule, "columns": list(map(with_role, schema.columns))})


def named_rule(schema: Schema) -> SplitRule | None:
    if column := schema.column_for("split.time"):
        time = EventTime((column,))
        if not (time.is_date or column.kind == "numeric") or column.left_out == "empty":
            raise InputError(f'split.time is "{column.name}", which holds neither dates nor numbers.')
        return SplitRule(time=time, reason="split.time says so")
    column = schema.column_for("split.group")
    return SplitRule(group=column.name, reason="split.group says so") if column else None


def _found_rule(table: Table, schema: Schema, settings: SplitSettings, engine: Engine) -> SplitRule:
    reason = "the recipe asks for no time" if settings.time else "no column says when a row happened"
    if not settings.time and (lines := _timelines(table, schema, engine)):
        if _has_classes_throughout(lines[0], table, schema.classes, engine):
            return SplitRule(time=lines[0].time, reason="a model is used on later rows")
        reason = f"too few rare rows lie throughout {listing(lines[0].time.names)}, so later rows may score worse"
    if not settings.group and (group := find_group(table, schema.features, schema.classes, engine)):
        return SplitRule(group=group.name, reason="a group's rows share their label")
    parts_copies = settings.copies != "together" and repeats_by_chance(table, schema.features, engine)
    return SplitRule(parts_copies=parts_copies, reason=reason)


def with_split_rule(table: Table, schema: Schema, settings: SplitSettings, engine: Engine) -> Schema:
    if rule := named_rule(schema):
        return schema.model_copy(update={"rule": rule})
    if not 2 <= len(schema.classes) <= MOST_TRAINED_CLASSES:
        return schema  # The gate refuses it.
    return _with_rule(schema, _found_rule(table, schema, settings, engine))
