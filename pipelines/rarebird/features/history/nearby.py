"""A mean of the label or a number over earlier rows, each weighted by how near it is in place, day and hour.

This is Nadaraya and Watson's estimate, with Gaussian kernels.
"""

import math
from dataclasses import dataclass, replace
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from rarebird.arrays import Floats, Floats32, Ints, Words
from rarebird.errors import InputError
from rarebird.features.history.events import EventLayout
from rarebird.features.history.past import Past
from rarebird.features.history.subjects import Label, Place, Quantity, lag_of, numbers_of, on_sphere
from rarebird.features.history.windows import in_words
from rarebird.io.parsing.clocks import SECONDS_A_DAY
from rarebird.kernels.hashing import rehash
from rarebird.kernels.history.nearby import EARTH_KM, weighted_sums
from rarebird.kernels.history.ordering import CONTENT
from rarebird.kernels.keys import number_keys

_DAYS, _MINUTES = 365, 1440
_COARSE_WIDTHS, _ALL_WIDTHS = 3.0, 28.0  # Past the second, a weight is 0 as a double.
_MOST_PAIRS = 5e10  # Of an asked row and a cell, in one task: some minutes' work.


def _rounded(values: Floats, step: float) -> Floats:
    return np.round(values / step) * step + 0.0


def _place_keys(latitudes: Floats, longitudes: Floats) -> Words:
    return rehash(rehash(latitudes.view(np.uint64), np.uint64(0)) + longitudes.view(np.uint64), np.uint64(1))


