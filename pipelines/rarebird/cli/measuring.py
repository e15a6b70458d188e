"""The command that measures scaling."""

from typing import Annotated

import typer

from rarebird.cli.options import Changes, EngineName, Master, option, passing_engine
from rarebird.errors import InputError

_MOST_STEPS, _FEWEST_ROWS = 10, 10_000


def bench(
    rows: Annotated[int, option("N", "Training rows of the largest table.")] = 4_000_000,
    features: Annotated[int, option("N", "Its columns.", min=8, max=5000)] = 200,
    cores: Annotated[list[int] | None, option("N", "Give one or more. Default: all, and half.", min=1)] = None,
    recipe: Annotated[str, option("NAME|FILE", "What to run.")] = "rosefw-rf",
    changes: Changes = None,
    engine_name: Annotated[EngineName, typer.Option("--engine")] = EngineName.SPARK,
    master: Master = None,
    out: Annotated[str, option("DIR", "For the results and the tables, which are kept.")] = "runs/bench",
) -> None:
    """Measure speed-up, size-up and scale-up on synthetic tables."""
    from rarebird.bench.scaling import Setup, measure_scaling, write_tables
    from rarebird.cli.progress import Steps
    from rarebird.cli.summaries import print_bench
    from rarebird.io import Location
    from rarebird.io.ownership import check_output
    from rarebird.recipe import load_recipe, parse_changes

    folder, settings = Location.of(out), load_recipe(recipe).changed(parse_changes(changes or []))
    if not settings.train.learners:
        raise InputError("The recipe has no learner, so there is nothing to measure. Name one in train.learners.")
    check_output(folder / "bench.json", "benchmark")
    check_output(folder / "bench.html", "page")
    with passing_engine(settings, engine_name, master, None) as engine:
        counts = sorted(set(cores or (max(1, engine.n_slots // 2), engine.n_slots)))
        arguments = ["--recipe", recipe, *(f"--set={change}" for change in changes or [])]
        master = master or (None if engine_name == EngineName.LOCAL else "local")
        setup = Setup(rows=rows, features=features, cores=counts, master=master, arguments=arguments)
        if len(counts) > _MOST_STEPS or setup.rows_for(counts[0]) < _FEWEST_ROWS:
            enough = f"enough --rows for the fewest to get {_FEWEST_ROWS:,}"
            raise InputError(f"Give at most {_MOST_STEPS} --cores, and {enough}.")
        with (steps := Steps(engine)).show("tables"):
            tables = write_tables(setup, folder / "data", engine)
    print_bench(measure_scaling(setup, tables, folder, steps.show), folder)
