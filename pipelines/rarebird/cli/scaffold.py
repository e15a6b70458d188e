"""Write the first files of a user's project."""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path

from rarebird.config.addresses import is_remote
from rarebird.config.json_schema import choices_of, recipe_schema
from rarebird.data.inspection import Inspection
from rarebird.errors import InputError, listing, suggestion
from rarebird.io.location import Location, write_together
from rarebird.recipe import example_folder, name_from

_OFFERED = {
    "": ("schedule", "budget"),
    "data": ("path", "label", "positive", "ignore", "nominal", "missing", "window"),
    "split": ("test", "group", "time"),
    "select": ("method", "keep"),
    "rebalance": ("method",),
    "train": ("learners",),
    "decide": ("goal",),
    "report": ("segments",),
    "promote": ("method",),
    "score": ("path", "key", "labels", "schedule"),
}
_DAG = '''"""Train on the recipe, and score new files once it has a score.path."""

from pathlib import Path

from rarebird.dag import build_dag, build_scoring_dag
from rarebird.recipe import load_recipe

recipe = load_recipe(Path(__file__).parents[1] / "include" / "recipes" / "{name}.yaml")
# Airflow looks for DAGs only in files that mention "airflow".
training = build_dag(recipe)
scoring = build_scoring_dag(recipe) if recipe.score.path else None
'''
_PLUGIN = '''"""Shows rarebird's runs, champions and reports in Airflow's UI."""

from rarebird.dag.plugin import RarebirdPlugin

__all__ = ["RarebirdPlugin"]
'''
_README = """# {name}

```sh
rarebird run --recipe include/recipes/{name}.yaml
```

The recipe's comments show what else can be set. With rarebird's `airflow` extra, this folder is also an Airflow home:

```sh
export AIRFLOW_HOME=$PWD AIRFLOW__CORE__LOAD_EXAMPLES=false
export AIRFLOW_CONN_SPARK_DEFAULT='{{"conn_type": "spark", "host": "local[*]"}}'
airflow db migrate && airflow dags test {name}
```
"""


def _as_yaml(value: object) -> str:
    """JSON is YAML, and keeps any name on one line and as text."""
    as_json = json.dumps(value, ensure_ascii=False)
    return re.sub(r"[\x7f-\x9f\u2028\u2029\ufeff]", lambda found: f"\\u{ord(found[0]):04x}", as_json)


def _recipe_lines(given: dict[str, object], hints: dict[str, str]) -> Iterator[str]:
    yield "# yaml-language-server: $schema=../recipe.schema.json"
    yield "# A setting that is commented out has the value shown. Paths start from this folder."
    schema = recipe_schema()
    for section, names in _OFFERED.items():
        indent = "  " if section else ""
        yield f"\n{section}:" if section else ""
        for name in names:
            key, entry = f"{section}.{name}", (schema["properties"][section] if section else schema)["properties"][name]
            choices = f" One of: {', '.join(choices_of(entry))}." if choices_of(entry) else ""
            yield f"{indent}# {entry['description']}{choices}{hints.get(key, '')}"
            yield f"{indent}{'' if key in given else '# '}{name}: {_as_yaml(given.get(key, entry['default']))}"


def _fitted(found: Inspection) -> tuple[dict[str, object], dict[str, str]]:
    """The settings that an inspection decides, and hints for those that it cannot."""
    if found.label is None:
        names = [column.name for column in found.columns]
        raise InputError(f"Name the label column with --label. {suggestion('label', names)}")
    given: dict[str, object] = {"data.label": found.label}
    if len(found.classes) == 2:
        # Written down, it cannot flip when the rates change.
        given["data.positive"] = str(min(reversed(found.classes), key=found.classes.__getitem__))
    if unused := [column.name for column in found.columns if column.left_out == "empty"]:
        given["data.ignore"] = unused
    dates = [column.name for column in found.columns if column.type == "datetime"]
    return given, {"split.time": f" This table has dates in {_as_yaml(dates)}."} if dates else {}


def project_files(folder: Path, data: str | None, found: Inspection | None) -> dict[Path, bytes]:
    """found: the inspection of the user's data. Without it, the project gets the example's."""
    name, recipes = name_from(folder.name), folder / "include" / "recipes"
    files: dict[Path, bytes] = {}
    if data and found:
        given, hints = _fitted(found)
        is_outside = is_remote(data) or not Path(data).is_relative_to(folder)
        given["data.path"] = data if is_outside else os.path.relpath(data, recipes)
    else:
        given, hints = {"data.path": "../data/hypothyroid.csv", "data.label": "class"}, {}
        examples = [example_folder() / "data" / file for file in ("hypothyroid.csv", "README.md")]
        files = {folder / "include" / "data" / file.name: file.read_bytes() for file in examples}
    texts = {
        recipes / f"{name}.yaml": "\n".join(_recipe_lines(given, hints)) + "\n",
        folder / "include" / "recipe.schema.json": json.dumps(recipe_schema(), indent=1) + "\n",
        folder / "dags" / f"{re.sub(r'[.-]', '_', name)}_dags.py": _DAG.format(name=name),
        folder / "plugins" / "rarebird_plugin.py": _PLUGIN,
    }
    extras = {folder / "README.md": _README.format(name=name), folder / ".gitignore": "runs/\nlogs/\nairflow.*\n"}
    texts |= {file: text for file, text in extras.items() if not file.exists()}
    return {file: text.encode() for file, text in texts.items()} | files


def write_project(files: dict[Path, bytes]) -> None:
    if taken := [file for file in files if file.exists()]:
        raise InputError(f"{listing(taken, 3)} would be overwritten, so nothing was written. Choose another folder.")
    write_together({Location.of(file): content for file, content in files.items()})
