"""Fill in the report's template. Everything that came from the user is escaped."""

from typing import Any

import jinja2

from rarebird import __version__
from rarebird.recipe import Recipe
from rarebird.report.wording import METRIC_NAMES, fold_summary, leak_warning, verdict

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("rarebird.report", "."),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters["thousands"] = "{:,}".format


def _points(xs: list[float], ys: list[float]) -> str:
    """For an SVG polyline in a box of 100 by 100, whose y runs downward."""
    return " ".join(f"{100 * x:.2f},{100 - 100 * y:.2f}" for x, y in zip(xs, ys, strict=True))


def _as_steps(recalls: list[float], precisions: list[float]) -> tuple[list[float], list[float]]:
    """A straight line between two precision-recall points would show a precision that is not there."""
    edges = [0, *recalls]
    return [x for pair in zip(edges, recalls, strict=False) for x in pair], [y for y in precisions for _ in (0, 1)]


def render_report(
    recipe: Recipe, metrics: dict[str, Any], features: dict[str, Any], curves: dict[str, list[float]]
) -> str:
    side = "test" if "test" in metrics else "validation"
    return _TEMPLATES.get_template("report.html.jinja").render(
        version=__version__,
        recipe=recipe,
        metrics=metrics,
        side=side,
        scores=metrics[side],
        verdict=verdict(metrics[side], side),
        leak_warning=leak_warning(features["leaks"]),
        folds=fold_summary(metrics["folds"]),
        metric_names=METRIC_NAMES,
        features=features,
        roc=_points([0, *curves["fpr"]], [0, *curves["tpr"]]),
        precision_recall=_points(*_as_steps(curves["tpr"], curves["precision"])),
    )
