"""History features for tables in parts. A shuffle brings each entity's events to one task, and its answers go back."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Self

import numpy as np

from rarebird.arrays import Floats32, Ints, Words
from rarebird.data.shuffle import Records, Shuffle, read_ranges
from rarebird.engine import Engine
from rarebird.features.history.coverage import Coverage
from rarebird.features.history.events import EventLayout, ranked, times_in
from rarebird.features.history.in_memory import MOST_PARTITIONS, PARTITION_EVENTS, is_usable, partitions_of
from rarebird.features.history.past import distinct
from rarebird.features.history.plan import Grouping, History
from rarebird.io import Location
from rarebird.kernels.hashing import rehash
from rarebird.kernels.history.ordering import (
    ASKED,
    ASKED_RANK,
    CONTENT,
    LABEL,
    LABEL_BITS,
    ONLY_ASKED,
    TAG,
    TIME,
    add_rows,
    finite_columns,
    scatter_columns,
)
from rarebird.kernels.keys import KeyIndex

_NEARBY_EVENTS, _STATE_EVENTS = 2_000_000, 1_000_000
_FEW_ASKED = 250_000  # Then only the events of their entities are shuffled.
_ROW_BITS = 32  # An address is a part's number and a row's.


@dataclass(frozen=True)
class EventPart:
    """A file of events. If it has a place for answers, its rows' features are written there, as an Arrow table."""

    file: Location
    n_events: int
    rank: int = ASKED_RANK  # Where sources differ on an event, the highest is right.
    answers: Location | None = None
    rows: Ints | None = None  # Ascending, if not all are asked about.

    @property
    def n_asked(self) -> int:
        return 0 if not self.answers else self.n_events if self.rows is None else self.rows.size

    @property
    def asked(self) -> Ints | slice:
        return slice(self.n_asked) if self.rows is None else self.rows

    def tagged(self, number: int) -> Words:
        events = self.file.read_array()
        tags, addresses = events[:, TAG], np.arange(self.n_asked, dtype=np.uint64) + np.uint64(number << _ROW_BITS)
        of_asked = tags[self.asked] | ASKED | addresses << np.uint64(LABEL_BITS)
        if self.n_asked < self.n_events:
            ranked(events, self.rank)
        tags[self.asked] = of_asked
        return events


@dataclass(frozen=True)
class StoredEvents:
    """Some files of events, and the times that they cover."""

    parts: list[EventPart] = field(default_factory=list)
    coverage: Coverage = field(default_factory=Coverage)

    @classmethod
    def write(cls, events: Words, file: Location, tick: float) -> Self:
        file.write_array(events)
        return cls([EventPart(file, len(events))], Coverage.of(events, tick))

    def __add__(self, other: StoredEvents) -> StoredEvents:
        return StoredEvents(self.parts + other.parts, self.coverage + other.coverage)

    def ranked(self, rank: int) -> list[EventPart]:
        return [replace(part, rank=rank) for part in self.parts]

    def then(self, later: StoredEvents) -> StoredEvents:
        """Both. Where they differ on an event, the later are right."""
        rank = max((part.rank for part in self.parts), default=ASKED_RANK) + 1
        return self + replace(later, parts=later.ranked(rank))

    def asking(self, answers: Sequence[Location]) -> list[EventPart]:
        return [replace(part, answers=file) for part, file in zip(self.parts, answers, strict=True)]

    def read(self, layout: EventLayout) -> Words:
        return np.concatenate([layout.no_events(), *(part.file.read_array() for part in self.parts)])

    def copied(self, folder: Location) -> Self:
        for part in self.parts:
            part.file.copy(folder / part.file.name)
        return replace(self, parts=[replace(part, file=folder / part.file.name) for part in self.parts])


def _as_records(events: Words) -> Records:
    return events.view([("words", np.uint64, (events.shape[1],))])[:, 0]


def _asked_keys(grouping: Grouping, part: EventPart) -> Words:
    return np.unique(grouping.keys(part.file.read_array()[part.asked]))


def _route(
    grouping: Grouping, since: float, wanted: Words | None, n_partitions: int, numbered: tuple[int, EventPart]
) -> tuple[Records, Ints]:
    number, part = numbered
    events = part.tagged(number)
    is_sent = is_usable(events, keys := grouping.keys(events))
    is_sent &= times_in(events) >= since
    if wanted is not None:
        is_sent &= KeyIndex(wanted).find(keys) < wanted.size
    if not is_sent.all():
        events, keys = events.compress(is_sent, axis=0), keys[is_sent]
    partitions = partitions_of(keys, n_partitions)
    if grouping.asks_everywhere:
        questions = events[is_asked := events[:, TAG] >= ASKED]
        events[is_asked, TAG] = questions[:, TAG] & LABEL | np.uint64(ASKED_RANK << LABEL_BITS)
        questions[:, TAG] |= ONLY_ASKED
        events = np.concatenate([events, *[questions] * n_partitions])
        partitions = np.append(partitions, np.repeat(np.arange(n_partitions), len(questions)))
    return _as_records(events), partitions


def _answer_record(grouping: Grouping) -> np.dtype[np.void]:
    return np.dtype([("row", np.int64), ("outputs", grouping.dtype, (grouping.n_outputs,))])


