"""auto on KEEL's imbalanced sets in their published folds, beside the recorded peers. Takes their folder."""

import json
import sys
import tempfile
from pathlib import Path

import pandas as pd

from benchmarks.timing import REAL_DATA, print_table, python_module


def mean_g_mean(sets: Path, seed: int) -> float:
    with tempfile.TemporaryDirectory() as out:
        python_module("rarebird", "compare", sets, "--metric", "g_mean", "--set", f"seed={seed}", "--out", out)
        return json.loads(Path(out, "comparison.json").read_text())["candidates"][0]["mean"]


if __name__ == "__main__":
    sets = Path(sys.argv[1]).resolve() if sys.argv[1:] else REAL_DATA / "keel"
    if not sets.exists():
        print(f"Skipped: there are no data sets in {sets}.")
        sys.exit()
    peers = pd.read_csv(sets / "peers.tsv", sep="\t", index_col="set")
    means = {f"auto, seed {seed}": mean_g_mean(sets, seed) for seed in (0, 1)}
    means |= peers.drop(index="mean", errors="ignore").mean().sort_values(ascending=False).to_dict()
    print_table(["Method", "Mean g-mean"], ([name, f"{mean:.3f}"] for name, mean in means.items()))
