"""The commands and their options. Each imports what it needs when called, so help is instant."""

import contextlib
import sys
from collections.abc import Iterator
from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rarebird import __version__
from rarebird.errors import InputError, RarebirdError

if TYPE_CHECKING:
    from rarebird.engine import Engine
    from rarebird.recipe import DataSettings, Recipe

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)


class EngineName(StrEnum):
    LOCAL = "local"
    SPARK = "spark"


Data = Annotated[str, typer.Argument(metavar="DATA", help="A file, a folder or a glob.")]
Label = Annotated[
    str | None,
    typer.Option(metavar="COLUMN", help="The label's name, or its position in a file with no header."),
]
Changes = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change a setting; the value is YAML.")
]
EngineOption = Annotated[EngineName | None, typer.Option("--engine", help="Default: local, or spark with --master.")]
Master = Annotated[str | None, typer.Option(metavar="URL", help="The Spark master. Default: local[*].")]
Cores = Annotated[int | None, typer.Option(min=1, metavar="N", help="Cores to use on this machine. Default: all.")]


def _open_engine(
    name: EngineName | None, master: str | None, cores: int | None, recipe: "Recipe", log: Path
) -> "Engine":
    from rarebird.engine import ThreadEngine
    from rarebird.storage.addresses import needs_spark

    if master and (name == EngineName.LOCAL or cores):
        raise InputError("--master chooses Spark and its cores, so it goes with neither --engine local nor --cores.")
    only_spark_reads = any(map(needs_spark, filter(None, (recipe.data.path, recipe.data.test))))
    is_local = name != EngineName.SPARK and not master and not only_spark_reads
    if is_local and not recipe.uses_spark_libraries:
        return ThreadEngine(cores)
    try:
        from rarebird.engine.spark import SparkEngine
    except ModuleNotFoundError:
        raise InputError("The Spark engine is not installed. In a checkout, run: pip install '.[spark]'") from None
    spark = SparkEngine(f"local[{cores}]" if cores else master, recipe.spark.conf, log, recipe.uses_spark_libraries)
    return ThreadEngine(cores, spark) if is_local else spark


@contextlib.contextmanager
def _reading(
    data: str, changes: list[str] | None, name: EngineName | None, master: str | None, cores: int | None
) -> Iterator[tuple["DataSettings", "Engine"]]:
    """For a command with no run folder. Spark's log is kept only if the command fails."""
    import tempfile
    import uuid

    from rarebird.recipe import Recipe, parse_changes

    recipe = Recipe().changed(parse_changes(changes or []) | {"data.path": data}, "The command line")
    log = Path(tempfile.gettempdir(), f"rarebird-spark-{uuid.uuid4().hex}.log")
    with _open_engine(name, master, cores, recipe, log) as engine:
        yield recipe.data, engine
    log.unlink(missing_ok=True)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"rarebird {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None:
    """Find the rare class in a large table."""


@app.command()
def run(
    data: Annotated[
        str | None,
        typer.Argument(metavar="DATA", help="A file, a folder or a glob; or data.path."),
    ] = None,
    label: Label = None,
    positive: Annotated[
        str | None, typer.Option(metavar="VALUE", help="The class to find. Default: the rarer of two, or all of more.")
    ] = None,
    test: Annotated[str | None, typer.Option(metavar="DATA", help="A test set. Default: a share of DATA.")] = None,
    recipe: Annotated[str | None, typer.Option(metavar="NAME|FILE", help="Default: rosefw-rf.")] = None,
    changes: Changes = None,
    engine_name: EngineOption = None,
    master: Master = None,
    cores: Cores = None,
    out: Annotated[
        str | None,
        typer.Option(metavar="RUN", help="The run folder; give it again to resume. Default: under runs/."),
    ] = None,
) -> None:
    """Train and evaluate a model, and write its report."""
    from rarebird.cli.progress import Steps
    from rarebird.cli.summaries import print_run
    from rarebird.recipe import DEFAULT_RECIPE, load_recipe, parse_changes
    from rarebird.stages.plan import steps_up_to
    from rarebird.stages.run_folder import Run
    from rarebird.stages.runner import claim_run, run_steps
    from rarebird.storage.location import Location

    given = {"data.path": data, "data.label": label, "data.positive": positive, "data.test": test}
    settings = load_recipe(recipe or DEFAULT_RECIPE).changed(parse_changes(changes or []))
    settings = settings.changed({key: value for key, value in given.items() if value is not None}, "rarebird run")
    folder = Location.of(out or f"runs/{settings.name}-{datetime.now():%Y%m%d-%H%M%S-%f}"[:-3])
    engine = _open_engine(engine_name, master, cores, settings, Run(folder, settings).spark_log)
    with claim_run(folder, settings) as claimed, engine:
        run_steps(claimed, steps_up_to(settings), engine, Steps(engine).watch)
    print_run(claimed)


