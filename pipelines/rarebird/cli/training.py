"""The commands that make or change a run."""

from collections.abc import Mapping
from typing import Annotated

import typer

from rarebird.cli.options import Changes, Cores, EngineOption, Label, Master, Positive, RunFolder, passing_engine
from rarebird.errors import InputError
from rarebird.storage.addresses import needs_spark


def _given(options: Mapping[str, object]) -> dict[str, object]:
    return {key: value for key, value in options.items() if value is not None}


def run(
    data: Annotated[
        str | None,
        typer.Argument(metavar="DATA", help="A file, a folder or a glob; or data.path."),
    ] = None,
    label: Label = None,
    positive: Positive = None,
    test: Annotated[str | None, typer.Option(metavar="DATA", help="A test set. Default: a share of DATA.")] = None,
    recipe: Annotated[str | None, typer.Option(metavar="NAME|FILE", help="Default: auto.")] = None,
    budget: Annotated[float | None, typer.Option(metavar="SECONDS", help="Have auto plan for this time.")] = None,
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
    from rarebird.stages.engine_choice import open_engine
    from rarebird.stages.run_folder import Run, new_folder
    from rarebird.stages.runner import claim_run, run_up_to
    from rarebird.storage.location import Location

    given = {"data.path": data, "data.label": label, "data.positive": positive, "data.test": test, "budget": budget}
    settings = load_recipe(recipe or DEFAULT_RECIPE).changed(parse_changes(changes or []))
    settings = settings.changed(_given(given), "rarebird run")
    folder = Location.of(out or new_folder(settings.name))
    engine = open_engine(engine_name, master, cores, settings, Run(folder, settings).spark_log)
    with claim_run(folder, settings) as claimed, engine:
        finished = run_up_to(claimed, "promote", engine, Steps(engine).watch)
    print_run(finished)


def stage(
    name: Annotated[
        str,
        typer.Argument(metavar="NAME", help="A stage, from ingest to promote."),
    ],
    folder: RunFolder,
    learner: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Train only these learners.")] = None,
    engine_name: EngineOption = None,
    master: Master = None,
    cores: Cores = None,
) -> None:
    """Run one stage of a run, and any before it that are not done."""
    from rarebird.cli.progress import Steps
    from rarebird.cli.summaries import print_run
    from rarebird.stages.engine_choice import open_engine
    from rarebird.stages.run_folder import Run
    from rarebird.stages.runner import run_up_to
    from rarebird.storage.location import Location

    opened = Run.open(Location.of(folder))
    if name == "ingest":
        opened.pin_inputs()
    with open_engine(engine_name, master, cores, opened.recipe, opened.spark_log) as engine:
        opened = run_up_to(opened, name, engine, Steps(engine).watch, learner or ())
    if name in ("evaluate", "promote"):
        print_run(opened)


def decide(
    folder: RunFolder,
    goal: Annotated[str, typer.Argument(metavar="GOAL", help="Such as f_beta, cost, max_fpr, min_recall or alerts.")],
    settings: Annotated[
        list[str] | None, typer.Argument(metavar="[KEY=VALUE]...", help="The goal's own settings, such as beta=2.")
    ] = None,
    segment: Annotated[list[str] | None, typer.Option(metavar="COLUMN", help="Report results by this column.")] = None,
) -> None:
    """Give a finished run another goal, without training again."""
    from rarebird.cli.summaries import print_run
    from rarebird.engine import ThreadEngine
    from rarebird.recipe import parse_changes
    from rarebird.stages.runner import decide_again
    from rarebird.storage.location import Location

    own = {key.removeprefix("decide."): value for key, value in parse_changes(settings or []).items()}
    with ThreadEngine() as engine:
        print_run(decide_again(Location.of(folder), {"goal": goal} | own, segment or [], engine))


def compare(
    data: Annotated[list[str], typer.Argument(metavar="DATA...", help="Tables, or folders of KEEL's pre-cut folds.")],
    label: Label = None,
    positive: Positive = None,
    recipe: Annotated[
        list[str] | None, typer.Option(metavar="NAME|FILE", help="Give one or more. Default: auto.")
    ] = None,
    grid: Annotated[list[str] | None, typer.Option(metavar="KEY=[A,B]", help="Try each value of a setting.")] = None,
    folds: Annotated[int, typer.Option(min=2, max=100, metavar="N", help="Folds, where the data has none.")] = 5,
    metric: Annotated[str, typer.Option(metavar="NAME", help="What to rank by.")] = "tpr_x_tnr",
    changes: Changes = None,
    engine_name: EngineOption = None,
    master: Master = None,
    cores: Cores = None,
    out: Annotated[str | None, typer.Option(metavar="DIR", help="Where the results go. Default: under runs/.")] = None,
) -> None:
    """Rank recipes, or a grid of settings, on the same folds."""
    from rarebird.cli.progress import Steps
    from rarebird.cli.summaries import print_comparison
    from rarebird.recipe import DEFAULT_RECIPE, parse_changes
    from rarebird.stages import comparison
    from rarebird.stages.candidates import find_folds, list_candidates
    from rarebird.stages.run_folder import new_folder
    from rarebird.storage.location import Location

    given = parse_changes(changes or []) | _given({"data.label": label, "data.positive": positive})
    if misplaced := {"data.path", "data.test", "split.folds"} & given.keys():
        raise InputError(f"compare sets {min(misplaced)} itself, from DATA and --folds.")
    candidates = list_candidates(recipe or [DEFAULT_RECIPE], parse_changes(grid or []), given)
    folder = Location.of(out or new_folder("compare"))
    neediest = max(candidates.values(), key=lambda own: own.uses_spark_libraries)
    with passing_engine(
        neediest.changed({"data.path": max(data, key=needs_spark)}), engine_name, master, cores
    ) as engine:
        result = comparison.compare(candidates, find_folds(data, folds), metric, folder, engine, Steps(engine).show)
    print_comparison(result, folder)
