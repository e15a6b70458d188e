"""Options that several commands share."""

import contextlib
from collections.abc import Iterator, Mapping
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from rarebird.errors import InputError

if TYPE_CHECKING:
    from rarebird.config.recipe import Recipe
    from rarebird.engine import Engine


class EngineName(StrEnum):
    """What `--engine` takes."""

    LOCAL = "local"
    SPARK = "spark"


def option(metavar: str, meaning: str, *names: str, **limits: Any) -> Any:
    return typer.Option(*names, metavar=metavar, help=meaning, **limits)


def argument(metavar: str, meaning: str) -> Any:
    return typer.Argument(metavar=metavar, help=meaning)


def only_given(values: Mapping[str, object]) -> dict[str, object]:
    return {key: value for key, value in values.items() if value is not None}


Data = Annotated[str, argument("DATA", "A file, a folder or a glob.")]
Label = Annotated[str | None, option("COLUMN", "The label's name, or its position in a file with no header.")]
Changes = Annotated[list[str] | None, option("KEY=VALUE", "Change a setting; the value is YAML.", "--set")]
EngineOption = Annotated[EngineName | None, typer.Option("--engine", help="Default: local, or spark with --master.")]
Master = Annotated[str | None, option("URL", "The Spark master. Default: local[*].")]
Cores = Annotated[int | None, option("N", "Cores to use on this machine. Default: all.", min=1)]
Positive = Annotated[str | None, option("VALUE", "The class to find. Default: the rarer of two, or all of more.")]
History = Annotated[list[str] | None, option("DATA", "Earlier events like the training rows, with labels where known.")]
RunFolder = Annotated[str, argument("RUN", "A run folder.")]
ModelFolder = Annotated[str, argument("MODEL", "A run folder, a model folder or a model registry.")]


@contextlib.contextmanager
def passing_engine(recipe: Recipe, name: EngineName | None, master: str | None, cores: int | None) -> Iterator[Engine]:
    """For a command with no run folder. Spark's log is kept only if the command fails."""
    import tempfile
    import uuid

    from rarebird.pipeline.engine_choice import open_engine

    log = Path(tempfile.gettempdir(), f"rarebird-spark-{uuid.uuid4().hex}.log")
    with open_engine(name, master, cores, recipe, log) as engine:
        yield engine
    log.unlink(missing_ok=True)


@contextlib.contextmanager
def reading(
    data: str,
    changes: list[str] | None,
    name: EngineName | None,
    master: str | None,
    cores: int | None,
    also: tuple[str, ...] = (),
) -> Iterator[tuple[Recipe, Engine]]:
    """also: the settings that the command uses, besides those for reading and Spark's. Any other is refused."""
    from rarebird.config.data import ReadingOptions
    from rarebird.config.recipe import Recipe
    from rarebird.recipe import parse_changes

    given, used = parse_changes(changes or []), [*(f"data.{key}" for key in ReadingOptions.model_fields), *also]
    recipe = Recipe().changed(given | {"data.path": data}, "The command line")
    for key, value in given.items():
        for setting in [f"{key}.{inner}" for inner in value] if isinstance(value, dict) else [key]:
            if not any(f"{setting}.".startswith(f"{each}.") for each in (*used, "spark.conf")):
                raise InputError(f"This command does not use {setting}. It takes spark.conf and {', '.join(used)}.")
    with passing_engine(recipe, name, master, cores) as engine:
        yield recipe, engine