@app.command()
def stage(
    name: Annotated[
        str,
        typer.Argument(metavar="NAME", help="A stage, from ingest to evaluate."),
    ],
    folder: Annotated[str, typer.Argument(metavar="RUN", help="A run folder.")],
    learner: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Train only these learners.")] = None,
    engine_name: EngineOption = None,
    master: Master = None,
    cores: Cores = None,
) -> None:
    """Run one stage of a run, and any before it that are not done."""
    from rarebird.cli.progress import Steps
    from rarebird.cli.summaries import print_run
    from rarebird.stages.plan import steps_up_to
    from rarebird.stages.run_folder import Run
    from rarebird.stages.runner import run_steps
    from rarebird.storage.location import Location

    opened = Run.open(Location.of(folder))
    steps = steps_up_to(opened.recipe, name, learner or ())
    if name == "ingest":
        opened.pin_inputs()
    with _open_engine(engine_name, master, cores, opened.recipe, opened.spark_log) as engine:
        run_steps(opened, steps, engine, Steps(engine).watch)
    if name == "evaluate":
        print_run(opened)


@app.command()
def score(
    model: Annotated[str, typer.Argument(metavar="MODEL", help="A run folder, or a model folder.")],
    data: Data,
    out: Annotated[str, typer.Option(metavar="FILE", help="A .csv or .parquet file, or a folder for Parquet parts.")],
    keep: Annotated[list[str] | None, typer.Option(metavar="COLUMN", help="Copy a column to the output.")] = None,
    changes: Changes = None,
    engine_name: EngineOption = None,
    master: Master = None,
    cores: Cores = None,
) -> None:
    """Write a probability and a prediction for each row, in the input's order."""
    from rarebird.cli.progress import Steps
    from rarebird.cli.summaries import print_scoring
    from rarebird.model.folder import find_model
    from rarebird.model.scoring import score_table

    with _reading(data, changes, engine_name, master, cores) as (options, engine), Steps(engine).show("score"):
        loaded, scored = score_table(find_model(model), data, out, keep or [], options, engine)
    print_scoring(loaded, scored, out)


@app.command()
def inspect(
    data: Data,
    label: Label = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    changes: Changes = None,
    engine_name: EngineOption = None,
    master: Master = None,
    cores: Cores = None,
) -> None:
    """Show how a table is read: its rows, columns and classes."""
    import json

    from rarebird.cli.progress import Steps
    from rarebird.cli.summaries import print_inspection
    from rarebird.stages.inspection import inspect_table

    with (
        _reading(data, changes, engine_name, master, cores) as (options, engine),
        Steps(engine).show("inspect", quiet=True),
    ):
        inspection = inspect_table(data, label, options, engine)
    if as_json:
        print(json.dumps(inspection, indent=1))
    else:
        print_inspection(inspection)


@app.command()
def structure(
    data: Data,
    out: Annotated[
        str, typer.Option(metavar="FILE", help="A .json file; the picture goes beside it as .svg.")
    ] = "structure.json",
    alpha: Annotated[
        float, typer.Option(min=1e-300, max=0.5, metavar="P", help="The tests' significance level.")
    ] = 0.01,
    depth: Annotated[int, typer.Option(min=0, max=5, metavar="N", help="The most columns that a test is given.")] = 3,
    levels: Annotated[int, typer.Option(min=2, max=12, metavar="N", help="Levels that a number is cut into.")] = 5,
    blocks: Annotated[int, typer.Option(min=1, max=1000, metavar="N", help="Learn in so many blocks, and vote.")] = 1,
    changes: Changes = None,
    engine_name: EngineOption = None,
    master: Master = None,
    cores: Cores = None,
) -> None:
    """Find which columns depend on each other directly, by the PC algorithm."""
    from rarebird.cli.progress import Steps
    from rarebird.cli.summaries import print_structure
    from rarebird.report.graph import render_graph
    from rarebird.stages.structure import StructureSettings, graph_files, learn_structure

    graph_file, picture = graph_files(out, data)
    with (
        _reading(data, changes, engine_name, master, cores) as (options, engine),
        Steps(engine).show("structure"),
        graph_file.draft() as scratch,
    ):
        graph = learn_structure(options, StructureSettings(alpha, depth, levels, blocks), scratch, engine)
    graph_file.write_json(graph)
    picture.write_text(render_graph(graph))
    print_structure(graph, graph_file, picture)


def main() -> None:
    try:
        app(prog_name="rarebird")
    except (RarebirdError, OSError) as error:
        from rarebird.cli.terminal import printable

        print(f"Error: {printable(error)}", file=sys.stderr)
        sys.exit(error.exit_code if isinstance(error, RarebirdError) else RarebirdError.exit_code)
