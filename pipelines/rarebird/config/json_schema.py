"""The JSON Schema of a recipe as people write it."""

from typing import Any

from rarebird.config.recipe import Recipe
from rarebird.config.section import Section

JsonSchema = dict[str, Any]
_SPELLED_OTHERWISE: dict[str, list[JsonSchema]] = {
    "split.inner_folds": [{"const": "auto"}],
    "rebalance.ratio": [{"type": "string", "pattern": r"^[\d.]+ *%$"}],
    "data.separator": [{"enum": ["tab", "space", "\\t"]}],
}


def _as_written(schema: JsonSchema) -> list[JsonSchema]:
    """The forms that a value may take. One name may stand for a list, and a name may look like a number."""
    if "anyOf" in schema:
        return [form for option in schema["anyOf"] for form in _as_written(option)]
    schema = {key: value for key, value in schema.items() if key not in ("title", "default", "description")}
    if schema.get("type") == "array" and "items" in schema:
        return [schema | {"items": {"anyOf": (forms := _as_written(schema["items"]))}}, *forms, {"type": "null"}]
    return [{"type": ["string", "number", "boolean"]} if schema == {"type": "string"} else schema]


def _section(section: type[Section], prefix: str = "") -> JsonSchema:
    declared = section.complete().model_json_schema()["properties"]
    properties = {}
    for name, info in section.complete().model_fields.items():
        if isinstance(info.default, Section):
            properties[name] = _section(type(info.default), f"{prefix}{name}.")
        else:
            forms = _as_written(declared[name]) + _SPELLED_OTHERWISE.get(prefix + name, [])
            properties[name] = {"description": info.description, "default": declared[name]["default"], "anyOf": forms}
    closed = {"type": ["object", "null"], "additionalProperties": False}
    return {"description": section.__doc__, **closed, "properties": properties}


def recipe_schema() -> JsonSchema:
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", "title": "A rarebird recipe", **_section(Recipe)}


def choices_of(setting: JsonSchema) -> list[str]:
    return list(dict.fromkeys(str(choice) for form in setting["anyOf"] for choice in form.get("enum", [])))
