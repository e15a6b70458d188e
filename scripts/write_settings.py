"""Rewrite the tables of docs/recipes.md from the recipe's schema."""

import json
from collections.abc import Iterator
from pathlib import Path

from rarebird.config.json_schema import JsonSchema, choices_of, recipe_schema


def _rows(section: JsonSchema, prefix: str = "") -> Iterator[tuple[str, str, str]]:
    for name, entry in section["properties"].items():
        if "properties" in entry:
            yield from _rows(entry, f"{prefix}{name}.")
        else:
            default = "" if entry["default"] in (None, [], {}) else json.dumps(entry["default"]).replace('"', "")
            choices = ", ".join(f"`{choice}`" for choice in choices_of(entry))
            yield (
                f"{prefix}{name}",
                default and f"`{default}`",
                entry["description"] + (f" {choices}" if choices else ""),
            )


def _table(rows: Iterator[tuple[str, str, str]]) -> str:
    """Learners' settings that agree in all but the learner share a line."""
    names: dict[tuple[str, ...], list[str]] = {}
    for name, *rest in rows:
        names.setdefault((name.rpartition(".")[2], *rest), []).append(f"`{name}`")
    lines = (f"| {', '.join(shared)} | {default} | {meaning} |" for (_, default, meaning), shared in names.items())
    return "\n".join(["| Setting | Default | Meaning |", "|---|---|---|", *lines])


def settings_page() -> str:
    properties = recipe_schema()["properties"]
    sections = {name: entry for name, entry in properties.items() if "properties" in entry}
    top = {"properties": {name: entry for name, entry in properties.items() if name not in sections}}
    parts = [f"## `{name}`\n\n{entry['description']}\n\n{_table(_rows(entry))}" for name, entry in sections.items()]
    return "\n\n".join([f"## The run\n\n{_table(_rows(top))}", *parts]) + "\n"


if __name__ == "__main__":
    page = Path(__file__).parents[1] / "docs" / "recipes.md"
    page.write_text(page.read_text().partition("## The run")[0] + settings_page())
