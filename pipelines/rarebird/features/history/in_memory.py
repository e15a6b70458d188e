"""History features for events that are all in memory."""

from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa

from rarebird.arrays import Bools, Floats32, Ints, Words
from rarebird.engine import Engine, ThreadEngine
from rarebird.features.history.events import times_in
from rarebird.features.history.plan import Grouping, History
from rarebird.kernels.history.ordering import ASKED, TAG, finite_columns, scatter_columns

PARTITION_EVENTS, MOST_PARTITIONS = 40_000, 200  # So few sort within the cache, but in files each costs reads.


def is_usable(events: Words, keys: Words) -> Bools:
    """A row with no time, or no value of the entity, has no history and is part of none."""
    return (keys != 0) & ~np.isnan(times_in(events))


def partitions_of(keys: Words, n_partitions: int) -> Ints:
    return ((keys >> np.uint64(32)) * np.uint64(n_partitions) >> np.uint64(32)).view(np.int64)


def features_in_memory(
    grouping: Grouping, known: Sequence[Words], asked: Words, engine: Engine | None = None
) -> Floats32:
    """(n_features, n_asked). The asked rows are events too. engine: of threads, to share many events among."""
    events = np.concatenate([asked, *known])
    events[: len(asked), TAG] |= ASKED
    keys, features = grouping.keys(events), np.full((len(asked), len(grouping.features)), np.nan, np.float32)
    usable = is_usable(events, keys).nonzero()[0]

    def answer(places: Ints) -> None:
        rows, outputs = grouping.outputs(events.take(places, axis=0))
        scatter_columns(grouping.finish(outputs), places[rows], features)  # type: ignore[arg-type]

    n_partitions = min(MOST_PARTITIONS, usable.size // PARTITION_EVENTS)
    if engine and n_partitions > 1 and grouping.word is not None:
        partitions = partitions_of(keys, n_partitions).astype(np.uint8)[usable]
        engine.map(
            answer, np.split(usable[np.argsort(partitions, kind="stable")], np.cumsum(np.bincount(partitions))[:-1])
        )
    else:
        answer(usable)
    return finite_columns(features)


def table_in_memory(history: History, features_of: Callable[[Grouping, Engine], Floats32]) -> pa.Table:
    """The groupings run side by side, since each has steps that only one thread can do."""
    with ThreadEngine() as shared, ThreadEngine() as by_grouping:
        return history.as_table(by_grouping.map(lambda grouping: features_of(grouping, shared), history.groupings))
