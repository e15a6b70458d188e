"""Work out the history features of every row, and keep the recent events that the model will carry."""

from dataclasses import replace

from rarebird.features.history.exchange import answer_parts, keep_recent
from rarebird.features.history.outline import refuse_without_time
from rarebird.features.history.tables import Windowed
from rarebird.pipeline.context import Context
from rarebird.pipeline.outlining import event_reader, outline_of


def windows(context: Context) -> Windowed | None:
    """A feature reads only earlier events, so every fold and the refit can share the result."""
    found = [candidate.lookback for candidate in context.found.candidates if candidate.lookback]
    if not context.schema.rule.time:
        refuse_without_time(context.recipe)
    if not (found or context.recipe.features.nearby):
        return None
    outline, engine, folder = outline_of(context), context.engine, context.folder
    reader = event_reader(context, outline, outline.history([*found, *outline.named_features()]))
    windowed, history = Windowed(reader.history, dict(reader.types), folder), reader.history
    with folder.temporary() as scratch:
        data = reader.store_table(context.tables["data"].parts, scratch / "data", engine)
        answer_parts(history, data.asking(windowed.files(context.tables["data"])), scratch, engine)
        if test := context.tables.get("test"):
            tested = replace(reader, until=float("inf")).store_table(test.parts, scratch / "test", engine)
            answer_parts(history, [*data.ranked(0), *tested.asking(windowed.files(test))], scratch, engine)
        state = keep_recent(history, data, context.split.labelled_until, folder / "state", engine)
    return replace(windowed, state=state)
