"""All of a model's features that read earlier events."""

import math
from collections import defaultdict
from collections.abc import Container, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cached_property
from typing import Annotated, Self

import numpy as np
import pyarrow as pa
from pydantic import Field

from rarebird.arrays import Floats32
from rarebird.features.history.coverage import Coverage, longest_hole
from rarebird.features.history.events import EventLayout
from rarebird.features.history.nearby import Nearby, NearbyMeans
from rarebird.features.history.subjects import lag_of
from rarebird.features.history.windows import EntityWindows, Window

Lookback = Annotated[Window | Nearby, Field(discriminator="kind")]
Grouping = EntityWindows | NearbyMeans  # Features that need the same events together.
_WRITABLE_SECONDS = (-6e10, 2.5e11)


@dataclass(frozen=True)
class History:
    """The features, and how to read the events that they need."""

    layout: EventLayout
    features: list[Lookback]
    since: float  # The time of training's first event.
    tick: float  # See `Coverage`.

    @cached_property
    def names(self) -> list[str]:
        return [each.name(self.layout) for each in self.features]

    @property
    def sources(self) -> list[tuple[str, ...]]:
        """For each feature, the columns that it reads."""
        return [tuple(dict.fromkeys([*each.columns, *self.layout.time])) for each in self.features]

    @cached_property
    def reach(self) -> float:
        """How far before a row its features look."""
        return max(each.reach for each in self.features)

    @cached_property
    def groupings(self) -> list[Grouping]:
        by_entity = defaultdict[str | None, list[Window]](list)
        for window in (each for each in self.features if isinstance(each, Window)):
            by_entity[window.entity].append(window)
        nearby = [each for each in self.features if isinstance(each, Nearby)]
        groupings: list[Grouping] = [EntityWindows(self.layout, *each) for each in by_entity.items()]
        return groupings + ([NearbyMeans(self.layout, nearby)] if nearby else [])

    @cached_property
    def grouped_names(self) -> list[str]:
        """In the order in which the groupings give them."""
        return [each.name(self.layout) for grouping in self.groupings for each in grouping.features]

    def keeping(self, names: Container[str]) -> Self | None:
        """Its events stay as they are."""
        kept = [each for each, name in zip(self.features, self.names, strict=True) if name in names]
        return replace(self, features=kept) if kept else None

    def as_table(self, by_grouping: Sequence[Floats32]) -> pa.Table:
        """by_grouping: each (n_features, n_rows)."""
        return pa.table([column for features in by_grouping for column in features], self.grouped_names)

    def _shown(self, tick: int) -> str:
        if not self.layout.is_date:
            return f"{tick * self.tick:.6g}"
        seconds = float(np.clip(tick * self.tick, *_WRITABLE_SECONDS))
        return (datetime(1970, 1, 1) + timedelta(seconds=seconds)).isoformat(" ", "minutes")

    def holes(self, known: Coverage, asked: Coverage) -> list[str]:
        """Notes on what the asked rows' windows take in, but no event or no label covers."""
        covered, since, notes = known + asked, math.floor(self.since / self.tick), []
        furthest, lag = int(min(self.reach / self.tick, 2**40)), max(lag_of(each.subject) for each in self.features)
        if hole := longest_hole(covered.events, asked.events, 1, furthest, since):
            notes.append(
                f"The history has no events from {self._shown(hole[0])} to {self._shown(hole[1] + 1)}, so the rows "
                "after that are scored on windows that are too empty. Give those events as a history."
            )
        nearest = math.ceil(lag / self.tick) + 1
        if lag and (hole := longest_hole(covered.labels, asked.events, nearest, furthest, since)):
            notes.append(
                f"The history has no labels from {self._shown(hole[0])} to {self._shown(hole[1] + 1)}, though they "
                "should be known, so scores will be worse than reported. Give those events with their labels."
            )
        return notes
