"""A statistic of an entity's events in a window, and the working out of all those of one entity."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from rarebird.arrays import Floats, Floats32, Ints, Words
from rarebird.features.history.events import EventLayout
from rarebird.features.history.past import Past
from rarebird.features.history.subjects import Subject, keys_of, lag_of, numbers_of
from rarebird.io.parsing.clocks import SECONDS_A_DAY
from rarebird.kernels.history.statistics import Statistic

_UNITS = {"day": SECONDS_A_DAY, "hour": 3600, "minute": 60, "second": 1}


def in_words(length: float, layout: EventLayout) -> str:
    if not layout.is_date:
        return f"{length:g} of {layout.time[0]}"
    unit = next((unit for unit, seconds in _UNITS.items() if length % seconds == 0), "second")
    return f"{length / _UNITS[unit]:g} {unit}{'' if length == _UNITS[unit] else 's'}"


@dataclass(frozen=True)
class Window:
    """With no entity, it is of all events."""

    entity: str | None
    subject: Subject
    statistic: str
    length: float
    baseline: float | None = None  # The length of a longer window, for a statistic that compares.
    kind: Literal["window"] = "window"

    @property
    def keys(self) -> list[str]:
        return [*([self.entity] if self.entity else []), *keys_of(self.subject)]

    @property
    def numbers(self) -> list[str]:
        return numbers_of(self.subject)

    @property
    def columns(self) -> list[str]:
        return self.keys + self.numbers

    @property
    def reach(self) -> float:
        return (self.baseline or self.length) + lag_of(self.subject)

    def name(self, layout: EventLayout) -> str:
        return self.subject.STATISTICS[self.statistic].format(
            it=self.subject,
            of_entity=f"of this {self.entity}" if self.entity else "of all",
            for_entity=f"for this {self.entity}" if self.entity else "for all",
            window=f"in {in_words(self.length, layout)}",
            baseline=self.baseline and f"in {in_words(self.baseline, layout)}",
        )


@dataclass(frozen=True)
class EntityWindows:
    """The windows of one entity. A row's features need only the events with its key, which one task can hold."""

    layout: EventLayout
    entity: str | None
    features: list[Window]
    dtype = np.float32
    asks_everywhere = False

    @property
    def n_outputs(self) -> int:
        return len(self.features)

    @cached_property
    def word(self) -> int | None:
        """That of an event which holds its key."""
        return self.layout.word_of_key(self.entity) if self.entity else None

    def keys(self, events: Words) -> Words:
        return np.ones(len(events), np.uint64) if self.word is None else events[:, self.word].copy()

    @cached_property
    def _plan(self) -> tuple[Floats, dict[Subject, Ints]]:
        """(2, n_edges), the back and the lag of each edge that a window needs; and by subject its kernel's plan."""
        edges, plans = dict[tuple[float, float], int](), defaultdict[Subject, list[list[int]]](list)
        for place, window in enumerate(self.features):
            backs, lag = (window.length, 0, window.baseline or window.length), lag_of(window.subject)
            numbers = [edges.setdefault((back, lag), len(edges)) for back in backs]
            plans[window.subject].append([place, Statistic[window.statistic.upper()], *numbers])
        return np.array(list(edges), np.float64).T.copy(), {each: np.array(plan) for each, plan in plans.items()}

    def outputs(self, events: Words) -> tuple[Ints, Floats32]:
        """The asked rows among the events, and (n_outputs, n_asked)."""
        past, (spans, plans) = Past(self.layout, events, self.keys(events)), self._plan
        edges, outputs = past.edges(spans[0], spans[1]), np.empty((self.n_outputs, past.asked_rows.size), np.float32)
        for subject, plan in plans.items():
            subject.summarise(past, (edges, plan, outputs))
        return past.asked_rows, outputs

    def finish(self, outputs: Floats32) -> Floats32:
        return outputs
