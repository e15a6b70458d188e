"""Read recipes, and changes to them, from YAML. `config` declares their settings."""

import os
import re
from collections.abc import Iterable
from importlib import resources
from pathlib import Path
from typing import Any

import yaml

from rarebird.config.recipe import Recipe, checked
from rarebird.errors import InputError, suggestion

DEFAULT_RECIPE = "auto"
_BUILT_IN = resources.files("rarebird") / "recipes"


class _TextLoader(yaml.SafeLoader):
    """Leaves values as text for the schema to convert, so a label called `no` or `007` survives."""


_TextLoader.yaml_implicit_resolvers = {}
_TextLoader.add_implicit_resolver("tag:yaml.org,2002:null", re.compile(r"^(~|null|)$"), ["~", "n", ""])


def _parse(text: str | bytes, origin: str) -> Any:
    try:
        return yaml.load(text, _TextLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(f"{origin}, line {line}: this is not valid YAML ({error.problem}).") from None
    except yaml.YAMLError:
        raise InputError(f"{origin} is not YAML text in UTF-8.") from None


def name_from(text: str) -> str:
    return re.sub(r"[^\w.-]+", "-", text, flags=re.ASCII).strip("._-") or "custom"


def parse_recipe(text: str | bytes, file: Path) -> Recipe:
    """Paths in a recipe are taken from its own folder, and its name defaults to its file's."""
    settings = _parse(text, str(file)) or {}
    if isinstance(settings, dict):
        settings = {key: value for key, value in settings.items() if value is not None}
        settings.setdefault("name", name_from(file.stem))
    return checked(settings, str(file), file.parent)


def example_folder() -> Path:
    """A wheel holds a copy of the checkout's `include`."""
    package = Path(__file__).parent
    return package / "example" if (package / "example").is_dir() else package.parents[1] / "include"


def load_recipe(recipe: str | os.PathLike[str] = DEFAULT_RECIPE) -> Recipe:
    """Load a built-in recipe by name, or a YAML file."""
    built_in = {file.name.removesuffix(".yaml"): Path(str(file)) for file in _BUILT_IN.iterdir()}
    built_in["example"] = example_folder() / "recipes" / "hypothyroid.yaml"
    file = built_in.get(str(recipe), Path(recipe))
    if not file.is_file():
        raise InputError(f'The recipe "{recipe}" is neither a file nor built in. {suggestion(str(recipe), built_in)}')
    return parse_recipe(file.read_bytes(), file)


def parse_changes(assignments: Iterable[str]) -> dict[str, object]:
    """Read KEY=VALUE arguments, whose values are YAML."""
    changes: dict[str, object] = {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise InputError(f'A setting is given as KEY=VALUE, such as select.keep=50, not "{assignment}".')
        # A lone mark, such as a separator, means itself and not YAML's syntax.
        changes[key.strip()] = value if len(value) == 1 and value != "~" else _parse(value, f"--set {key}")
    return changes
