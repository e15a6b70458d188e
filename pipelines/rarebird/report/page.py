"""Fill in the report's template. Everything that came from the user is escaped."""

import base64
import hashlib
from importlib import resources
from typing import Any

import jinja2

from rarebird.recipe import Recipe
from rarebird.report import plots, wording

TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("rarebird.report"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.filters["thousands"] = "{:,}".format
TEMPLATES.globals.update(plots=plots, wording=wording)


def render_report(recipe: Recipe, metrics: dict[str, Any], features: dict[str, Any], curves: dict[str, Any]) -> str:
    side, names = wording.side_of(metrics), wording.metric_names(len(metrics["classes"]))
    script = (resources.files(__package__) / "templates" / "slider.js").read_text()
    return TEMPLATES.get_template("report.html.jinja").render(
        recipe=recipe,
        metrics=metrics,
        side=side,
        scores=metrics[side],
        folds=wording.fold_summary(metrics["folds"], names),
        metric_names=names,
        features=features,
        curves=curves,
        script=script,
        # The page's policy lets this one script run, and nothing that the data might bring.
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def render_comparison(comparison: dict[str, Any]) -> str:
    return TEMPLATES.get_template("comparison.html.jinja").render(comparison=comparison)
