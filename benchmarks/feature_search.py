"""What the search for features gains on real tables, and how its three strategies compare at equal time."""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.planted import planted_table
from benchmarks.timing import REAL_DATA, changes, print_table, rarebird_run

STRATEGIES = ("evolution", "greedy", "random")
SEEDS = range(1000, 1003)  # None of these was used to develop the search.
PLANTED_ROWS = 30_000


def _run(train: Path, test: Path, settings: dict[str, object]) -> dict:
    settings = {"report.baseline": False, **settings}
    return rarebird_run(train, "--test", test, "--label", "label", "--recipe", "auto", *changes(settings))


def _shown(run: dict) -> str:
    return f"{run['test']['average_precision']:.3f} ({run['seconds']['search']:.1f} s)"


def on_real_sets(folder: Path, strategies: tuple[str, ...]) -> Iterator[list[str]]:
    precisions = []
    for place in sorted(each for each in folder.iterdir() if each.is_dir()):
        files = place / "train.parquet", place / "test.parquet"
        plain = _run(*files, {"features.method": "none"})
        runs = [_run(*files, {"features.search": strategy}) for strategy in strategies]
        precisions.append([run["test"]["average_precision"] for run in (plain, *runs)])
        n_built = sum(len(family["features"]) for family in runs[0]["built"])
        yield [place.name, f"{precisions[-1][0]:.3f}", *map(_shown, runs), n_built]
    yield ["Mean", *(f"{mean:.3f}" for mean in np.mean(precisions, axis=0)), ""]


def on_planted_tables() -> Iterator[list[str]]:
    """One quick learner, since the search is what is compared."""
    quick = {"train.learners": "additive", "train.additive.pairs": False, "split.inner_folds": 1}
    for n_columns, is_pure in ((30, False), (30, True), (60, False), (60, True)):
        results = np.zeros((len(STRATEGIES), 3))
        for seed in SEEDS:
            table, planted = planted_table(2 * PLANTED_ROWS, n_columns, is_pure, seed)
            with tempfile.TemporaryDirectory() as folder:
                table[:PLANTED_ROWS].to_parquet(train := Path(folder, "train.parquet"), index=False)
                table[PLANTED_ROWS:].to_parquet(test := Path(folder, "test.parquet"), index=False)
                for result, strategy in zip(results, STRATEGIES, strict=True):
                    run = _run(train, test, quick | {"features.search": strategy})
                    keys = [{word.strip(",") for word in name.split() if word[1:3].isdigit()} for name in run["kept"]]
                    n_found = sum(columns in keys for columns in planted)
                    result += n_found, run["test"]["average_precision"], run["seconds"]["search"]
        cells = (f"{n:.0f}; {total / len(SEEDS):.3f} ({seconds / len(SEEDS):.1f} s)" for n, total, seconds in results)
        yield [f"{n_columns} columns{', pure' if is_pure else ''}", *cells]


if __name__ == "__main__":
    names = [strategy.capitalize() for strategy in STRATEGIES]
    print_table([f"Found of {3 * len(SEEDS)}; average precision", *names], on_planted_tables())
    if not REAL_DATA.exists():
        print(f"Skipped: there are no data sets in {REAL_DATA}.")
        sys.exit()
    print_table(["Raw table", "No search", *names, "Features built"], on_real_sets(REAL_DATA / "raw", STRATEGIES))
    print_table(
        ["Prepared table", "No search", names[0], "Features built"], on_real_sets(REAL_DATA / "quality", STRATEGIES[:1])
    )
