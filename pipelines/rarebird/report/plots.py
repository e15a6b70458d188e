"""Curves as SVG points, in a box of 100 by 100 whose y runs downward."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from rarebird.arrays import Floats
from rarebird.methods.convergence import Convergence

Points = Mapping[str, list[float]]  # `fp` and `tp` at falling thresholds, down to every row.
_MOST_DECADES = 4


def _line(xs: Iterable[float], ys: Iterable[float]) -> str:
    return " ".join(f"{100 * x:.2f},{100 - 100 * y:.2f}" for x, y in zip(xs, ys, strict=True))


def _dots(line: str) -> list[list[str]]:
    return [dot.split(",") for dot in line.split()]


def _ticks(low: float, high: float) -> list[str]:
    n_digits = 1 - math.floor(math.log10((high - low) / 4))
    return [f"{round(tick, n_digits):g}" for tick in np.linspace(low, high, 5)]


def _round_up(value: float) -> float:
    """To an axis end whose quarters are round."""
    unit = 10.0 ** math.floor(math.log10(value))
    return next(unit * end for end in (1, 1.2, 1.6, 2, 2.4, 3.2, 4, 6, 8, 10) if unit * end >= value)


def _flagging(points: Points) -> tuple[Floats, Floats]:
    false, true = np.array([points["fp"], points["tp"]])
    return false[false + true > 0], true[false + true > 0]


def roc(points: Points) -> str:
    false, true = _flagging(points)
    return _line([0, *false / false[-1]], [0, *true / true[-1]])


def precision_recall(points: Points) -> str:
    """In steps, since a slope between two points would show a precision that is not there."""
    false, true = _flagging(points)
    return _line(np.repeat([0, *true / true[-1]], 2)[1:-1], np.repeat(true / (true + false), 2))


def lift(points: Points) -> dict[str, Any]:
    """Against the share of rows flagged, on a log scale that starts at a few rows."""
    false, true = _flagging(points)
    shares = (false + true) / (false[-1] + true[-1])
    n_decades = int(np.clip(math.log10((false[-1] + true[-1]) / 3), 1, _MOST_DECADES))
    places, lifts = 1 + np.log10(shares) / n_decades, true / true[-1] / shares
    top = _round_up(lifts[places >= 0].max())
    return {
        "line": _line(places[places >= 0], lifts[places >= 0] / top),
        "chance": 100 - 100 / top,
        "x_ticks": [f"{10.0 ** (2 - decade):g} %" for decade in range(n_decades, -1, -1)],
        "y_ticks": _ticks(0, top),
    }


def calibration(bins: Points) -> dict[str, Any]:
    top = min(1, _round_up(max(*bins["predicted"], *bins["observed"])))
    line = _line(np.divide(bins["predicted"], top), np.divide(bins["observed"], top))
    return {"line": line, "dots": _dots(line), "ticks": _ticks(0, top)}


def convergence(history: Convergence) -> dict[str, Any]:
    """The mean as a line and the range as a band, scaled to fill the box."""
    low, high = min(history["low"]), max(history["high"])
    high = high if high > low else low + 1
    xs = np.linspace(0, 1, len(history["mean"]))
    return {
        "line": _line(xs, (np.array(history["mean"]) - low) / (high - low)),
        "band": _line([*xs, *xs[::-1]], (np.array(history["low"] + history["high"][::-1]) - low) / (high - low)),
        "ticks": _ticks(low, high),
    }


def efficiency(sizes: list[int], ratios: list[float]) -> dict[str, Any]:
    top = _round_up(max(ratios) * 1.05)
    line = _line(np.divide(sizes, sizes[-1]), np.divide(ratios, top))
    x_ticks = [f"{size / 1e6:g} M" if sizes[-1] >= 1e6 else f"{size:g}" for size in np.linspace(0, sizes[-1], 5)]
    return {
        "line": line,
        "dots": _dots(line),
        "perfect": 100 - 100 / top,
        "x_ticks": x_ticks,
        "y_ticks": _ticks(0, top),
    }
