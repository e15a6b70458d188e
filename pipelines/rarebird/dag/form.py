"""The trigger form: the settings that one run may change, with the recipe's own as defaults."""

from collections.abc import Mapping
from typing import Any

from airflow.sdk import Param

from rarebird.config.methods import AUTO, LEARNERS, NONE, SAMPLERS, SELECTORS
from rarebird.config.recipe import Recipe

_REQUIRED_TEXT = {"type": "string", "minLength": 1}
_OPTIONAL_TEXT = {"type": ["string", "null"]}
_LEARNERS = {"type": "array", "examples": [AUTO, *LEARNERS], "items": {"type": "string", "enum": [AUTO, *LEARNERS]}}

# By param name: the recipe key, the title, and the JSON Schema from which Airflow picks a widget.
_FIELDS: dict[str, tuple[str, str, dict[str, Any]]] = {
    "data": ("data.path", "Data", _REQUIRED_TEXT),
    "label": ("data.label", "Label", _OPTIONAL_TEXT),
    "positive": ("data.positive", "Positive class", _OPTIONAL_TEXT),
    "test": ("data.test", "Test set", _OPTIONAL_TEXT),
    "select": ("select.method", "Feature selection", {"type": "string", "enum": [AUTO, *SELECTORS, NONE]}),
    "keep": ("select.keep", "Features to keep", {"type": ["integer", "null"], "minimum": 1}),
    "rebalance": ("rebalance.method", "Rebalancing", {"type": "string", "enum": [AUTO, *SAMPLERS, NONE]}),
    "ratio": ("rebalance.ratio", "Ratio", {"type": "number", "exclusiveMinimum": 0, "maximum": 1000}),
    "learners": ("train.learners", "Learners", _LEARNERS),
    "seed": ("seed", "Seed", {"type": "integer", "minimum": 0}),
}


def form_params(recipe: Recipe) -> dict[str, Param]:
    params = {}
    for name, (key, title, schema) in _FIELDS.items():
        section_name, _, field = key.rpartition(".")
        section = getattr(recipe, section_name) if section_name else recipe
        value, description = section.model_dump(mode="json")[field], type(section).model_fields[field].description
        default: dict[str, Any] = {} if value is None and schema is _REQUIRED_TEXT else {"default": value}
        params[name] = Param(**default, title=title, description=description, **schema)
    return params


def apply_form(recipe: Recipe, values: Mapping[str, Any]) -> Recipe:
    changes = {key: None if values[name] == "" else values[name] for name, (key, *_) in _FIELDS.items()}
    return recipe.changed(changes, "The trigger form")
