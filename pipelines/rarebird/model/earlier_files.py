"""Give a table in files its history features, from the model's state, the table's own rows and any history."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import pyarrow as pa

from rarebird.config.data import ReadingOptions
from rarebird.engine import Engine
from rarebird.errors import InputError, listing
from rarebird.features.history.exchange import StoredEvents, answer_parts
from rarebird.features.history.tables import EventReader, Labeller
from rarebird.io import Location
from rarebird.io.parsing.column_types import reads_any_number
from rarebird.io.source import Source, SourcePart
from rarebird.model.folder import Inputs
from rarebird.model.reading import open_like_training, with_orders_of


def _read_events(names: list[str], verbatim: list[str], as_text: list[str], part: SourcePart) -> Iterator[pa.Table]:
    return part.read(names, verbatim, as_text=as_text)


def store_events(
    model: Inputs,
    source: Source,
    day_first: bool | None,
    folder: Location,
    engine: Engine,
    *,
    reads_labels: bool = False,
    join: tuple[list[str], Labeller] | None = None,
) -> StoredEvents:
    """join: some columns, and what finds the rows' labels by them."""
    history, types = model.encoding.history, model.encoding.types
    assert history
    (key, labeller), unread = join or ([], None), [] if reads_labels else history.layout.verbatim
    names = [*history.layout.columns_in([name for name in source.names if name not in unread]), *key]
    as_text = [name for name in names if name not in types or not reads_any_number(types[name])]
    read = partial(_read_events, list(dict.fromkeys(names)), history.layout.verbatim, as_text)

    def store(orders: dict[str, bool]) -> StoredEvents:
        reader = EventReader(history, model.encoding.with_day_first(orders).types, labeller=labeller)
        return reader.store([partial(read, part) for part in source.parts], folder, engine)

    return with_orders_of(store, model.encoding, source, day_first)


def refuse_absent(model: Inputs, names: list[str], where: str) -> None:
    assert model.encoding.history
    if absent := [name for name in model.encoding.history.layout.columns if name not in names]:
        raise InputError(f"{where} lacks {listing(absent)}, which an event needs. Give a table like the training one.")


def read_history(
    model: Inputs, paths: Sequence[str], options: ReadingOptions, scratch: Location, engine: Engine
) -> StoredEvents:
    """The events of some tables, with their labels where they have them."""
    events = StoredEvents()
    for number, path in enumerate(paths if model.encoding.history else ()):
        folder = scratch / f"history-{number}"
        source = open_like_training(model, path, options, folder / "copy", engine)
        refuse_absent(model, source.names, f"The history {path}")
        events = events.then(store_events(model, source, options.day_first, folder, engine, reads_labels=True))
    return events


def with_history(
    model: Inputs,
    source: Source,
    earlier: StoredEvents,
    options: ReadingOptions,
    scratch: Location,
    engine: Engine,
    replays_labels: bool = False,
) -> tuple[Source, list[str]]:
    """Returns the source, whose parts now give the features as columns, and notes on any holes.

    earlier: ranked, as by `StoredEvents.then`.
    """
    if not (history := model.encoding.history):
        return source, []
    own = store_events(model, source, options.day_first, scratch / "own", engine, reads_labels=replays_labels)
    files = [scratch / "answers" / f"{number}.arrow" for number in range(len(source.parts))]
    events = [*model.state.ranked(0), *earlier.parts, *own.asking(files)]
    answer_parts(history, events, scratch, engine, first=(own.coverage.events.min(initial=2**60) - 1) * history.tick)
    by_part = zip(source.parts, own.parts, files, strict=True)
    parts = [replace(part, added=file) for part, stored, file in by_part if stored.n_events]
    return replace(source, parts=parts), history.holes(model.state.coverage + earlier.coverage, own.coverage)
