"""rosefw-rf with a forest and AODE on public data sets, beside the best recorded peer.

Takes a folder that holds peers.tsv, and a train.parquet and test.parquet per set.
"""

import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pandas as pd

from benchmarks.timing import REAL_DATA, print_table, rarebird_run, timed


def results(folder: Path) -> Iterator[list[str]]:
    for name, peers in pd.read_csv(folder / "peers.tsv", sep="\t").groupby("set"):
        data = (folder / name / "train.parquet", "--test", folder / name / "test.parquet", "--label", "label")
        seconds, run = timed(partial(rarebird_run, *data, "--set", "train.learners=[forest,aode]"))
        keys = ("tpr_x_tnr", "average_precision", "roc_auc")
        yield [
            name,
            run["learner"],
            *(f"{run['test'][key]:.3f} ({peers[key].max():.3f})" for key in keys),
            f"{seconds:.1f}",
        ]


if __name__ == "__main__":
    sets = Path(sys.argv[1]).resolve() if sys.argv[1:] else REAL_DATA / "quality"
    if not sets.exists():
        sys.exit(f"Skipped: there are no data sets in {sets}.")
    print_table(["Set", "Chosen", "TPR×TNR", "Average precision", "ROC AUC", "Seconds"], results(sets))
