"""A recipe: every setting of a run, read from YAML and checked before anything starts."""

from rarebird.recipe.files import DEFAULT_RECIPE, example_folder, load_recipe, name_from, parse_changes, parse_recipe
from rarebird.recipe.sections import Check, DataSettings, GateSettings
from rarebird.recipe.whole import Recipe

__all__ = [
    "DEFAULT_RECIPE",
    "Check",
    "DataSettings",
    "GateSettings",
    "Recipe",
    "example_folder",
    "load_recipe",
    "name_from",
    "parse_changes",
    "parse_recipe",
]
