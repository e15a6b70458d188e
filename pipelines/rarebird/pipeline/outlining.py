"""What the stages that choose and work out history features both start from."""

import math

from rarebird.data.splitting.timeline import seconds_since_1970
from rarebird.data.table import read_at
from rarebird.features.history.outline import Outline
from rarebird.features.history.plan import History
from rarebird.features.history.tables import EventReader
from rarebird.features.values import Values
from rarebird.pipeline.context import Context


def outline_of(context: Context) -> Outline:
    """For a table with a time."""
    schema, time = context.schema, context.schema.rule.time
    assert time
    times = read_at(time.in_rows, context.sample.rows(), context.tables["data"], context.engine)
    sample = Values.of(context.sample.read([column.name for column in schema.features]))
    return Outline(context.recipe, schema.columns, schema.classes, time, times, sample)


def event_reader(context: Context, outline: Outline, history: History) -> EventReader:
    return EventReader(history, outline.types(history), seconds_since_1970(context.recipe.data.until, math.inf))
