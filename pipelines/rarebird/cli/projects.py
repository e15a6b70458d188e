"""The commands that take rarebird's work elsewhere: a project of one's own, and an exported model."""

import os
import shlex
from pathlib import Path
from typing import Annotated

from rarebird.cli.options import Label, ModelFolder, argument, option, reading
from rarebird.errors import InputError
from rarebird.extras import require_extra


def init(
    folder: Annotated[str, argument("DIR", "The project's folder; it names the recipe and the DAG.")],
    data: Annotated[str | None, option("DATA", "Fit the recipe to this table. Default: the example.", "--data")] = None,
    label: Label = None,
) -> None:
    """Start a project: a commented recipe, its schema, a DAG and the plugin."""
    from rarebird.cli.scaffold import project_files, write_project
    from rarebird.data.inspection import inspect_table

    found = None
    if label and not data:
        raise InputError("--label goes with --data.")
    if data:
        with reading(data, None, None, None, None) as (given, engine):
            found = inspect_table(given.changed({"data.label": label}), engine)
        data = given.data.path
    write_project(files := project_files(Path(os.path.abspath(os.path.expanduser(folder))), data, found))
    recipe = os.path.relpath(next(file for file in files if file.suffix == ".yaml"))
    print(f"Wrote {len(files)} files. Train with:\n  rarebird run --recipe {shlex.quote(recipe)}")


def schema() -> None:
    """Print the JSON Schema of recipes, for editors."""
    import json

    from rarebird.config.json_schema import recipe_schema

    print(json.dumps(recipe_schema(), indent=1))


def export(model: ModelFolder, onnx: Annotated[str, option("FILE", "A .onnx file to write.")]) -> None:
    """Write the whole model as one ONNX graph."""
    require_extra("onnx", "onnx")
    from rarebird.io import Location
    from rarebird.io.ownership import check_output
    from rarebird.model.export import as_onnx
    from rarebird.model.folder import Model
    from rarebird.model.registry import find_model

    if not onnx.lower().endswith(".onnx") or Location.of(onnx).is_folder():
        raise InputError(f"--onnx is {onnx}. Name a file that ends in .onnx.")
    check_output(Location.of(onnx), "ONNX model")
    loaded = Model.load(find_model(model))
    Location.of(onnx).write_bytes(as_onnx(loaded))
    print(f"Wrote {onnx}. It takes {len(loaded.encoding.columns):,} inputs, one for each column, shaped (rows, 1).")
