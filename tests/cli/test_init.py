import json
import os
import re
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest
import yaml
from write_settings import settings_page

from rarebird.config.json_schema import recipe_schema
from rarebird.config.recipe import Recipe
from rarebird.recipe import load_recipe
from tests.support import ROOT, read_json, with_days


def test_a_new_project_runs_as_it_is_and_is_never_overwritten(rarebird, tmp_path):
    command = rarebird("init", "my project").out.splitlines()[-1]
    assert command.strip() == "rarebird run --recipe 'my project/include/recipes/my-project.yaml'"
    assert rarebird("run", "--recipe", command.split("'")[1], "--out", "run").code == 0
    program = "import runpy; print(runpy.run_path('my project/dags/my_project_dags.py')['training'].dag_id)"
    assert subprocess.check_output(
        [sys.executable, "-c", program], env=os.environ | {"AIRFLOW_HOME": str(tmp_path / "home")}
    ).endswith(b"my-project\n")
    assert sorted(os.listdir("my project/include/data")) == ["README.md", "hypothyroid.csv"]
    assert "would be overwritten" in rarebird("init", "my project").err


def test_a_fitted_recipe_names_what_it_found_and_each_comment_can_be_turned_on(rarebird, save, table):
    label = 'is: "it" #\nbad'
    data = save(
        with_days(table, "2025-01-01", 50).assign(void=None).rename(columns={"label": label}),
        ".parquet",
    )
    assert rarebird("init", "p", "--data", data, "--label", label).code == 0
    recipe, text = load_recipe(file := Path("p/include/recipes/p.yaml")), file.read_text()
    assert (recipe.data.label, recipe.data.positive, set(recipe.data.ignore)) == (label, "yes", {"void"})
    assert 'dates in ["day"]' in text
    assert rarebird("run", "--recipe", file, "--out", "run", "--budget", 1).code == 0
    file.write_text(re.sub(r"(?m)^( *)# (\w+: )", r"\1\2", text))
    assert load_recipe(file) == recipe
    jsonschema.validate(yaml.safe_load(file.read_text()), read_json("p/include/recipe.schema.json"))


@pytest.mark.parametrize(
    "file", [*ROOT.glob("pipelines/rarebird/recipes/*"), *ROOT.glob("include/recipes/*")], ids=lambda each: each.name
)
def test_the_schema_takes_the_shipped_recipes_as_written_and_resolved(file):
    for text in (file.read_text(), load_recipe(file).to_yaml()):
        jsonschema.validate(yaml.safe_load(text), recipe_schema())


@pytest.mark.parametrize(
    "text", ["selct: {}", "rebalance: {method: smot}", "train: {learners: [forst]}", "select: {keep: 0}"]
)
def test_the_schema_refuses_mistakes(text, rarebird):
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(yaml.safe_load(text), json.loads(rarebird("schema").out))


def test_the_manual_s_settings_are_the_schema_s():
    assert set(recipe_schema()["properties"]) == set(Recipe.model_fields)
    assert (ROOT / "docs" / "recipes.md").read_text().endswith(settings_page()), "Run: make docs"
