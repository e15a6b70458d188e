"""The list of commands. Each imports what it needs when called, so help is instant."""

import atexit
import gc
import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from rarebird import __version__
from rarebird.cli import features, measuring, production, projects, serving, tables, training
from rarebird.errors import REFUSAL_FILE, InputError, RarebirdError

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
for command in (
    training.run,
    tables.score,
    tables.evaluate,
    features.features,
    tables.inspect,
    training.decide,
    training.compare,
    production.score_new,
    serving.serve,
    projects.init,
    projects.schema,
    projects.export,
    measuring.bench,
    tables.structure,
    training.stage,
):
    app.command()(command)
app.add_typer(production.models, name="models")


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"rarebird {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None:
    """Find the rare class in a large table."""


def main() -> None:
    # Searching the libraries' objects for garbage would take a third of their import, and most of the exit.
    gc.set_threshold(100_000, 50)
    atexit.register(gc.freeze)
    try:
        app(prog_name="rarebird")
    except (RarebirdError, OSError) as error:
        from rarebird.cli.terminal import printable

        print(f"Error: {printable(error)}", file=sys.stderr)
        if isinstance(error, InputError) and (file := os.environ.get(REFUSAL_FILE)):
            Path(file).write_text(printable(error), "utf-8")
        sys.exit(error.exit_code if isinstance(error, RarebirdError) else RarebirdError.exit_code)