def _answer(grouping: Grouping, n_parts: int, folder: Location, partition: int, records: Records) -> Ints:
    """Write the asked rows' outputs in the order of their addresses. Returns where each part's start."""
    events = records["words"]
    is_asked = events[:, TAG] >= ASKED
    addresses = ((events[:, TAG][is_asked] & ~(ASKED | ONLY_ASKED)) >> np.uint64(LABEL_BITS)).view(np.int64)
    answers = np.empty(addresses.size, _answer_record(grouping))
    if addresses.size:
        rows, outputs = grouping.outputs(events)
        scatter_columns(outputs, (np.cumsum(is_asked) - 1)[rows], answers["outputs"])
        answers["row"] = addresses & (1 << _ROW_BITS) - 1
        (folder / str(partition)).write_bytes(answers.view(np.uint8).data)
    return np.searchsorted(addresses, np.arange(n_parts + 1) << _ROW_BITS)


def _shuffle(grouping: Grouping, since: float, parts: Sequence[EventPart], folder: Location, engine: Engine) -> Ints:
    """Returns (n_partitions, n_parts + 1): where each part's answers lie in each partition's file."""
    n_events, n_asked, wanted = sum(part.n_events for part in parts), sum(part.n_asked for part in parts), None
    n_partitions = min(MOST_PARTITIONS, math.ceil(n_events / PARTITION_EVENTS))
    if grouping.asks_everywhere:
        n_partitions = math.ceil(n_events / _NEARBY_EVENTS)
    elif n_asked <= _FEW_ASKED < n_events:
        asked = [part for part in parts if part.n_asked]
        wanted = np.unique(np.concatenate(engine.map(partial(_asked_keys, grouping), asked)))
    record, route = (
        _as_records(grouping.layout.no_events()).dtype,
        partial(_route, grouping, since, wanted, n_partitions),
    )
    answer = partial(_answer, grouping, len(parts), folder)
    return np.array(Shuffle(record, n_events, n_partitions, route).run(list(enumerate(parts)), answer, folder, engine))


def _gather(grouping: Grouping, folder: Location, bounds: Ints, n_asked: int) -> Floats32:
    """(n_features, n_asked). bounds: (n_partitions, 2)."""
    outputs, is_answered = np.zeros((n_asked, grouping.n_outputs), grouping.dtype), np.zeros(n_asked, bool)
    answers = read_ranges(folder, _answer_record(grouping), *bounds.T)
    add_rows(answers["outputs"], answers["row"], outputs)
    is_answered[answers["row"]] = True
    outputs[~is_answered] = np.nan
    return finite_columns(grouping.finish(outputs.T).T)


def _write_answers(history: History, folder: Location, item: tuple[EventPart, list[Ints]]) -> None:
    part, by_grouping = item
    assert part.answers
    numbered = enumerate(zip(history.groupings, by_grouping, strict=True))
    features = [_gather(grouping, folder / str(i), bounds, part.n_asked) for i, (grouping, bounds) in numbered]
    part.answers.write_arrow(history.as_table(features))


def answer_parts(
    history: History, parts: Sequence[EventPart], beside: Location, engine: Engine, first: float = -math.inf
) -> None:
    """Write the features of every asked row, from the events of all parts. first: no asked row is earlier."""
    if not any(part.n_asked for part in parts):
        return
    with beside.temporary() as folder:
        bounds = [
            _shuffle(each, first - history.reach, parts, folder / str(i), engine)
            for i, each in enumerate(history.groupings)
        ]
        items = [(part, [each[:, i : i + 2] for each in bounds]) for i, part in enumerate(parts) if part.n_asked]
        engine.map(partial(_write_answers, history, folder), items)


def _recent(since: float, labelled_until: float, n_partitions: int, part: EventPart) -> tuple[Records, Ints]:
    events = part.file.read_array()
    events = events.compress(times_in(events) >= since, axis=0)
    events[times_in(events) > labelled_until, TAG] = 0
    return _as_records(events), partitions_of(rehash(events[:, CONTENT] + events[:, TIME], np.uint64(0)), n_partitions)


def _write_state(history: History, folder: Location, partition: int, records: Records) -> StoredEvents:
    return StoredEvents.write(distinct(history.layout, records["words"]), folder / f"{partition:06}.npy", history.tick)


def keep_recent(
    history: History, events: StoredEvents, labelled_until: float | None, folder: Location, engine: Engine
) -> StoredEvents:
    """Write the events that later rows can need. The files depend on the events alone, and not on their order."""
    until = events.coverage.last_steady_tick * history.tick
    share = history.reach / max(history.reach, until - history.since) if math.isfinite(history.reach) else 1
    n_events = math.ceil(share * sum(part.n_events for part in events.parts))
    n_partitions, record = math.ceil(n_events / _STATE_EVENTS), _as_records(history.layout.no_events()).dtype
    recent = partial(
        _recent, until - history.reach, math.inf if labelled_until is None else labelled_until, n_partitions
    )
    write = partial(_write_state, history, folder)
    return sum(Shuffle(record, n_events, n_partitions, recent).run(events.parts, write, folder, engine), StoredEvents())
