"""Each way of rebalancing under each learner, averaged over public data sets.

Takes a folder that holds a train.parquet and a test.parquet per set.
"""

import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean

from benchmarks.timing import REAL_DATA, print_table
from rarebird.config.methods import NONE, SAMPLERS
from rarebird.engine import ThreadEngine
from rarebird.engine.spark import SparkEngine
from rarebird.io.location import Location
from rarebird.pipeline.runner import Runner, claim_run
from rarebird.recipe import load_recipe

LEARNERS = ("forest", "aode", "knn")


def _metrics(folder: Path, changes: dict[str, str], out: Location, engine: ThreadEngine) -> dict:
    data = {"path": str(folder / "train.parquet"), "test": str(folder / "test.parquet"), "label": "label"}
    recipe = load_recipe("rosefw-rf").changed({"data": data} | changes)
    with claim_run(out, recipe) as run:
        Runner(run, engine).run_up_to("evaluate")
    return (out / "metrics.json").read_json(dict)


def results(folders: list[Path], engine: ThreadEngine) -> Iterator[list[str]]:
    runs = defaultdict(list)
    for folder in folders:
        with tempfile.TemporaryDirectory() as scratch:  # One run folder, so that the first stages are shared.
            for method in (NONE, *SAMPLERS):
                for learner in LEARNERS:
                    changes = {"rebalance.method": method, "train.learners": learner}
                    runs[method, learner].append(_metrics(folder, changes, Location.of(scratch), engine))
    for method in (NONE, *SAMPLERS):
        scores = (
            " / ".join(
                f"{fmean(run['test'][key] for run in runs[method, learner]):.3f}"
                for key in ("tpr_x_tnr", "average_precision")
            )
            for learner in LEARNERS
        )
        yield [method, *scores, f"{sum(run['seconds']['rebalance'] for run in runs[method, LEARNERS[0]]):.1f}"]


if __name__ == "__main__":
    sets = Path(sys.argv[1]).resolve() if sys.argv[1:] else REAL_DATA / "quality"
    if not (files := sorted(sets.glob("*/train.parquet"))):
        print(f"Skipped: there are no data sets in {sets}.")
        sys.exit()
    with (
        tempfile.NamedTemporaryFile() as log,
        ThreadEngine(spark=SparkEngine(None, {}, Path(log.name), True)) as threads,
    ):
        print_table(["Rebalancing", *LEARNERS, "Seconds in all"], results([file.parent for file in files], threads))
