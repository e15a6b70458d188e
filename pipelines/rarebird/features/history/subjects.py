"""What a window can sum up: the events themselves, a number, a category, one of its values, the label, or the place.

Each gives `STATISTICS`, by name with their wording, and `over(past)`, which works them out for a window's ranges.
Those in `AGAINST_BASELINE` hold the window against a longer one, of which they are given the first events.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal, Self

import numpy as np
from pydantic import Field

from rarebird.arrays import Bools, Floats, Ints32
from rarebird.features.history.past import Past
from rarebird.kernels.history import windows as kernels
from rarebird.kernels.history.nearby import EARTH_KM

Statistics = dict[str, Callable[[], Floats]]
Summary = Callable[[Ints32, Ints32, Ints32], Statistics]
AGAINST_BASELINE = ("burst", "trend", "new")
_TAIL = 0.001


def _latest(firsts: Ints32, ends: Ints32) -> Ints32:
    return np.where(ends > firsts, ends - 1, np.int32(-1))


def _since(past: Past, events: Ints32) -> Floats:
    return past.asked_times - kernels.values_at(past.times, events)


@dataclass(frozen=True)
class Events:
    """The events themselves."""

    kind: Literal["events"] = "events"
    STATISTICS: ClassVar = {
        "count": "events {of_entity} {window}",
        "burst": "events {of_entity} {window} as a share of those {baseline}",
        "since_last": "time since the last event {of_entity} {window}",
        "since_first": "time since the first event {of_entity} {window}",
    }

    def over(self, past: Past) -> Summary:
        return lambda firsts, ends, baseline: {
            "count": lambda: np.subtract(ends, firsts, dtype=np.float64),
            "burst": lambda: (ends - firsts) / (ends - baseline),
            "since_last": lambda: _since(past, _latest(firsts, ends)),
            "since_first": lambda: _since(past, np.where(ends > firsts, firsts, np.int32(-1))),
        }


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
        "change": "change in {it.column} since the last event {of_entity} {window}",
    }

    @classmethod
    def of(cls, column: str, numbers: Floats) -> Self:
        known = numbers[np.isfinite(numbers)]
        middle = float(np.median(known)) if known.size else 0.0
        apart = np.abs(known - middle)
        spread = np.quantile(apart[apart > 0], 1 - _TAIL) if apart.any() else 1.0
        scale = 2.0 ** math.ceil(math.log2(spread))
        step = scale / kernels.STEPS  # A centre of whole steps keeps a sum of zeros at 0.
        return cls(column, round(middle / step) * step, scale)

    def over(self, past: Past) -> Summary:
        numbers, own = past.numbers(self.column)
        totals = kernels.running_totals(numbers, self.centre, self.scale)

        def summary(firsts: Ints32, ends: Ints32, baseline: Ints32) -> Statistics:
            sums, means, spreads = kernels.window_moments(totals, firsts, ends, self.centre, self.scale)

            def trend() -> Floats:
                _, usual, usual_spreads = kernels.window_moments(totals, baseline, ends, self.centre, self.scale)
                return (means - usual) / usual_spreads

            return {
                "ratio": lambda: own / means,
                "deviations": lambda: (own - means) / spreads,
                "mean": lambda: means,
                "sum": lambda: sums,
                "spread": lambda: spreads,
                "highest": lambda: kernels.window_maxima(numbers, firsts, ends),
                "lowest": lambda: -kernels.window_maxima(-numbers, firsts, ends),
                "over_highest": lambda: own / kernels.window_maxima(numbers, firsts, ends),
                "trend": trend,
                "change": lambda: own - kernels.values_at(numbers, _latest(firsts, ends)),
            }

        return summary


@dataclass(frozen=True)
class Kinds:
    """A column of categories or ids."""

    column: str
    kind: Literal["kinds"] = "kinds"
    STATISTICS: ClassVar = {
        "repeats": "events {of_entity} with this {it.column} {window}",
        "distinct": "different values of {it.column} {for_entity} {window}",
        "new": "values of {it.column} {for_entity} {window} that had not come before {baseline}",
        "share": "share of events {of_entity} with this {it.column} {window}",
    }

    def over(self, past: Past) -> Summary:
        values, own = past.keys(self.column)
        places, n_places = kernels.number_values(values, own)

        def count(firsts: Ints32, ends: Ints32) -> Floats:
            return kernels.window_values(places, n_places, firsts, ends)

        def summary(firsts: Ints32, ends: Ints32, baseline: Ints32) -> Statistics:
            distinct, repeats = count(firsts, ends)
            return {
                "repeats": lambda: repeats,
                "distinct": lambda: distinct,
                "new": lambda: count(baseline, ends)[0] - count(baseline, firsts)[0],
                "share": lambda: repeats / (ends - firsts),
            }

        return summary


_OF_HITS = {
    "rate": "rate of {it.text} {for_entity} {window}",
    "hits": "events {of_entity} with {it.text} {window}",
    "streak": "latest events in a row {of_entity} with {it.text} {window}",
    "since_hit": "time since the last event {of_entity} with {it.text} {window}",
    "since_first_hit": "time since the first event {of_entity} with {it.text} {window}",
    "since_miss": "time since the last event {of_entity} without {it.text} {window}",
}


def _of_hits(past: Past, is_hit: Bools, is_known: Bools) -> Summary:
    hits, known, is_miss = kernels.running_counts(is_hit), kernels.running_counts(is_known), is_known & ~is_hit

    def summary(firsts: Ints32, ends: Ints32, baseline: Ints32) -> Statistics:
        def streak() -> Floats:
            return kernels.differences(hits, np.maximum(firsts, kernels.last_flagged(is_miss, firsts, ends)), ends)

        return {
            "rate": lambda: kernels.differences(hits, firsts, ends) / kernels.differences(known, firsts, ends),
            "hits": lambda: kernels.differences(hits, firsts, ends),
            "streak": streak,
            "since_hit": lambda: _since(past, kernels.last_flagged(is_hit, firsts, ends)),
            "since_first_hit": lambda: _since(past, kernels.first_flagged(is_hit, firsts, ends)),
            "since_miss": lambda: _since(past, kernels.last_flagged(is_miss, firsts, ends)),
        }

    return summary


@dataclass(frozen=True)
class Flag:
    """Whether a column has one value."""

    column: str
    value: int  # Its hash.
    text: str
    kind: Literal["flag"] = "flag"
    STATISTICS: ClassVar = _OF_HITS

    def over(self, past: Past) -> Summary:
        values = past.keys(self.column)[0]
        return _of_hits(past, values == np.uint64(self.value), values != 0)


@dataclass(frozen=True)
class Label:
    """Whether the label is one class. It is known `lag` after its event."""

    code: int
    text: str
    lag: float
    kind: Literal["label"] = "label"
    STATISTICS: ClassVar = _OF_HITS

    def over(self, past: Past) -> Summary:
        return _of_hits(past, past.labels == self.code + 1, past.labels > 0)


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

    def over(self, past: Past) -> Summary:
        degrees, own = zip(past.numbers(self.latitude), past.numbers(self.longitude), strict=True)

        def summary(firsts: Ints32, ends: Ints32, baseline: Ints32) -> Statistics:
            latest = _latest(firsts, ends)
            chords = on_sphere(*own) - on_sphere(*(kernels.values_at(each, latest) for each in degrees))
            km = 2 * EARTH_KM * np.arcsin(np.minimum(1, np.linalg.norm(chords, axis=1) / 2))
            return {"distance": lambda: km, "speed": lambda: km / _since(past, latest)}

        return summary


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
