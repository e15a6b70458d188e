"""The global forest and the Bayesian classifiers, beside their peers. Takes the names of the parts to run."""

import json
import subprocess
import sys
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from benchmarks.in_memory import as_blocks
from benchmarks.synthetic import LABEL, Problem
from benchmarks.timing import changes, peak_gigabytes, print_table, python_module, rarebird_run, timed
from rarebird.config.methods import LEARNERS
from rarebird.engine import ThreadEngine
from rarebird.io.location import Location

WEKA = Path("/usr/share/java/weka.jar")
NARROW = Problem(90)
PLAIN = {"select.method": "none", "report.baseline": False}


def _on_narrow(settings: dict[str, object], *arguments: str) -> dict:
    """400,000 training rows, once a fifth is held out."""
    files = (NARROW.file(500_000, 0, ".parquet"), "--test", NARROW.file(200_000, 1, ".parquet"))
    return rarebird_run(*files, "--label", LABEL, *changes(PLAIN | settings), *arguments)


def global_forest() -> None:
    def rows():
        for depth, min_leaf in ((10, 1), (20, 200)):
            forest = {"mode": "global", "trees": 50, "max_depth": depth, "min_leaf": min_leaf}
            run = _on_narrow({"train.forest": json.dumps(forest)}, "--engine", "spark")
            seconds = sum(run["seconds"][stage] for stage in ("encode", "rebalance", "train"))
            yield ["rarebird", depth, min_leaf, f"{seconds:.1f}", f"{run['test']['roc_auc']:.4f}"]
            files = (NARROW.file(400_000, 0, ".parquet"), NARROW.file(200_000, 1, ".parquet"))
            seconds, auc = map(float, python_module("benchmarks.peers.mllib_fit", *files, depth, min_leaf).split())
            yield ["MLlib", depth, min_leaf, f"{seconds:.1f}", f"{auc:.4f}"]

    print_table(["Forest on Spark", "Depth", "Rows a leaf, at least", "Seconds", "ROC AUC"], rows())


def blocks() -> None:
    def cell(mode: str, n_blocks: int) -> str:
        run = _on_narrow({"train.forest": f"{{mode: {mode}, trees: 64}}", "encode.block_rows": 400_100 // n_blocks})
        return f"{run['test']['roc_auc']:.4f} in {run['seconds']['train']:.1f} s"

    print_table(["Blocks", "Local", "Global"], ([n, cell("local", n), cell("global", n)] for n in (1, 4, 16, 64)))


def every_learner() -> None:
    def row(name: str) -> list[str]:
        run = _on_narrow({"train.learners": name.split()[0], "train.boost.mode": "global" if " " in name else "local"})
        return [
            name,
            f"{run['test']['tpr_x_tnr']:.3f}",
            f"{run['seconds']['train']:.1f}",
            f"{run['seconds']['validate'] + run['seconds']['predict']:.1f}",
        ]

    print_table(
        ["Learner", "TPR×TNR", "Training, s", "Scoring 300,000 rows, s"],
        map(row, [*LEARNERS, "boost (global)"]),
    )


def _five_values(n_rows: int, n_features: int, seed: int) -> pa.Table:
    rng = np.random.default_rng(seed)
    labels = (rng.random(n_rows) < 0.02).astype(np.int8)
    columns = {
        f"f{i}": np.minimum(4, rng.integers(5, size=n_rows, dtype=np.int8) + labels * (i < 10))
        for i in range(n_features)
    }
    return pa.table(columns | {LABEL: labels})


def _fit(name: str, data, engine: ThreadEngine, **settings: object):
    return LEARNERS.load(name).fit(data, LEARNERS.load(name).Settings(**settings), engine, 0)


def counting() -> None:
    with tempfile.TemporaryDirectory() as scratch, ThreadEngine() as engine:
        data = replace(
            as_blocks(_five_values(4_000_000, 200, 0), Location.of(scratch), 16)[1], is_nominal=np.ones(200, bool)
        )
        choices = {"nb": {}, "tan": {}, "kdb": {}, "kdb, 3 parents": {"parents": 3}, "aode": {}}
        rows = (
            [name, f"{timed(partial(_fit, name.split(',')[0], data, engine, **each), 3)[0]:.1f}"]
            for name, each in choices.items()
        )
        print_table(["4 million × 200", "Training, s"], rows)


def _as_arff(table: pa.Table, file: Path) -> Path:
    header = "".join(
        f"@attribute {name} {{{'0,1' if name == LABEL else '0,1,2,3,4'}}}\n" for name in table.column_names
    )
    file.write_text(f"@relation values\n{header}@data\n{table.to_pandas().to_csv(index=False, header=False)}")
    return file


def weka() -> None:
    """Weka's time to train is what AODE adds to ZeroR, and its time to predict what more test rows add."""
    if not WEKA.exists():
        print("Skipped: Weka is not installed.\n")
        return
    train, test = _five_values(100_000, 300, 0), _five_values(40_000, 300, 1)  # Weka's products underflow on 631.
    with tempfile.TemporaryDirectory() as scratch, ThreadEngine() as engine:
        encoding, data = as_blocks(train, Location.of(scratch), 2)
        building, model = timed(partial(_fit, "aode", data, engine), 3)
        predicting, _ = timed(
            lambda: engine.map(lambda half: model.score(encoding.encode(half)[0]), [test[:20_000], test[20_000:]]), 3
        )

        files = [_as_arff(table, Path(scratch, f"{i}.arff")) for i, table in enumerate((train, test, test[:1]))]

        def seconds(classifier: str, *arguments: object) -> float:
            command = ["java", "-Xmx8g", "-cp", WEKA, f"weka.classifiers.{classifier}", *arguments, "-o", "-v"]
            took, done = timed(partial(subprocess.run, list(map(str, command)), capture_output=True, text=True))
            assert "Correctly Classified" in done.stdout, done.stderr  # It exits 0 even when it fails.
            return took

        reading, one, many = (
            seconds(name, "-t", files[0], "-T", file)
            for name, file in (("rules.ZeroR", files[2]), ("bayes.AODE", files[2]), ("bayes.AODE", files[1]))
        )
    rows = [["rarebird", f"{building:.2f}", f"{predicting:.2f}"], ["Weka", f"{one - reading:.1f}", f"{many - one:.1f}"]]
    print_table(["AODE on 300 features", "Training on 100,000, s", "Predicting 40,000, s"], rows)


def a2de() -> None:
    problem, settings = Problem(), changes({"select.method": "none", "train.learners": "a2de"})
    with tempfile.TemporaryDirectory() as run:
        arguments = [
            "-m",
            "rarebird",
            "run",
            "--recipe=rosefw-rf",
            problem.file(500_000, 0, ".parquet"),
            "--label",
            LABEL,
            "--set",
            "split.test=0",
        ]
        seconds, peak = timed(partial(peak_gigabytes, *arguments, *settings, "--out", run))
        metrics = json.loads(Path(run, "metrics.json").read_text())
    print_table(
        ["A2DE on 400,000 × 631", "Training, s", "The whole run, s", "Peak GB"],
        [[metrics["notes"][-1], f"{metrics['seconds']['train']:.1f}", f"{seconds:.1f}", f"{peak:.2f}"]],
    )


PARTS = {part.__name__: part for part in (global_forest, blocks, every_learner, counting, weka, a2de)}

if __name__ == "__main__":
    for name in sys.argv[1:] or PARTS:
        PARTS[name]()
