"""Fill in the pages' templates. Everything that came from the user is escaped."""

import base64
import hashlib
from importlib import resources

import jinja2

from rarebird.config.recipe import Recipe
from rarebird.evaluation.assessment import Curves
from rarebird.evaluation.results import Metrics, Selection
from rarebird.report import plots, wording

_TEMPLATES = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True)
_TEMPLATES.loader = jinja2.PackageLoader("rarebird.report")
_TEMPLATES.filters["thousands"] = "{:,}".format
_TEMPLATES.globals.update(plots=plots, wording=wording)


def render(template: str, **values: object) -> str:
    return _TEMPLATES.get_template(f"{template}.jinja").render(**values)


def render_report(recipe: Recipe, metrics: Metrics, features: Selection, curves: Curves) -> str:
    script = (resources.files(__package__) / "templates" / "slider.js").read_text()
    # The page's policy lets this one script run, and nothing that the data might bring.
    script_hash = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    results = {"recipe": recipe, "metrics": metrics, "scores": metrics.scores, "features": features, "curves": curves}
    return render("report.html", **results, script=script, script_hash=script_hash)
