"""The commands for champions, and for the files that they score."""

from typing import TYPE_CHECKING, Annotated

import typer

from rarebird.cli.options import Cores, EngineOption, Master, ModelFolder, argument, option, passing_engine
from rarebird.errors import GateError, InputError

if TYPE_CHECKING:
    from rarebird.model.registry import ModelRegistry

RegistryFolder = Annotated[str, argument("MODELS", "A model registry, such as runs/NAME/models.")]
Reason = Annotated[str, option("TEXT", "For the history.")]

models = typer.Typer(help="List, promote and roll back champions.", no_args_is_help=True, rich_markup_mode=None)


def _open(folder: str, may_be_new: bool = False) -> ModelRegistry:
    from rarebird.io import Location
    from rarebird.model.registry import ModelRegistry

    registry = ModelRegistry(Location.of(folder))
    is_unused = all(child.name in ("versions", "history") for child in registry.folder.children())
    if not registry.history() and not (may_be_new and is_unused):
        remedy = "A run with promote.method=better makes one, as models/ beside it."
        raise InputError(f"{folder} is not a model registry. {remedy}")
    return registry


@models.command("list")
def list_models(
    folder: RegistryFolder, as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False
) -> None:
    """Show the history, the champion last."""
    import json

    from rarebird.cli.summaries import print_history

    history = _open(folder).history()
    if as_json:
        print(json.dumps(list(map(vars, history)), indent=1))
    else:
        print_history(history)


@models.command()
def promote(folder: RegistryFolder, model: ModelFolder, reason: Reason = "Promoted by hand.") -> None:
    """Make a model the champion, with no comparison."""
    from rarebird.model.registry import find_model

    print(f"The champion is {_open(folder, may_be_new=True).promote(find_model(model), reason)}.")


@models.command()
def rollback(
    folder: RegistryFolder,
    to: Annotated[str | None, option("VERSION", "Default: the champion before this one.")] = None,
    reason: Reason = "Rolled back by hand.",
) -> None:
    """Go back to an earlier champion."""
    print(f"The champion is {_open(folder).roll_back(to, reason)}.")


def score_new(
    recipe: Annotated[str, argument("RECIPE", "A recipe file with score.path.")],
    runs: Annotated[str, argument("RUNS", "The folder of the recipe's runs and models.")],
    engine_name: EngineOption = None,
    master: Master = None,
    cores: Cores = None,
) -> None:
    """Score each new file once with the champion, and report drift and quality."""
    from pathlib import Path

    from rarebird.cli.summaries import print_batches
    from rarebird.config.recipe import Recipe
    from rarebird.io import Location
    from rarebird.monitoring.batch_scorer import BatchScorer
    from rarebird.recipe import load_recipe, parse_recipe

    file = Location.of(recipe)
    settings = load_recipe(recipe) if file.is_local else parse_recipe(file.read_bytes(), Path(file.name))
    if not settings.score.path:
        raise InputError(f"{recipe} needs score.path, where new files arrive.")
    with passing_engine(Recipe(spark=settings.spark), engine_name, master, cores) as engine:
        batches = BatchScorer(settings, Location.of(runs)).work(engine)
    print_batches(batches)
    if refused := [batch for batch in batches if batch.refusal]:
        first = refused[0]
        raise GateError(f"Refused {len(refused)} file(s), and scored any others. {first.file}: {first.refusal}")
