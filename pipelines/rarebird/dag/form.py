"""The trigger form: the settings that one run may change, with the recipe's own as defaults."""

from collections.abc import Mapping
from functools import reduce
from typing import Any

from airflow.sdk import Param

from rarebird.methods.registry import AUTO, LEARNERS, NONE, SAMPLERS, SELECTORS
from rarebird.recipe import Recipe

_REQUIRED_TEXT = {"type": "string", "minLength": 1}
_OPTIONAL_TEXT = {"type": ["string", "null"]}

# By param name: the recipe key, the title, the description and the JSON Schema.
_FIELDS: dict[str, tuple[str, str, str, dict[str, Any]]] = {
    "data": ("data.path", "Data", "A file, a folder or a glob.", _REQUIRED_TEXT),
    "label": ("data.label", "Label", "A column's name or position. ARFF, KEEL and LIBSVM need none.", _OPTIONAL_TEXT),
    "positive": (
        "data.positive",
        "Positive class",
        "Leave empty for the rarer of two classes, or for all of more.",
        _OPTIONAL_TEXT,
    ),
    "test": ("data.test", "Test set", "Leave empty to hold out a share of the data.", _OPTIONAL_TEXT),
    "select": (
        "select.method",
        "Feature selection",
        "defw weighs features by differential evolution, chc votes on them, and rank tests each.",
        {"type": "string", "enum": [AUTO, *SELECTORS, NONE]},
    ),
    "keep": (
        "select.keep",
        "Features to keep",
        "Leave empty to go by the evidence.",
        {"type": ["integer", "null"], "minimum": 1},
    ),
    "rebalance": (
        "rebalance.method",
        "Rebalancing",
        "ros and smote add rare rows; rus, cluster and eus drop common ones; prototypes replaces all with a few.",
        {"type": "string", "enum": [AUTO, *SAMPLERS, NONE]},
    ),
    "ratio": (
        "rebalance.ratio",
        "Ratio",
        "Rare rows per 100 common ones after rebalancing.",
        {"type": "number", "exclusiveMinimum": 0, "maximum": 1000},
    ),
    "learners": (
        "train.learners",
        "Learners",
        "They are blended on rows that they did not learn from.",
        {"type": "array", "examples": [AUTO, *LEARNERS], "items": {"type": "string", "enum": [AUTO, *LEARNERS]}},
    ),
    "seed": ("seed", "Seed", "Sets the split and every random choice.", {"type": "integer", "minimum": 0}),
}


def form_params(recipe: Recipe) -> dict[str, Param]:
    settings = recipe.model_dump(mode="json")
    params = {}
    for name, (key, title, description, schema) in _FIELDS.items():
        value = reduce(dict.__getitem__, key.split("."), settings)
        default: dict[str, Any] = {} if value is None and schema is _REQUIRED_TEXT else {"default": value}
        params[name] = Param(**default, title=title, description=description, **schema)
    return params


def apply_form(recipe: Recipe, values: Mapping[str, Any]) -> Recipe:
    changes = {key: None if values[name] == "" else values[name] for name, (key, *_) in _FIELDS.items()}
    return recipe.changed(changes, "The trigger form")
