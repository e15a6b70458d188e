"""Which stretches of time some events cover, so that a hole in a history does not pass for a quiet spell."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from rarebird.arrays import Ints, Words
from rarebird.features.history.events import times_in
from rarebird.kernels.history.ordering import LABEL, TAG

_FAR = 2**60


def _no_ticks() -> Ints:
    return np.empty(0, np.int64)


def _distinct(ticks: Ints) -> Ints:
    return np.unique(ticks[np.append(True, ticks[1:] != ticks[:-1])]) if ticks.size else ticks


@dataclass(frozen=True)
class Coverage:
    """Time is cut into ticks so long that training had events in each. These hold events, and labelled ones."""

    events: Ints = field(default_factory=_no_ticks)
    labels: Ints = field(default_factory=_no_ticks)

    @classmethod
    def of(cls, events: Words, tick: float) -> Self:
        times = times_in(events)
        has_time = ~np.isnan(times)
        ticks = np.floor(times[has_time] / tick).clip(-_FAR, _FAR).astype(np.int64)
        return cls(_distinct(ticks), _distinct(ticks[events[:, TAG][has_time] & LABEL > 0]))

    @property
    def last_steady_tick(self) -> int:
        """The end of the last few ticks in a row. A misdated event stands alone."""
        ends = self.events[2:][self.events[2:] - self.events[:-2] == 2]
        return int(ends[-1] if ends.size else self.events[self.events.size // 2])

    def since(self, tick: int) -> Coverage:
        return Coverage(self.events[self.events >= tick], self.labels[self.labels >= tick])

    def __add__(self, other: Coverage) -> Coverage:
        return Coverage(np.union1d(self.events, other.events), np.union1d(self.labels, other.labels))


def longest_hole(covered: Ints, asked: Ints, nearest: int, furthest: int, since: int) -> tuple[int, int] | None:
    """The first and the last of the most empty ticks in a row that lie so far before an asked one, after `since`."""
    edges = np.concatenate([[since], covered[covered > since], [2 * _FAR]])
    holes = np.flatnonzero(np.diff(edges) > 1)
    firsts, lasts = edges[holes] + 1, edges[holes + 1] - 1
    earliest, after = np.searchsorted(asked, firsts + nearest), np.searchsorted(asked, lasts + furthest, "right")
    if not (matters := after > earliest).any():
        return None
    firsts = np.maximum(firsts[matters], asked[earliest[matters]] - furthest)
    lasts = np.minimum(lasts[matters], asked[after[matters] - 1] - nearest)
    longest = (lasts - firsts).argmax()
    return int(firsts[longest]), int(lasts[longest])
