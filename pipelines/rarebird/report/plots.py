"""Curves as SVG points, in a box of 100 by 100 whose y runs downward."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from rarebird.arrays import Floats
from rarebird.evaluation.convergence import Convergence
from rarebird.evaluation.metrics import OperatingPoints

_MOST_DECADES = 4


class Plot(NamedTuple):
    """A line on axes of its own."""

    line: str
    y_ticks: list[str]
    x_ticks: Sequence[str] = ()
    reference: float = 0  # The height of the dashed line.
    band: str = ""

    @property
    def dots(self) -> list[list[str]]:
        return [dot.split(",") for dot in self.line.split()]


def _line(xs: Iterable[float], ys: Iterable[float]) -> str:
    return " ".join(f"{100 * x:.2f},{100 - 100 * y:.2f}" for x, y in zip(xs, ys, strict=True))


def _ticks(low: float, high: float) -> list[str]:
    n_digits = 1 - math.floor(math.log10((high - low) / 4))
    return [f"{round(tick, n_digits):g}" for tick in np.linspace(low, high, 5)]


def _round_up(value: float) -> float:
    """To an axis end whose quarters are round."""
    unit = 10.0 ** math.floor(math.log10(value))
    return next(unit * end for end in (1, 1.2, 1.6, 2, 2.4, 3.2, 4, 6, 8, 10) if unit * end >= value)


def _flagging(points: OperatingPoints) -> tuple[Floats, Floats]:
    false, true = np.array([points.fp, points.tp])
    return false[false + true > 0], true[false + true > 0]


def roc(points: OperatingPoints) -> str:
    false, true = _flagging(points)
    return _line([0, *false / false[-1]], [0, *true / true[-1]])


def precision_recall(points: OperatingPoints) -> str:
    """In steps, since a slope between two points would show a precision that is not there."""
    false, true = _flagging(points)
    return _line(np.repeat([0, *true / true[-1]], 2)[1:-1], np.repeat(true / (true + false), 2))


def lift(points: OperatingPoints) -> Plot:
    """Against the share of rows flagged, on a log scale that starts at a few rows."""
    false, true = _flagging(points)
    shares = (false + true) / (false[-1] + true[-1])
    n_decades = int(np.clip(math.log10((false[-1] + true[-1]) / 3), 1, _MOST_DECADES))
    places, lifts = 1 + np.log10(shares) / n_decades, true / true[-1] / shares
    top = _round_up(lifts[places >= 0].max())
    x_ticks = [f"{10.0 ** (2 - decade):g} %" for decade in range(n_decades, -1, -1)]
    return Plot(_line(places[places >= 0], lifts[places >= 0] / top), _ticks(0, top), x_ticks, 100 - 100 / top)


def calibration(predicted: Floats, observed: Floats) -> Plot:
    top = min(1, _round_up(max(*predicted, *observed)))
    return Plot(_line(predicted / top, observed / top), _ticks(0, top), _ticks(0, top))


def convergence(history: Convergence) -> Plot:
    """The mean as a line and the range as a band, scaled to fill the box."""
    low, high = min(history.low), max(history.high)
    high = high if high > low else low + 1
    xs = np.linspace(0, 1, len(history.mean))
    band = _line([*xs, *xs[::-1]], (np.array(history.low + history.high[::-1]) - low) / (high - low))
    return Plot(_line(xs, (np.array(history.mean) - low) / (high - low)), _ticks(low, high), band=band)


def efficiency(sizes: list[int], ratios: list[float]) -> Plot:
    top = _round_up(max(ratios) * 1.05)
    x_ticks = [f"{size / 1e6:g} M" if sizes[-1] >= 1e6 else f"{size:g}" for size in np.linspace(0, sizes[-1], 5)]
    return Plot(_line(np.divide(sizes, sizes[-1]), np.divide(ratios, top)), _ticks(0, top), x_ticks, 100 - 100 / top)
