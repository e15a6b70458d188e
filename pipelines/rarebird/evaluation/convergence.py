"""How a search's best fitness rose, summed up over its blocks for the report."""

from collections.abc import Sequence

import numpy as np

from rarebird.arrays import Floats
from rarebird.io import Record


class Convergence(Record):
    """The best fitness at even steps through the budget: its mean and range over the searches."""

    fitness: str  # What was maximised, in words.
    searches: int
    mean: list[float]
    low: list[float]
    high: list[float]


def summarise(curves: Sequence[Floats], fitness: str) -> Convergence | None:
    if not curves:
        return None
    mean, low, high = (statistic(curves, axis=0).round(6).tolist() for statistic in (np.mean, np.min, np.max))
    return Convergence(fitness=fitness, searches=len(curves), mean=mean, low=low, high=high)
