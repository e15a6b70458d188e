"""The methods that a recipe can name. They load on use, so checking a recipe imports none."""

import pkgutil
from collections.abc import Mapping
from typing import Any

NONE = "none"

SELECTORS = {
    "defw": "selectors.defw:weigh_features",
}
SAMPLERS = {
    "ros": "samplers.at_random:oversample",
    "rus": "samplers.at_random:undersample",
}
LEARNERS = {
    "forest": "learners.forest:Forest",
    "aode": "learners.aode:Aode",
}


def load(registry: Mapping[str, str], name: str) -> Any:
    return pkgutil.resolve_name(f"{__package__}.{registry[name]}")
