"""auto on public data sets, beside the best recorded peer.

Takes a folder that holds peers.tsv, and a train.parquet and test.parquet per set.
"""

import sys
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.timing import REAL_DATA, print_table, rarebird_run, timed

KEYS = ("tpr_x_tnr", "average_precision", "roc_auc")


def _beside(ours: Iterable[float], theirs: Iterable[float]) -> list[str]:
    return [f"{each:.3f} ({best:.3f})" for each, best in zip(ours, theirs, strict=True)]


def results(folder: Path) -> Iterator[list[str]]:
    both = []
    for name, peers in pd.read_csv(folder / "peers.tsv", sep="\t").groupby("set"):
        data = (folder / name / "train.parquet", "--test", folder / name / "test.parquet", "--label", "label")
        seconds, run = timed(partial(rarebird_run, *data, "--recipe", "auto"))
        test = run["test"]
        both.append([[test[key] for key in KEYS], [peers[key].max() for key in KEYS]])
        rate = test["positives"] / test["rows"]
        error = (test["mean_probability"] - rate) / np.sqrt(rate * (1 - rate) / test["rows"])
        yield [name, *_beside(*both[-1]), f"{error:+.1f}", f"{seconds:.1f}"]
    yield ["Mean", *_beside(*np.mean(both, axis=0)), "", ""]


if __name__ == "__main__":
    sets = Path(sys.argv[1]).resolve() if sys.argv[1:] else REAL_DATA / "quality"
    if not sets.exists():
        print(f"Skipped: there are no data sets in {sets}.")
        sys.exit()
    print_table(
        ["Set", "TPR×TNR", "Average precision", "ROC AUC", "Calibration, in standard errors", "Seconds"], results(sets)
    )
