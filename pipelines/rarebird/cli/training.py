"""The commands that make or change a run."""

from dataclasses import replace
from typing import Annotated

from rarebird.cli import options
from rarebird.cli.options import Changes, Cores, EngineOption, Label, Master, Positive, RunFolder, argument, option
from rarebird.config.addresses import needs_spark
from rarebird.errors import InputError


def run(
    data: Annotated[str | None, argument("DATA", "A file, a folder or a glob; or data.path.")] = None,
    label: Label = None,
    positive: Positive = None,
    test: Annotated[str | None, option("DATA", "A test set. Default: a share of DATA.")] = None,
    recipe: Annotated[str | None, option("NAME|FILE", "Default: auto.")] = None,
    budget: Annotated[float | None, option("SECONDS", "Have auto plan for this time.")] = None,
    changes: Changes = None,
    engine_name: EngineOption = None,
    master: Master = None,
    cores: Cores = None,
    out: Annotated[str | None, option("RUN", "The run folder; give it again to resume. Default: under runs/.")] = None,
) -> None:
    """Train and evaluate a model, and write its report."""
    from rarebird.cli.progress import Steps
    from rarebird.cli.summaries import print_run
    from rarebird.io import Location
    from rarebird.pipeline.engine_choice import open_engine
    from rarebird.pipeline.run_folder import new_folder, spark_log
    from rarebird.pipeline.runner import Runner, claim_run
    from rarebird.recipe import DEFAULT_RECIPE, load_recipe, parse_changes

    given = {"data.path": data, "data.label": label, "data.positive": positive, "data.test": test, "budget": budget}
    settings = load_recipe(recipe or DEFAULT_RECIPE).changed(parse_changes(changes or []))
    settings = settings.changed(options.only_given(given), "rarebird run")
    folder = Location.of(out or new_folder(settings.name))
    engine = open_engine(engine_name, master, cores, settings, spark_log(folder))
    with claim_run(folder, settings) as claimed, engine:
        (runner := Runner(claimed, engine, Steps(engine).watch)).run_up_to("promote")
    print_run(runner.run, runner.remarks)


def stage(
    name: Annotated[str, argument("NAME", "A stage, from ingest to promote.")],
    folder: RunFolder,
    learner: Annotated[list[str] | None, option("NAME", "Train only these learners.")] = None,
    also: Annotated[list[str] | None, option("STAGE", "With --learner: baseline or folds.")] = None,
    engine_name: EngineOption = None,
    master: Master = None,
    cores: Cores = None,
) -> None:
    """Run one stage of a run, and any before it that are not done."""
    from rarebird.cli.progress import Steps
    from rarebird.cli.summaries import print_run
    from rarebird.io import Location
    from rarebird.pipeline.engine_choice import open_engine
    from rarebird.pipeline.run_folder import Pinned, spark_log
    from rarebird.pipeline.runner import Runner, open_run

    if (learner or also) and name != "train":
        raise InputError("--learner and --also go with the train stage.")
    opened, only = open_run(Location.of(folder)), [*(f"train-{each}" for each in learner or ()), *(also or ())]
    if name == "ingest":
        opened = replace(opened, pinned=Pinned.record(opened.folder, opened.recipe))
    with open_engine(engine_name, master, cores, opened.recipe, spark_log(opened.folder)) as engine:
        opened = Runner(opened, engine, Steps(engine).watch).run_up_to(name, only)
    if name in ("evaluate", "promote"):
        print_run(opened)


def decide(
    folder: RunFolder,
    goal: Annotated[str, argument("GOAL", "Such as f_beta, cost, max_fpr, min_recall or alerts.")],
    settings: Annotated[
        list[str] | None, argument("[KEY=VALUE]...", "The goal's own settings, such as beta=2.")
    ] = None,
    segment: Annotated[list[str] | None, option("COLUMN", "Report results by this column.")] = None,
) -> None:
    """Give a finished run another goal, without training again."""
    from rarebird.cli.summaries import print_run
    from rarebird.engine import ThreadEngine
    from rarebird.io import Location
    from rarebird.pipeline.runner import decide_again
    from rarebird.recipe import parse_changes

    given = {key.removeprefix("decide."): value for key, value in parse_changes(settings or []).items()}
    with ThreadEngine() as engine:
        print_run(decide_again(Location.of(folder), {"goal": goal} | given, segment or [], engine))


def compare(
    data: Annotated[list[str], argument("DATA...", "Tables, or folders of KEEL's pre-cut folds.")],
    label: Label = None,
    positive: Positive = None,
    recipe: Annotated[list[str] | None, option("NAME|FILE", "Give one or more. Default: auto.")] = None,
    grid: Annotated[list[str] | None, option("KEY=[A,B]", "Try each value of a setting.")] = None,
    folds: Annotated[int, option("N", "Folds, where the data has none.", min=2, max=100)] = 5,
    metric: Annotated[str, option("NAME", "What to rank by.")] = "tpr_x_tnr",
    changes: Changes = None,
    engine_name: EngineOption = None,
    master: Master = None,
    cores: Cores = None,
    out: Annotated[str | None, option("DIR", "Where the results go. Default: under runs/.")] = None,
) -> None:
    """Rank recipes, or a grid of settings, on the same folds."""
    from rarebird.cli.progress import Steps
    from rarebird.cli.summaries import print_comparison
    from rarebird.io import Location
    from rarebird.pipeline import comparison
    from rarebird.pipeline.candidates import find_folds, list_candidates
    from rarebird.pipeline.run_folder import new_folder
    from rarebird.recipe import DEFAULT_RECIPE, parse_changes

    given = parse_changes(changes or []) | options.only_given({"data.label": label, "data.positive": positive})
    if misplaced := {"data.path", "data.test", "split.folds"} & given.keys():
        raise InputError(f"compare sets {min(misplaced)} itself, from DATA and --folds.")
    candidates = list_candidates(recipe or [DEFAULT_RECIPE], parse_changes(grid or []), given)
    folder = Location.of(out or new_folder("compare"))
    neediest = max(candidates.values(), key=lambda candidate: candidate.uses_spark_libraries)
    neediest = neediest.changed({"data.path": max(data, key=needs_spark)})
    with options.passing_engine(neediest, engine_name, master, cores) as engine:
        result = comparison.compare(candidates, find_folds(data, folds), metric, folder, engine, Steps(engine).show)
    print_comparison(result, folder)
