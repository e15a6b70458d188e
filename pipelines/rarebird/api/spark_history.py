"""History features for a Spark frame. Its rows are grouped by each entity in turn, with those of any history."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rarebird.api.frames import column_names, library_of
from rarebird.api.history import LiveHistory, events_in_table, named_columns
from rarebird.arrays import Words
from rarebird.errors import warn
from rarebird.features.history.coverage import Coverage
from rarebird.features.history.events import ranked
from rarebird.model.earlier_files import refuse_absent
from rarebird.model.folder import Model

_N_BUCKETS = 256
_EVENT, _ORDER = "event", "position"  # A row of the history has no position.


def _unpacked(column: pa.ChunkedArray | pa.Array, n_words: int) -> Words:
    return pc.list_flatten(column).to_numpy().view(np.uint64).reshape(-1, n_words).copy()


def _with_events(shared: Any, names: dict[str, str], batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Adds each row's event, and its bucket in each grouping. names: from the model's to the batch's."""
    model, live, _ = shared.value
    history = live.memory.history
    for batch in batches:
        events = events_in_table(model, pa.table({name: batch[given] for name, given in names.items()}), 1)
        offsets = np.arange(len(events) + 1, dtype=np.int32) * events.shape[1]
        batch = batch.append_column(_EVENT, pa.ListArray.from_arrays(offsets, events.view(np.int64).ravel()))
        for number, grouping in enumerate(history.groupings):
            keys = grouping.keys(events) >> np.uint64(32)
            buckets = keys % np.uint64(1 if grouping.asks_everywhere else _N_BUCKETS)
            batch = batch.append_column(f"bucket{number}", pa.array(buckets.astype(np.int32)))
        yield batch


def _with_features(shared: Any, number: int, table: pa.Table) -> pa.Table:
    _, live, known = shared.value
    history = live.memory.history
    events, is_asked = _unpacked(table[_EVENT], history.layout.n_words), table[_ORDER].is_valid().to_numpy()
    more = [*known, ranked(events[~is_asked], live.memory.next_rank())]
    features = np.zeros((len(history.groupings[number].features), len(events)), np.float32)
    features[:, is_asked] = live.memory.features(history.groupings[number], events[is_asked], more)
    for i, column in enumerate(features):
        table = table.append_column(f"h{number}_{i}", pa.array(column))
    return table


def _ticks(n_words: int, tick: float, batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        coverage = Coverage.of(_unpacked(batch[_EVENT], n_words), tick)
        yield pa.record_batch({"events": [coverage.events], "labels": [coverage.labels]})


def with_history_columns(model: Model, live: LiveHistory, plain: Any, names: dict[str, str], more: Any) -> Any:
    """The frame in its order, with the history features last. names: from the model's columns to the frame's.

    The times are read at once, to warn of any hole.
    """
    from pyspark.sql import functions, types

    from rarebird.engine.spark_tables import by_position

    history, is_spark = live.memory.history, library_of(more) == "pyspark"
    known = [] if more is None or is_spark else [ranked(live.events(more), live.memory.next_rank())]
    shared = plain.sparkSession.sparkContext.broadcast((model, live, known))
    buckets = [f"bucket{number}" for number in range(len(history.groupings))]

    def widened(frame: Any, fields: Sequence[tuple[str, Any]]) -> Any:
        return types.StructType([*frame.schema.fields, *(types.StructField(*field) for field in fields)])

    def with_events(frame: Any, named: dict[str, str]) -> Any:
        fields = [(_EVENT, types.ArrayType(types.LongType())), *((name, types.IntegerType()) for name in buckets)]
        return frame.mapInArrow(partial(_with_events, shared, named), widened(frame, fields))

    def coverage_of(frame: Any) -> Coverage:
        task = partial(_ticks, history.layout.n_words, history.tick)
        rows = frame.select(_EVENT).mapInArrow(task, "events array<long>, labels array<long>").collect()
        return sum((Coverage(*(np.array(each, np.int64) for each in row)) for row in rows), Coverage())

    rows = with_events(plain.withColumn(_ORDER, functions.monotonically_increasing_id()), names)
    covered, asked = sum((Coverage.of(each, history.tick) for each in known), live.memory.coverage), coverage_of(rows)
    if is_spark:
        given = named_columns(more, history.layout.columns_in(history.layout.optional_columns))
        refuse_absent(model, list(given), "The history")
        others = by_position(more, list(given.values()))
        others = with_events(others, dict(zip(given, column_names(others), strict=True))).select(_EVENT, *buckets)
        rows, covered = rows.unionByName(others, allowMissingColumns=True), covered + coverage_of(others)
    for note in history.holes(covered, asked):
        warn(note)
    added = list[str]()
    for number, grouping in enumerate(history.groupings):
        added += (new := [f"h{number}_{i}" for i in range(len(grouping.features))])
        schema = widened(rows, [(name, types.FloatType()) for name in new])
        rows = rows.groupBy(buckets[number]).applyInArrow(_as_function(shared, number), schema)
    in_order = [added[history.grouped_names.index(name)] for name in history.names]
    return rows.where(rows[_ORDER].isNotNull()).orderBy(_ORDER).select(*plain.columns, *in_order)


def _as_function(shared: Any, number: int) -> Any:
    """Spark tells by the number of its arguments what to pass."""
    return lambda table: _with_features(shared, number, table)
