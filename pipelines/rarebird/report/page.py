"""Fill in the report's template. Everything that came from the user is escaped."""

import math
from typing import Any

import jinja2

from rarebird import __version__
from rarebird.methods.convergence import Convergence
from rarebird.recipe import Recipe
from rarebird.report import wording

TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("rarebird.report"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.filters["thousands"] = "{:,}".format


def _points(xs: list[float], ys: list[float]) -> str:
    """For an SVG polyline in a box of 100 by 100, whose y runs downward."""
    return " ".join(f"{100 * x:.2f},{100 - 100 * y:.2f}" for x, y in zip(xs, ys, strict=True))


def _as_steps(recalls: list[float], precisions: list[float]) -> tuple[list[float], list[float]]:
    """A straight line between two precision-recall points would show a precision that is not there."""
    edges = [0, *recalls]
    return [x for pair in zip(edges, recalls, strict=False) for x in pair], [y for y in precisions for _ in (0, 1)]


def _convergence_plot(convergence: Convergence) -> dict[str, Any]:
    """The mean as a line and the range as a band, scaled to fill the box."""
    low, high = min(convergence["low"]), max(convergence["high"])
    high = high if high > low else low + 1
    xs = [step / (len(convergence["mean"]) - 1) for step in range(len(convergence["mean"]))]

    def scaled(values: list[float]) -> list[float]:
        return [(value - low) / (high - low) for value in values]

    return {
        "line": _points(xs, scaled(convergence["mean"])),
        "band": _points(xs + xs[::-1], scaled(convergence["low"] + convergence["high"][::-1])),
        "low": low,
        "high": high,
        "style": f"%.{max(0, 1 - math.floor(math.log10(high - low)))}f",
    }


def render_report(
    recipe: Recipe, metrics: dict[str, Any], features: dict[str, Any], curves: dict[int, dict[str, list[float]]]
) -> str:
    """curves: by class code."""
    side, names = "test" if "test" in metrics else "validation", wording.metric_names(len(metrics["classes"]))
    return TEMPLATES.get_template("report.html.jinja").render(
        version=__version__,
        wording=wording,
        recipe=recipe,
        metrics=metrics,
        side=side,
        scores=metrics[side],
        folds=wording.fold_summary(metrics["folds"], names),
        metric_names=names,
        features=features,
        rocs={label: _points([0, *own["fpr"]], [0, *own["tpr"]]) for label, own in curves.items()},
        precision_recalls={label: _points(*_as_steps(own["tpr"], own["precision"])) for label, own in curves.items()},
        convergence_plot=_convergence_plot,
    )
