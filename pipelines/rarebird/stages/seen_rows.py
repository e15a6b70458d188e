"""Which rows a model was trained or tuned on, in a form that can be asked of a later table."""

import base64
import zlib
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Self

import numpy as np

from rarebird.arrays import Bools
from rarebird.errors import InputError, listing
from rarebird.methods.columns import Column
from rarebird.methods.splitting import NO_BUCKET
from rarebird.stages.ingest import Table
from rarebird.stages.placing import Placing, Timeline, read_times
from rarebird.stages.schema import Schema
from rarebird.storage.ingested import Part


def _shown(time: float, column: Column) -> str | float:
    return datetime.fromtimestamp(round(time), UTC).isoformat() if column.kind == "date" else time


def describe_seen(is_seen: Bools, schema: Schema, seed: int, timeline: Timeline | None) -> dict[str, Any]:
    """is_seen: by bucket. Gives a span of time, or else the buckets with the rule that fills them."""
    if timeline:
        first, last = timeline.start + (np.flatnonzero(is_seen)[[0, -1]] + [0, 1]) * timeline.bucket_width
        span = [_shown(float(time), timeline.column) for time in (first, last)]
        return {"time": timeline.column.name, "span": span, "until": float(last)}
    group = schema.column_for("split.group")
    return {
        "seed": seed,
        "group": group.name if group else None,
        "keyed": [column.name for column in schema.features],
        "buckets": base64.b64encode(zlib.compress(np.packbits(is_seen).tobytes())).decode(),
    }


@dataclass(frozen=True)
class Unseen:
    """Tells which of a table's rows a model cannot have seen."""

    rule: tuple[Column, float] | tuple[Placing, Bools]

    @classmethod
    def of(cls, seen: dict[str, Any], table: Table, schema: Schema) -> Self:
        columns = {column.name: column for column in schema.columns}
        needed = [seen["time"]] if "time" in seen else [*seen["keyed"], *filter(None, [seen["group"]])]
        if absent := [name for name in needed if name not in columns]:
            raise InputError(f"the table lacks {listing(absent)}, by which its rows were split")
        if "time" in seen:
            return cls((columns[seen["time"]], seen["until"]))
        placing = Placing.of(table, schema, seen["seed"], [columns[name] for name in seen["keyed"]])
        is_seen = np.unpackbits(np.frombuffer(zlib.decompress(base64.b64decode(seen["buckets"])), np.uint8))
        return cls((placing.by(columns.get(seen["group"]), None), is_seen.astype(bool)))

    def in_part(self, part: Part) -> Bools:
        by, seen = self.rule
        if isinstance(by, Column):
            return read_times(by, part) > seen
        buckets = by.place(part)[1]
        return (buckets != NO_BUCKET) & ~np.asarray(seen)[buckets]
