"""The commands for champions, and for the files that they score."""

from typing import TYPE_CHECKING, Annotated

import typer

from rarebird.cli.options import Cores, EngineOption, Master, ModelFolder, passing_engine
from rarebird.errors import GateError, InputError

if TYPE_CHECKING:
    from rarebird.model.champions import Champions

Store = Annotated[str, typer.Argument(metavar="MODELS", help="A store of champions, such as runs/NAME/models.")]
Reason = Annotated[str, typer.Option(metavar="TEXT", help="For the history.")]

models = typer.Typer(help="List, promote and roll back champions.", no_args_is_help=True, rich_markup_mode=None)


def _open(store: str, may_be_new: bool = False) -> "Champions":
    from rarebird.model.champions import Champions
    from rarebird.storage.location import Location

    champions = Champions(Location.of(store))
    is_unused = all(child.name in ("versions", "claims", "history") for child in champions.folder.children())
    if not champions.history() and not (may_be_new and is_unused):
        raise InputError(
            f"{store} is not a store of champions. A run with promote.method=better makes one, as models/ beside it."
        )
    return champions


@models.command("list")
def list_models(store: Store, as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False) -> None:
    """Show the history, the champion last."""
    import json

    from rarebird.cli.summaries import print_history

    history = _open(store).history()
    if as_json:
        print(json.dumps(list(map(vars, history)), indent=1))
    else:
        print_history(history)


@models.command()
def promote(store: Store, model: ModelFolder, reason: Reason = "Promoted by hand.") -> None:
    """Make a model the champion, with no comparison."""
    from rarebird.model.champions import find_model

    print(f"The champion is {_open(store, may_be_new=True).promote(find_model(model), reason)}.")


@models.command()
def rollback(
    store: Store,
    to: Annotated[str | None, typer.Option(metavar="VERSION", help="Default: the champion before this one.")] = None,
    reason: Reason = "Rolled back by hand.",
) -> None:
    """Go back to an earlier champion."""
    print(f"The champion is {_open(store).roll_back(to, reason)}.")


def score_new(
    recipe: Annotated[str, typer.Argument(metavar="RECIPE", help="A recipe file with score.path.")],
    runs: Annotated[str, typer.Argument(metavar="RUNS", help="The folder of the recipe's runs and models.")],
    engine_name: EngineOption = None,
    master: Master = None,
    cores: Cores = None,
) -> None:
    """Score each new file once with the champion, and report drift and quality."""
    from pathlib import Path

    from rarebird.cli.summaries import print_batches
    from rarebird.monitoring.desk import Desk
    from rarebird.recipe import Recipe, load_recipe, parse_recipe
    from rarebird.storage.location import Location

    file = Location.of(recipe)
    settings = load_recipe(recipe) if file.is_local else parse_recipe(file.read_bytes(), Path(file.name))
    if not settings.score.path:
        raise InputError(f"{recipe} needs score.path, where new files arrive.")
    with passing_engine(Recipe(spark=settings.spark), engine_name, master, cores) as engine:
        batches = Desk(settings, Location.of(runs)).work(engine)
    print_batches(batches)
    if refused := [batch for batch in batches if batch.refusal]:
        raise GateError(
            f"Refused {len(refused)} file(s), and scored any others. {refused[0].file}: {refused[0].refusal}"
        )
