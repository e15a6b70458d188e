"""The evolutionary methods and SMOTE, at the sizes and budgets that they were published with.

Takes the names of the parts to run; by default, all.
"""

import sys
import tempfile
from collections.abc import Iterator
from functools import partial

import numpy as np
from imblearn.over_sampling import SMOTE

from benchmarks.in_memory import as_blocks, as_sample
from benchmarks.poker import hands
from benchmarks.synthetic import LABEL, Problem
from benchmarks.timing import changes, print_table, rarebird_run, timed
from rarebird.config.training import RebalanceSettings, SelectSettings
from rarebird.engine import ThreadEngine
from rarebird.io.location import Location
from rarebird.resampling.base import Destination
from rarebird.resampling.smote import smote as synthesise
from rarebird.selection import evolution

Rows = Iterator[list[str]]


def _row(name: str, stage: str, arguments: list[object], outcome) -> list[str]:
    seconds, run = timed(partial(rarebird_run, *arguments, "--label", LABEL))
    return [name, f"{run['seconds'][stage]:.1f}", f"{seconds:.1f}", outcome(run)]


def _found(problem: Problem, run: dict) -> str:
    return f"{len(problem.informative_names & set(run['kept']))} of {problem.informative.size} informative columns kept"


def eus() -> Rows:
    file = Problem(41, rate=1.2e-5).file(4_875_000, 0, ".parquet")  # A fifth is held out.
    for scheme in ("broadcast", "global"):
        settings = {"split.test": 0, "rebalance.blocks": 512, "rebalance.eus.scheme": scheme}
        yield _row(
            f"EUS, {scheme}, 3.9 million × 41",
            "rebalance",
            [file, "--recipe", "eus-trees", *changes(settings)],
            lambda run: "{:,} negatives kept, for {} positives".format(*run["rebalanced"]["rows"]),
        )


def chc() -> Rows:
    table, settings = Problem(2000, rate=1).table(1000, 0), SelectSettings(method="chc", fitness="1nn")
    with ThreadEngine(1) as engine:
        seconds, weighting = timed(lambda: evolution.chc(as_sample(table), None, settings, engine, 0), 3)
    curve = weighting.convergence.mean
    yield ["CHC on 1-NN, 1,000 × 2,000, one core", f"{seconds:.1f}", "", f"fitness {curve[0]:.2f} to {curve[-1]:.2f}"]


def mr_efs() -> Rows:
    problem = Problem(2000, rate=1)
    common = {
        "split.test": 0,
        "select.method": "chc",
        "select.keep": problem.informative.size,
        "train.learners": "aode",
    }
    for name, settings in (("512 blocks on 1-NN", {"select.fitness": "1nn", "select.blocks": 512}), ("default", {})):
        arguments = [problem.file(500_000, 0, ".parquet"), *changes(common | settings)]
        yield _row(f"MR-EFS, 400,000 × 2,000, {name}", "select", arguments, partial(_found, problem))


def echoes() -> Rows:
    problem = Problem(n_echoes=60)
    for method in ("defw", "chc", "rank"):
        arguments = [problem.file(400_000, 0), *changes({"select.method": method, "select.keep": 60})]
        yield _row(f"{method}, keeping 60 with 60 echoes", "select", arguments, partial(_found, problem))


def smote() -> Rows:
    table = Problem(90).table(400_000, 0)
    numbers = np.column_stack(
        [
            column.dictionary_encode().combine_chunks().indices if column.type == "string" else column
            for column in table.columns[:-1]
        ]
    )
    with tempfile.TemporaryDirectory() as scratch, ThreadEngine() as engine:
        data = as_blocks(table, Location.of(scratch), n_blocks=2)[1]
        seconds, result = timed(
            partial(synthesise, data, Destination(Location.of(scratch)), RebalanceSettings(), engine, 0), 5
        )
    yield ["SMOTE, 400,000 × 90", f"{seconds:.2f}", "", f"{result.blocks.totals.sum():,} rows"]
    seconds, (rows, _) = timed(partial(SMOTE(random_state=0).fit_resample, numbers, table[LABEL].to_numpy()), 5)
    yield ["imbalanced-learn's SMOTE", f"{seconds:.2f}", "", f"{len(rows):,} rows"]


def _reduction(run: dict) -> str:
    removed = 1 - sum(run["rebalanced"]["rows"]) / sum(run["rows"]["train"])
    return f"accuracy {run['test']['accuracy']:.4f}, {removed:.2%} removed"


def _on_poker(name: str, settings: dict[str, object]) -> list[str]:
    arguments = [hands(1_025_010, 0), "--recipe", "mrpr", *changes({"split.validation": 0.01} | settings)]
    return _row(f"MRPR on poker, {name}", "rebalance", arguments, _reduction)


def mrpr() -> Rows:
    yield _on_poker("ssma-sflsde, fusion", {})


def generators() -> Rows:
    for generator, reducer in (
        ("lvq3", "join"),
        ("lvq3", "fusion"),
        ("rsp3", "filtering"),
        ("drop3", "filtering"),
        ("fcnn", "filtering"),
    ):
        settings = {"rebalance.prototypes.generator": generator, "rebalance.prototypes.reducer": reducer}
        yield _on_poker(f"{generator}, {reducer}", settings)


PARTS = {part.__name__: part for part in (eus, chc, mr_efs, echoes, smote, mrpr, generators)}

if __name__ == "__main__":
    rows = (row for name in sys.argv[1:] or PARTS for row in PARTS[name]())
    print_table(["Work", "Seconds, the method", "Seconds, the whole run", "Result"], rows)
