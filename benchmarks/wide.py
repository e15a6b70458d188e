"""Every command, method and estimator on tables of awkward shapes, beside the cost of reading them.

Takes the names of some shapes.
"""

import json
import multiprocessing
import os
import signal
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import great_expectations  # noqa: F401  Each case is forked from here, and so does not pay for these.
import lightgbm
import pandas as pd
import pyarrow.parquet as pq
import xgboost  # noqa: F401

import rarebird
from benchmarks.shapes import SHAPES, file_of
from benchmarks.synthetic import LABEL
from benchmarks.timing import print_table, timed
from rarebird import cli, estimators
from rarebird.config.methods import LEARNERS, SAMPLERS, SELECTORS
from rarebird.errors import InputError

LIMIT = int(os.environ.get("LIMIT", 20))
WHOLE_FITS = ("LightGBM fits 100 trees", "`run`")  # They get six times as long.
PLAIN = {"select.method": "none", "rebalance.method": "none", "train.learners": "none", "report.baseline": False}


def within_limit(work: Callable[[], object], limit: int) -> str:
    def child() -> None:
        os.setsid()
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        try:
            seconds, each = timed(work)
            sender.send(each if isinstance(each, str) else f"{seconds:.1f}")
        except InputError:
            sender.send("refused")

    receiver, sender = multiprocessing.Pipe(duplex=False)
    (process := multiprocessing.get_context("fork").Process(target=child)).start()
    sender.close()
    try:
        return receiver.recv() if receiver.poll(limit) else f"over {limit}"
    except EOFError:
        return "failed"
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.join()


def command(*arguments: object) -> None:
    cli.commands.app(list(map(str, arguments)), standalone_mode=False)


def steps(file: Path, run: Path, settings: dict[str, object], *names: str) -> str:
    """The run folder is shared, so earlier stages are done already."""
    rarebird.run(file, LABEL, recipe="rosefw-rf", settings=PLAIN | settings, out=run)
    seconds = {file.parent.name: json.loads(file.read_text())["seconds"] for file in run.glob("stages/*/done.json")}
    return " + ".join(f"{sum(seconds[step] for step in group.split()):.1f}" for group in names)


def fit(estimator: Any, file: Path) -> str:
    table = pq.read_table(file).to_pandas(strings_to_categorical=True)
    X, y = table.drop(columns=LABEL), table[LABEL]
    if hasattr(estimator, "fit_resample"):
        X = X.apply(lambda each: each.cat.codes if isinstance(each.dtype, pd.CategoricalDtype) else each)
    return f"{timed(partial(getattr(estimator, 'fit_resample', estimator.fit), X, y))[0]:.1f}"


def cases(shape: str, folder: Path) -> Iterator[tuple[str, Callable[[], object]]]:
    file, auto = file_of(shape), folder / "auto"
    in_run = partial(steps, file, folder / "run")
    yield "Arrow reads the Parquet", partial(pq.read_table, file)
    yield "LightGBM fits 100 trees", partial(fit, lightgbm.LGBMClassifier(verbose=-1), file)
    yield "`inspect`", partial(command, "inspect", file, "--json")
    yield "`run`", partial(command, "run", file, "--label", LABEL, "--out", auto)
    yield "`score`", partial(command, "score", auto, file, "--out", folder / "scores.parquet")
    yield "`decide`", partial(command, "decide", auto, "f_beta")
    yield "`export`", partial(command, "export", auto, "--onnx", folder / "model.onnx")
    yield "`structure`", partial(command, "structure", file, "--out", folder / "graph.json")
    yield (
        "ingest + gate + split + encode",
        partial(in_run, {}, "ingest", "schema gate", "split duplicates sample suite", "features encode"),
    )
    for name in SELECTORS:
        yield f"`{name}`", partial(in_run, {"select.method": name}, "select")
    # The methods after selection get the features that `auto` would give them.
    narrowed = {"select.method": "auto"}
    for name in SAMPLERS:
        if not SAMPLERS.load(name).needs_spark:
            yield f"`{name}`", partial(in_run, narrowed | {"rebalance.method": name}, "rebalance")
    for name in LEARNERS:
        if not (learner := LEARNERS.load(name)).needs_spark(learner.Settings()):
            yield (
                f"`{name}`: train + predict",
                partial(in_run, narrowed | {"train.learners": name}, f"train-{name}", "validate predict"),
            )
    for name in (
        "BalancedForestClassifier",
        "AODEClassifier",
        "EvolutionaryFeatureSelector",
        "EvolutionaryUnderSampler",
        "PrototypeReducer",
    ):
        yield f"`{name}`", partial(fit, getattr(estimators, name)(), file)


if __name__ == "__main__":
    columns = {}
    for shape in sys.argv[1:] or SHAPES:
        # Arrow's threads must not start in this process, or the forks would hang.
        (writer := multiprocessing.get_context("fork").Process(target=file_of, args=(shape,))).start()
        writer.join()
        with tempfile.TemporaryDirectory() as scratch:
            columns[shape] = {
                name: within_limit(work, LIMIT * (6 if name in WHOLE_FITS else 1))
                for name, work in cases(shape, Path(scratch))
            }
        print(shape, columns[shape], file=sys.stderr, flush=True)
    print_table(["Seconds", *columns], pd.DataFrame(columns).itertuples())
