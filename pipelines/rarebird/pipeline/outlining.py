"""What the stages that choose and work out history features both start from."""

import math

from rarebird.data.splitting.timeline import Timeline, seconds_since_1970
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
    span = Timeline.of(time, context.recipe.data, context.tables["data"].parts, context.engine).span
    n_rows = {name: sum(by_class) for name, by_class in context.split.rows.items()}
    n_later = n_rows.get("validation", 0) + (0 if "test" in context.tables else n_rows.get("test", 0))
    share = n_rows["train"] / (n_rows["train"] + n_later + context.split.n_unused)
    sample = Values.of(context.sample.read([column.name for column in schema.features]))
    return Outline(context.recipe, schema.columns, schema.classes, time, span, share, times, sample)


def event_reader(context: Context, outline: Outline, history: History) -> EventReader:
    return EventReader(history, outline.types(history), seconds_since_1970(context.recipe.data.until, math.inf))
