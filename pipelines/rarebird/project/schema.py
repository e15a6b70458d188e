"""The JSON Schema of a recipe as people write it, and the manual's page of settings."""

import json
from collections.abc import Iterator
from functools import cache
from importlib import resources
from typing import Any

import yaml

from rarebird.recipe import Recipe

Schema = dict[str, Any]
_SPELLED_OTHERWISE: dict[str, Schema] = {
    "split.inner_folds": {"const": "auto"},
    "rebalance.ratio": {"type": "string", "pattern": r"^[\d.]+ *%$"},
    "data.separator": {"enum": ["tab", "space", "\\t"]},
}


@cache
def _meanings() -> dict[str, str]:
    return yaml.safe_load((resources.files(__package__) / "meanings.yaml").read_text("utf-8"))


def _meaning(path: tuple[str, ...]) -> str:
    return next(_meanings()[key] for start in range(len(path)) if (key := ".".join(path[start:])) in _meanings())


def _as_written(schema: Schema) -> list[Schema]:
    """The forms that a value may take. One name may stand for a list, and a name may look like a number."""
    if "anyOf" in schema:
        return [form for own in schema["anyOf"] for form in _as_written(own)]
    schema = {key: value for key, value in schema.items() if key not in ("title", "default")}
    if schema.get("type") == "array" and "items" in schema:
        return [schema | {"items": {"anyOf": (forms := _as_written(schema["items"]))}}, *forms, {"type": "null"}]
    return [{"type": ["string", "number", "boolean"]} if schema == {"type": "string"} else schema]


def _section(schema: Schema, defaults: dict[str, Any], path: tuple[str, ...], definitions: Schema) -> Schema:
    properties = {}
    for name, own in schema["properties"].items():
        here = (*path, name)
        if "$ref" in own:
            properties[name] = _section(definitions[own["$ref"].rpartition("/")[2]], defaults[name], here, definitions)
        else:
            forms = [*_as_written(own), *filter(None, [_SPELLED_OTHERWISE.get(".".join(here))])]
            properties[name] = {"description": _meaning(here), "default": defaults[name], "anyOf": forms}
    described = {"description": _meaning(path)} if len(path) == 1 else {}
    return described | {"type": ["object", "null"], "additionalProperties": False, "properties": properties}


def recipe_schema() -> Schema:
    whole = Recipe.model_json_schema()
    header = {"$schema": "https://json-schema.org/draft/2020-12/schema", "title": "A rarebird recipe"}
    return header | _section(whole, Recipe().model_dump(mode="json"), (), whole["$defs"])


def choices_of(setting: Schema) -> list[str]:
    return list(dict.fromkeys(str(choice) for form in setting["anyOf"] for choice in form.get("enum", [])))


def _rows(section: Schema, prefix: str = "") -> Iterator[tuple[str, str, str]]:
    for name, own in section["properties"].items():
        if "properties" in own:
            yield from _rows(own, f"{prefix}{name}.")
        else:
            default = "" if own["default"] in (None, [], {}) else json.dumps(own["default"]).replace('"', "")
            choices = ", ".join(f"`{choice}`" for choice in choices_of(own))
            yield f"{prefix}{name}", default and f"`{default}`", own["description"] + (f" {choices}" if choices else "")


def _table(rows: Iterator[tuple[str, str, str]]) -> str:
    """Learners' settings that agree in all but the learner share a line."""
    names: dict[tuple[str, ...], list[str]] = {}
    for name, *rest in rows:
        names.setdefault((name.rpartition(".")[2], *rest), []).append(f"`{name}`")
    lines = (f"| {', '.join(own)} | {default} | {meaning} |" for (_, default, meaning), own in names.items())
    return "\n".join(["| Setting | Default | Meaning |", "|---|---|---|", *lines])


def settings_page() -> str:
    properties = recipe_schema()["properties"]
    sections = {name: own for name, own in properties.items() if "properties" in own}
    top = {"properties": {name: own for name, own in properties.items() if name not in sections}}
    parts = [f"## `{name}`\n\n{own['description']}\n\n{_table(_rows(own))}" for name, own in sections.items()]
    return "\n\n".join([f"## The run\n\n{_table(_rows(top))}", *parts]) + "\n"
