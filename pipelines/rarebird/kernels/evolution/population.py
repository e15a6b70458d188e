"""What the evolutionary searches share: their result, and scores that depend on a window of rows."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rarebird.arrays import Floats

Fitness = Callable[[NDArray[Any]], float]
CURVE_POINTS = 51


class Evolved(NamedTuple):
    """A search's best member, and how the best fitness rose."""

    best: NDArray[Any]
    curve: Floats  # The best fitness at CURVE_POINTS even steps through the budget.


def curve_of(history: Sequence[float], spent: Sequence[float] | None = None) -> Floats:
    """spent: how much of the budget had gone at each entry, if not evenly."""
    times = np.arange(len(history)) if spent is None else np.array(spent)
    latest = np.searchsorted(times, np.linspace(times[0], times[-1], CURVE_POINTS), side="right") - 1
    return np.array(history, np.float64)[latest]


class Population:
    """Members are only compared on one window at a time, and are scored on each just once."""

    def __init__(self, members: NDArray[Any], windows: Sequence[Fitness]) -> None:
        self.members = members
        self._windows = windows
        self._scores = np.full((len(windows), len(members)), np.nan)
        self.turn_to(0)

    def turn_to(self, step: int) -> None:
        window = step % len(self._windows)
        self.fitness, self.scores = self._windows[window], self._scores[window]
        for i in np.flatnonzero(np.isnan(self.scores)):
            self.scores[i] = self.fitness(self.members[i])

    def replace(self, i: int, member: NDArray[Any], score: float) -> None:
        self._scores[:, i] = np.nan
        self.members[i], self.scores[i] = member, score

    def best(self) -> NDArray[Any]:
        """Over all windows."""
        for window in range(len(self._windows)):
            self.turn_to(window)
        return self.members[self._scores.sum(axis=0).argmax()]
