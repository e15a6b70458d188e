"""The commands that read a table without training on it."""

from typing import Annotated

import typer

from rarebird.cli.options import (
    Changes,
    Cores,
    Data,
    EngineOption,
    History,
    Label,
    Master,
    ModelFolder,
    option,
    reading,
)


def score(
    model: ModelFolder,
    data: Data,
    out: Annotated[str, option("FILE", "A .csv or .parquet file, or a folder for Parquet parts.")],
    keep: Annotated[list[str] | None, option("COLUMN", "Copy a column to the output.")] = None,
    reasons: Annotated[int, option("N", "Name the columns that move a score most.", min=0, max=100)] = 0,
    history: History = None,
    changes: Changes = None,
    engine_name: EngineOption = None,
    master: Master = None,
    cores: Cores = None,
) -> None:
    """Write a probability and a prediction for each row, in the input's order."""
    from rarebird.cli.progress import Steps
    from rarebird.cli.summaries import print_scoring
    from rarebird.io import Location
    from rarebird.model.folder import copy_model
    from rarebird.model.registry import find_model
    from rarebird.model.scoring import Wanted, score_table

    opening = reading(data, changes, engine_name, master, cores)
    with opening as (recipe, engine), Steps(engine).show("score"), Location.of(out).temporary() as copy:
        copy_model(find_model(model), copy)  # Or a `decide` meanwhile would change the model between two files.
        wanted = Wanted(keep or [], reasons)
        loaded, scored = score_table(copy, data, out, wanted, recipe.data, engine, histories=history or [])
    print_scoring(loaded, scored, out)


def evaluate(
    model: ModelFolder,
    data: Data,
    history: History = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    changes: Changes = None,
    engine_name: EngineOption = None,
    master: Master = None,
    cores: Cores = None,
) -> None:
    """Measure a model on a labelled table. A row's label becomes history once split.gap has passed."""
    import sys

    from rarebird.cli.progress import Steps
    from rarebird.cli.summaries import print_evaluation
    from rarebird.io.records import as_json as to_json
    from rarebird.model.registry import find_model
    from rarebird.model.replay import evaluate_table

    opening = reading(data, changes, engine_name, master, cores)
    with opening as (recipe, engine), Steps(engine).show("evaluate", quiet=True):
        scores, notes = evaluate_table(find_model(model), data, history or [], recipe.data, engine)
    if as_json:
        sys.stdout.write(to_json(scores).decode())
    print_evaluation(None if as_json else scores, notes)


def inspect(
    data: Data,
    label: Label = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    changes: Changes = None,
    engine_name: EngineOption = None,
    master: Master = None,
    cores: Cores = None,
) -> None:
    """Show how a table is read: its rows, its columns with their types and roles, its classes and its split."""
    import json

    from rarebird.cli.progress import Steps
    from rarebird.cli.summaries import print_inspection
    from rarebird.data.inspection import inspect_table
    from rarebird.data.schema import COLUMN_SETTINGS

    opening = reading(data, changes, engine_name, master, cores, also=("data.label", *COLUMN_SETTINGS))
    with opening as (recipe, engine), Steps(engine).show("inspect", quiet=True):
        inspection = inspect_table(recipe.changed({"data.label": label} if label else {}), engine)
    if as_json:
        print(json.dumps(inspection.model_dump(), indent=1))
    else:
        print_inspection(inspection)


def structure(
    data: Data,
    out: Annotated[str, option("FILE", "A .json file; the picture goes beside it as .svg.")] = "structure.json",
    alpha: Annotated[float, option("P", "The tests' significance level.", min=1e-300, max=0.5)] = 0.01,
    depth: Annotated[int, option("N", "The most columns that a test is given.", min=0, max=5)] = 3,
    levels: Annotated[int, option("N", "Levels that a number is cut into.", min=2, max=12)] = 5,
    blocks: Annotated[int, option("N", "Learn in so many blocks, and vote.", min=1, max=1000)] = 1,
    changes: Changes = None,
    engine_name: EngineOption = None,
    master: Master = None,
    cores: Cores = None,
) -> None:
    """Find which columns depend on each other directly, by the PC algorithm."""
    from rarebird.cli.progress import Steps
    from rarebird.cli.summaries import print_structure
    from rarebird.io.location import write_together
    from rarebird.io.records import as_json
    from rarebird.report.graph import render_graph
    from rarebird.structure.learning import StructureSettings, graph_files, learn_structure

    graph_file, picture = graph_files(out, data)
    opening = reading(data, changes, engine_name, master, cores, also=("data.ignore", "data.nominal", "data.types"))
    with opening as (recipe, engine), Steps(engine).show("structure"), graph_file.temporary() as scratch:
        graph = learn_structure(recipe, StructureSettings(alpha, depth, levels, blocks), scratch, engine)
    write_together({graph_file: as_json(graph), picture: render_graph(graph).encode()})
    print_structure(graph, graph_file, picture)
