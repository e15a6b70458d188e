"""Have the installed rarebird write one of everything that users store, and pack it with the scores that it gave.

Run it once for each released format, from a checkout of that release:

    python write_archive.py /claims format-1.tar.xz

The first argument is a new folder to work in. Its path is saved in the runs and the ledger.
"""

import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd

LEARNERS = [
    *("forest", "extra_trees", "tree", "boost", "block_trees", "additive", "knn"),
    *("nb", "tan", "kdb", "aode", "a2de"),
    *("logistic", "svm", "kernel_svm", "mlp", "gmm"),
]
RECIPE = """\
data: {path: claims.csv, label: fraud, always_keep: [filed], missing: [-999]}
select: {method: defw, keep: 10, generations: 10}
rebalance: {method: smote}
train:
  learners: [forest, nb]
  forest: {trees: 10}
  extra_trees: {trees: 10}
  boost: {rounds: 10}
  a2de: {levels: 3}
  kernel_svm: {dimensions: 20, iterations: 10}
  mlp: {hidden: [4], iterations: 10}
  gmm: {iterations: 2}
score: {path: new, key: claim_id, labels: labels, settle: 0, reasons: 1}
"""


def claims(n_rows, seed):
    rng = np.random.default_rng(seed)
    filed = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(365 * 24, size=n_rows), "h")
    amount = rng.lognormal(3, 1, n_rows).round(2)
    channel = rng.choice(["web", "phone", "branch"], n_rows)
    is_urgent = rng.random(n_rows) < 0.2
    logit = np.log(amount) + 1.5 * (channel == "web") + 2 * is_urgent + 2 * (filed.dayofweek == 6) - 6.5
    words = rng.choice(["car", "roof", "water", "glass", "theft", "storm", "fire", "door"], (n_rows, 5))
    return pd.DataFrame(
        {
            "claim_id": np.arange(n_rows) + 10_000 * seed,
            "amount": amount,
            "age": np.where(rng.random(n_rows) < 0.1, -999, rng.integers(18, 80, n_rows)),
            "channel": channel,
            "filed": filed.strftime("%d/%m/%Y %H:%M"),
            "note": [
                " ".join(row) + ", Urgent!" * urgent for row, urgent in zip(words, is_urgent.tolist(), strict=True)
            ],
            "fraud": np.where(rng.random(n_rows) < 1 / (1 + np.exp(-logit)), "yes", "no"),
        }
    )


def rarebird(command):
    environment = os.environ | {"LOGNAME": "airflow"}
    subprocess.run([sys.executable, "-m", "rarebird", *command.split()], check=True, env=environment)


def write_models():
    changes = {name: f"--set train.learners={name}" for name in LEARNERS}
    changes["three-classes"] = "--label channel --set data.ignore=fraud"
    for name, change in changes.items():
        rarebird(f"run --recipe claims.yaml {change} --out scratch")
        shutil.copytree("scratch/model", f"models/{name}")
        rarebird(f"score models/{name} later.csv --reasons 2 --out expected/{name}.parquet")
    shutil.rmtree("scratch")


def write_runs():
    promoting = "run --recipe claims.yaml --set promote.method=better"
    rarebird(f"{promoting} --set train.learners=knn --set train.knn.neighbours=1 --out runs/first")
    rarebird(f"{promoting} --set split.folds=2 --out runs/second")
    few_trees = "--set train.boost.rounds=10 --set train.extra_trees.trees=10"
    rarebird(f"run claims.parquet --label fraud --test later.csv {few_trees} --out runs/auto")
    rarebird("models promote runs/models runs/auto")
    rarebird("models rollback runs/models")
    rarebird("score runs/models later.csv --out expected/champion.parquet")
    for name in ("second", "auto"):
        shutil.copytree(f"runs/{name}", "scratch")
        rarebird("decide scratch cost miss_cost=amount false_alarm_cost=10 --segment channel")
        shutil.copy("scratch/metrics.json", f"expected/{name}-decided.json")
        rarebird(f"score scratch later.csv --out expected/{name}-decided.parquet")
        shutil.rmtree("scratch")


def write_ledger():
    for folder in ("new", "labels"):
        Path(folder).mkdir()
    monday = claims(200, 2)
    monday.drop(columns="fraud").to_csv("new/monday.csv", index=False)
    monday[["claim_id", "fraud"]].to_csv("labels/monday.csv", index=False)
    claims(200, 3).eval("amount = amount * 50").drop(columns="fraud").to_csv("new/tuesday.csv", index=False)
    rarebird("score-new claims.yaml runs")


def without_owner(entry):
    entry.uname = entry.gname = ""
    return entry


if __name__ == "__main__":
    archive = Path(sys.argv[2]).resolve()
    Path(sys.argv[1]).mkdir()
    os.chdir(sys.argv[1])
    Path("claims.yaml").write_text(RECIPE)
    claims(800, 0).to_csv("claims.csv", index=False)
    claims(800, 0).to_parquet("claims.parquet", index=False)
    claims(100, 1).to_csv("later.csv", index=False)
    write_models()
    write_runs()
    write_ledger()
    rarebird("compare --recipe claims.yaml claims.csv --grid train.learners=[nb,forest] --folds 2 --out comparison")
    with tarfile.open(archive, "w:xz") as packed:
        packed.add(".", filter=without_owner)
