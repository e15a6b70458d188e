"""What a window can sum up: the events themselves, a number, a category, one of its values, the label, or the place.

Each has `STATISTICS`, by name with their wording. Those in `AGAINST_BASELINE` hold the window against a longer one.
"""

import math
from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal, Self

import numpy as np
from pydantic import Field

from rarebird.arrays import Floats, Floats32, Ints, Ints32
from rarebird.features.history.past import Past
from rarebird.kernels.history import statistics
from rarebird.kernels.history.windows import STEPS

Work = tuple[Ints32, Ints, Floats32]  # The edges, the plan and the output of `kernels.history.statistics`.
AGAINST_BASELINE = ("burst", "trend", "unsteadiness", "new")
_TAIL = 0.001


@dataclass(frozen=True)
class Events:
    """The events themselves."""

    kind: Literal["events"] = "events"
    STATISTICS: ClassVar = {
        "count": "events {of_entity} {window}",
        "burst": "events {of_entity} {window} as a share of those {baseline}",
        "since_last": "time since the last event {of_entity} {window}",
        "rhythm": "time since the last event {of_entity} over that between its last two {window}",
        "since_first": "time since the first event {of_entity} {window}",
    }

    def summarise(self, past: Past, work: Work) -> None:
        statistics.of_events(past.times, past.asked_times, *work)


@dataclass(frozen=True)
class Quantity:
    """A column of numbers. They are added as whole steps of their scale, up to 1,024 scales from the centre."""

    column: str
    centre: float
    scale: float
    kind: Literal["quantity"] = "quantity"
    STATISTICS: ClassVar = {
        "ratio": "{it.column} over its mean {for_entity} {window}",
        "deviations": "{it.column} in standard deviations from its mean {for_entity} {window}",
        "mean": "mean {it.column} {of_entity} {window}",
        "sum": "total {it.column} {of_entity} {window}",
        "spread": "standard deviation of {it.column} {for_entity} {window}",
        "highest": "highest {it.column} {of_entity} {window}",
        "lowest": "lowest {it.column} {of_entity} {window}",
        "over_highest": "{it.column} over its highest {for_entity} {window}",
        "trend": "mean {it.column} {of_entity} {window} in standard deviations from that {baseline}",
        "unsteadiness": "standard deviation of {it.column} {for_entity} {window} over that {baseline}",
        "change": "change in {it.column} since the last event {of_entity} {window}",
    }

    @classmethod
    def of(cls, column: str, numbers: Floats) -> Self:
        known = numbers[np.isfinite(numbers)]
        middle = float(np.median(known)) if known.size else 0.0
        apart = np.abs(known - middle)
        spread = np.quantile(apart[apart > 0], 1 - _TAIL) if apart.any() else 1.0
        scale = 2.0 ** math.ceil(math.log2(spread))
        step = scale / STEPS  # A centre of whole steps keeps a sum of zeros at 0.
        return cls(column, round(middle / step) * step, scale)

    def summarise(self, past: Past, work: Work) -> None:
        numbers, own = past.numbers(self.column)
        statistics.of_quantity(numbers, own, self.centre, self.scale, *work)


@dataclass(frozen=True)
class Kinds:
    """A column of categories or ids."""

    column: str
    kind: Literal["kinds"] = "kinds"
    STATISTICS: ClassVar = {
        "repeats": "events {of_entity} with this {it.column} {window}",
        "distinct": "different values of {it.column} {for_entity} {window}",
        "new": "values of {it.column} {for_entity} {window} that had not come before {baseline}",
        "since_met": "time since the last event {of_entity} with this {it.column} {window}",
        "share": "share of events {of_entity} with this {it.column} {window}",
    }

    def summarise(self, past: Past, work: Work) -> None:
        values, own = past.keys(self.column)
        statistics.of_kinds(past.times, past.asked_times, values, own, *work)


_OF_HITS = {
    "rate": "rate of {it.text} {for_entity} {window}",
    "hits": "events {of_entity} with {it.text} {window}",
    "streak": "latest events in a row {of_entity} with {it.text} {window}",
    "since_hit": "time since the last event {of_entity} with {it.text} {window}",
    "since_first_hit": "time since the first event {of_entity} with {it.text} {window}",
    "since_miss": "time since the last event {of_entity} without {it.text} {window}",
}


@dataclass(frozen=True)
class Flag:
    """Whether a column has one value."""

    column: str
    value: int  # Its hash.
    text: str  # For names, which quote no category.
    written: str
    kind: Literal["flag"] = "flag"
    STATISTICS: ClassVar = _OF_HITS

    def summarise(self, past: Past, work: Work) -> None:
        values = past.keys(self.column)[0]
        is_hit = values == np.uint64(self.value)
        statistics.of_hits(past.times, past.asked_times, is_hit, (values != 0) & ~is_hit, *work)


@dataclass(frozen=True)
class Label:
    """Whether the label is one class. It is known `lag` after its event."""

    code: int
    text: str
    lag: float
    kind: Literal["label"] = "label"
    STATISTICS: ClassVar = _OF_HITS

    def summarise(self, past: Past, work: Work) -> None:
        is_hit = past.labels == self.code + 1
        statistics.of_hits(past.times, past.asked_times, is_hit, (past.labels != 0) & ~is_hit, *work)


def on_sphere(latitudes: Floats, longitudes: Floats) -> Floats:
    """(n, 3): points on the unit sphere."""
    north, east = np.radians(latitudes), np.radians(longitudes)
    return np.column_stack([np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)])


@dataclass(frozen=True)
class Place:
    """Two columns of degrees."""

    latitude: str
    longitude: str
    kind: Literal["place"] = "place"
    STATISTICS: ClassVar = {
        "distance": "km by {it.latitude} and {it.longitude} from the last event {of_entity} {window}",
        "speed": "speed by {it.latitude} and {it.longitude} since the last event {of_entity} {window}",
    }

    def summarise(self, past: Past, work: Work) -> None:
        points, own = map(on_sphere, past.numbers(self.latitude), past.numbers(self.longitude), strict=True)
        statistics.of_places(past.times, past.asked_times, points, own, *work)


Subject = Annotated[Events | Quantity | Kinds | Flag | Label | Place, Field(discriminator="kind")]


def lag_of(subject: Subject) -> float:
    return subject.lag if isinstance(subject, Label) else 0


def keys_of(subject: Subject) -> list[str]:
    """The columns whose hashes it reads."""
    return [subject.column] if isinstance(subject, Kinds | Flag) else []


def numbers_of(subject: Subject) -> list[str]:
    if isinstance(subject, Place):
        return [subject.latitude, subject.longitude]
    return [subject.column] if isinstance(subject, Quantity) else []
