"""Columns that evaluation reads for the predicted rows: the costs, and the report's segments."""

from collections.abc import Mapping
from functools import partial

import numpy as np
import pyarrow as pa

from rarebird.arrays import Floats
from rarebird.config.recipe import Recipe
from rarebird.data.columns import Column, read_rows
from rarebird.data.schema import Schema
from rarebird.data.table import Table, by_part
from rarebird.engine import Engine
from rarebird.errors import InputError
from rarebird.evaluation.predictions import Predictions
from rarebird.io import Record
from rarebird.io.names import find_column
from rarebird.io.parsing.column_types import Category, Datetime
from rarebird.io.parsing.spellings import tidied


class Details(Record):
    """The columns and numbers that the recipe's `decide` and `report` name."""

    costs: list[float | Column]  # Of a false alarm and of a miss, if that is the goal.
    segments: list[Column]


def _check_costs(name: str, tables: Mapping[str, Table]) -> None:
    for role, table in tables.items():
        profile = table.profile.columns[name]
        if profile.n_numbers + profile.n_styled < table.profile.n_rows or profile.n_infinite or profile.low < 0:
            need = f'The cost "{name}" needs a finite number of 0 or more in every row of the {role} table.'
            raise InputError(f"{need} Mend those cells, or give a fixed cost.")


def find_details(recipe: Recipe, schema: Schema, tables: Mapping[str, Table]) -> Details:
    columns, decide = {column.name: column for column in schema.columns}, recipe.decide

    def find(given: str, setting: str) -> Column:
        name = find_column(given, list(columns), f"A column in {setting}", recipe.data.path)
        if "test" in tables and name not in tables["test"].names:
            raise InputError(f'{setting} names "{name}", which the test set {recipe.data.test} lacks. Add it.')
        return columns[name]

    given = {"decide.false_alarm_cost": decide.false_alarm_cost or 1.0, "decide.miss_cost": decide.miss_cost or 1.0}
    costs = [find(cost, setting).as_written() if isinstance(cost, str) else cost for setting, cost in given.items()]
    for cost in costs:
        if isinstance(cost, Column):
            _check_costs(cost.name, tables)
    segments = [find(name, "report.segments") for name in recipe.report.segments]
    segments = [column if isinstance(column.type, Datetime | Category) else column.as_written() for column in segments]
    return Details(costs=costs if decide.goal == "cost" else [], segments=list(dict.fromkeys(segments)))


def read_column(column: Column, table: Table, predictions: Predictions, engine: Engine) -> pa.ChunkedArray:
    """Its values for the predicted rows, in their order."""
    wanted, order = by_part(predictions.rows, table.parts)
    values = pa.concat_tables(engine.map(partial(read_rows, [column]), wanted))[0].take(order)
    return tidied(values) if values.type == pa.string() else values


def read_costs(details: Details, table: Table, predictions: Predictions, engine: Engine) -> Floats | None:
    """Like the predictions' counts, what a wrong decision on each row costs."""
    if not details.costs:
        return None
    read = partial(read_column, table=table, predictions=predictions, engine=engine)
    costs = [read(cost).to_numpy() if isinstance(cost, Column) else cost for cost in details.costs]
    return np.column_stack([counts * cost for counts, cost in zip(predictions.counts.T, costs, strict=True)])