@dataclass(frozen=True)
class Nearby:
    """A kernel with no width takes no part. With no length, all earlier rows count."""

    subject: Annotated[Quantity | Label, Field(discriminator="kind")]
    place: Place | None = None
    km: float | None = None
    days: float | None = None
    hours: float | None = None
    is_sum: bool = False  # Of the kernels, and not their product.
    length: float | None = None
    is_coarse: bool = False  # Rows are moved to a grid of half widths, and count only within three widths of place.
    given_name: str | None = None
    kind: Literal["nearby"] = "nearby"

    @property
    def keys(self) -> list[str]:
        return []

    @property
    def numbers(self) -> list[str]:
        return numbers_of(self.subject) + (numbers_of(self.place) if self.place else [])

    @property
    def columns(self) -> list[str]:
        return self.numbers

    @property
    def reach(self) -> float:
        return (self.length or math.inf) + lag_of(self.subject)

    def name(self, layout: EventLayout) -> str:
        widths = {"km": self.km, "days of the year": self.days, "hours of the day": self.hours}
        near = (" or " if self.is_sum else " and ").join(f"{width:g} {unit}" for unit, width in widths.items() if width)
        what = f"rate of {self.subject.text}" if isinstance(self.subject, Label) else f"mean {self.subject.column}"
        window = f" in {in_words(self.length, layout)}" if self.length else ""
        return self.given_name or f"{what} within about {near}{window}"

    @property
    def _products(self) -> list[Nearby]:
        """Those whose sums add up to its own."""
        none = replace(self, place=None, km=None, days=None, hours=None)
        alone = [replace(none, place=self.place, km=self.km), replace(none, days=self.days)]
        alone.append(replace(none, hours=self.hours))
        return [each for each in alone if each.km or each.days or each.hours] if self.is_sum else [self]

    def _degrees(self, past: Past) -> list[list[Floats]]:
        """Latitudes and longitudes: of the events, and of the asked rows."""
        if not (self.place and self.km):
            return [[np.zeros_like(times)] * 2 for times in (past.times, past.asked_times)]
        step = math.degrees(self.km / 2 / EARTH_KM)
        both = zip(past.numbers(self.place.latitude), past.numbers(self.place.longitude), strict=True)
        return [[_rounded(each, step) if self.is_coarse else each for each in pair] for pair in both]

    def _moments(self, times: Floats) -> Ints:
        """(n, 2): the day of the year and the minute of the day, each 0 if it has no kernel."""
        moments = np.zeros((times.size, 2), np.int64)
        if self.days:
            dates = (times // SECONDS_A_DAY).astype("datetime64[D]")
            days = (dates - dates.astype("datetime64[Y]")).astype(np.int64)
            moments[:, 0] = _rounded(days, self.days / 2 if self.is_coarse else 1) % _DAYS
        if self.hours:
            moments[:, 1] = _rounded(times % SECONDS_A_DAY // 60, self.hours * 30 if self.is_coarse else 1) % _MINUTES
        return moments

    def _weights_by_apart(self) -> Floats:
        apart = np.arange(_MINUTES)
        days, hours = np.minimum(apart, abs(_DAYS - apart)), np.minimum(apart, _MINUTES - apart) / 60
        return np.exp(-(np.array([days / (self.days or math.inf), hours / (self.hours or math.inf)]) ** 2))

    def _units(self, past: Past) -> Floats:
        if isinstance(self.subject, Label):
            return np.where(past.labels > 0, past.labels == self.subject.code + 1, np.nan)
        return (past.numbers(self.subject.column)[0] - self.subject.centre) / self.subject.scale

    def _product_sums(self, past: Past) -> Floats:
        degrees, asked_degrees = self._degrees(past)
        distinct, place_of = number_keys(_place_keys(*degrees))
        examples = np.empty(distinct.size, np.int64)
        examples[place_of] = np.arange(place_of.size)
        days, minutes = self._moments(past.times).T
        numbered, cell_of = np.unique(
            (place_of.astype(np.int64) * _DAYS + days) * _MINUTES + minutes, return_inverse=True
        )
        if numbered.size * past.asked_times.size > _MOST_PAIRS:
            raise InputError(
                f'The nearby feature "{self.given_name}" would weigh {numbered.size:,} different places and moments '
                f"for each of {past.asked_times.size:,} rows. Give it coarse: true, wider kernels, or fewer of them."
            )
        places, moments = np.divmod(numbered, _DAYS * _MINUTES)
        return weighted_sums(
            self._units(past),
            cell_of,
            np.column_stack(np.divmod(moments, _MINUTES)),
            np.searchsorted(places, np.arange(distinct.size + 1)),
            on_sphere(*(each[examples] for each in degrees)),
            self._moments(past.asked_times),
            on_sphere(*asked_degrees),
            past.edges(np.array([self.length or math.inf, 0.0]), np.full(2, float(lag_of(self.subject)))),
            self._weights_by_apart(),
            self.km or 1.0,
            _COARSE_WIDTHS if self.is_coarse else _ALL_WIDTHS,
        )

    def sums(self, past: Past) -> Floats:
        """(2, n_asked). Those of separate events add up."""
        return np.sum([each._product_sums(past) for each in self._products], axis=0)

    def mean(self, sums: Floats) -> Floats:
        units = sums[0] / sums[1]
        return units if isinstance(self.subject, Label) else self.subject.centre + self.subject.scale * units


@dataclass(frozen=True)
class NearbyMeans:
    """Any event may count for any row. So every task is asked about all rows, and their sums are added up."""

    layout: EventLayout
    features: list[Nearby]
    dtype = np.float64
    asks_everywhere = True
    word = None

    @property
    def n_outputs(self) -> int:
        return 2 * len(self.features)

    def keys(self, events: Words) -> Words:
        """The events of one place go together, since they can be added up first. None is 0."""
        if not (place := next((each.place for each in self.features if each.place), None)):
            return rehash(events[:, CONTENT].copy(), np.uint64(0)) | np.uint64(1)
        # As in an event's content, so that its copies meet.
        degrees = [events.view(np.float64)[:, self.layout.word_of_number(name)] for name in numbers_of(place)]
        return _place_keys(*(each.astype(np.float32).astype(np.float64) for each in degrees)) | np.uint64(1)

    def outputs(self, events: Words) -> tuple[Ints, Floats]:
        past = Past(self.layout, events, np.ones(len(events), np.uint64))
        return past.asked_rows, np.vstack([each.sums(past) for each in self.features])

    def finish(self, outputs: Floats) -> Floats32:
        with np.errstate(all="ignore"):
            by_feature = zip(self.features, np.split(outputs, len(self.features)), strict=True)
            return np.array([each.mean(sums) for each, sums in by_feature], np.float32)
