"""Rewrite the tables of docs/recipes.md from the recipe's schema."""

from pathlib import Path

from rarebird.project.schema import settings_page

if __name__ == "__main__":
    page = Path(__file__).parents[1] / "docs" / "recipes.md"
    page.write_text(page.read_text().partition("## The run")[0] + settings_page())
