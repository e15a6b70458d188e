"""History features beside an expert's script: their quality, their speed, and their cost on 100 million events."""

import argparse
import json
import tempfile
import threading
import warnings
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
from sklearn.metrics import average_precision_score

import rarebird
from benchmarks.events import CARDS, DAY, HOUR, OTHERS, TABLES, card_events, write_card_events
from benchmarks.large import watch
from benchmarks.peers.expert_script import card_features, later_scores, periods
from benchmarks.synthetic import DATA
from benchmarks.timing import changes, print_table, python_module, timed
from rarebird.data.classes import Classes
from rarebird.engine import ThreadEngine
from rarebird.features.history.events import EventLayout
from rarebird.features.history.in_memory import features_in_memory, table_in_memory
from rarebird.features.history.plan import History
from rarebird.features.history.subjects import Events, Kinds, Label, Quantity
from rarebird.features.history.windows import Window
from rarebird.io.parsing.column_types import Category, Datetime, Number

PARTS = ("cards", "others", "speed", "scale")
CARD_OPTIONS = ("--label", CARDS.label, *changes({"split.gap": CARDS.gap}))


def reported_and_later(name: str, events: pl.DataFrame, settings: dict[str, object]) -> tuple[float, float]:
    """rarebird's average precision: as its run reports it, and on the last quarter with the whole table as history."""
    is_train, is_later = periods(table := TABLES[name], events)
    settings = settings | ({"split.gap": table.gap} if table.gap else {})
    later = events.filter(is_later)
    with tempfile.TemporaryDirectory() as folder:
        result = rarebird.run(events.filter(is_train), table.label, settings=settings, out=folder)
        scores = result.model.score(later.drop(table.label), history=events)["probability"]
        return result.metrics["test"]["average_precision"], average_precision_score(later[table.label], scores)


def quality(names: Sequence[str], n_rows: int, seeds: Sequence[int]) -> None:
    def row(name: str, seed: int) -> list[object]:
        table = TABLES[name]
        events = pl.from_arrow(table.simulate(n_rows, seed))
        ours, (_, without) = (reported_and_later(name, events, each) for each in ({}, {"features.entities": "none"}))
        labels = events[table.label].filter(periods(table, events)[1])
        expert = average_precision_score(labels, later_scores(name, events))
        return [f"`{name}`", seed, *(f"{each:.3f}" for each in (*ours, expert, without))]

    header = ["Table", "Seed", "Average precision, reported", "Later", "Expert's, later", "With no entities, later"]
    print_table(header, (row(name, seed) for name in names for seed in seeds))


def experts_windows() -> History:
    """The same features as `card_features`."""
    days, amount, label = [n * DAY for n in (1, 7, 30)], Quantity("amount", 50, 512), Label(1, "fraud", CARDS.gap * DAY)
    entities, windows = ["customer_id", "terminal_id"], []
    for entity in entities:
        windows += [Window(entity, Events(), "count", length) for length in (HOUR, *days)]
        windows += [Window(entity, label, "rate", length) for length in days]
        windows.append(Window(entity, Events(), "since_last", 365 * DAY))
    windows += [Window("customer_id", amount, "ratio", length) for length in days]
    windows.append(Window("customer_id", Kinds("terminal_id"), "repeats", 365 * DAY))
    classes = Classes(CARDS.label, [0, 1], fold_case=True)
    return History(
        EventLayout([CARDS.time], True, entities, ["amount"], [*entities, "amount"], None, classes), windows, 0, DAY
    )


def our_windows(events: pa.Table) -> pa.Table:
    """As for a frame that is being scored."""
    types = {CARDS.time: Datetime(), "customer_id": Category(), "terminal_id": Category(), "amount": Number()}
    with ThreadEngine() as engine:
        history = experts_windows()
        rows = np.concatenate(engine.map_batches(partial(history.layout.read, types=types), events))
    return table_in_memory(history, lambda grouping, engine: features_in_memory(grouping, [], rows, engine))


def speed(n_rows: int, seed: int) -> Iterator[list[str]]:
    """Both sides start from Parquet files and end with a file of scores. The windows alone are timed in memory."""
    events = pl.from_arrow(card_events(n_rows, seed))
    is_train, is_later = periods(CARDS, events)
    with tempfile.TemporaryDirectory() as folder:
        whole, train, later, scores = (Path(folder, f"{name}.parquet") for name in ("all", "train", "later", "scores"))
        run = Path(folder, "run")
        events.write_parquet(whole)
        events.filter(is_train).write_parquet(train)
        events.filter(is_later).drop(CARDS.label).write_parquet(later)

        def precision() -> str:
            probabilities = pl.read_parquet(scores)["probability"]
            return f"{average_precision_score(events[CARDS.label].filter(is_later), probabilities):.3f}"

        training, _ = timed(partial(python_module, "rarebird", "run", train, *CARD_OPTIONS, "--out", run))
        yield ["`rarebird run`", f"{training:.1f}", ""]
        scoring, _ = timed(partial(python_module, "rarebird", "score", run, later, "--history", whole, "--out", scores))
        yield ["`rarebird score --history`", f"{scoring:.1f}", ""]
        yield ["Both", f"{training + scoring:.1f}", precision()]
        seconds, _ = timed(partial(python_module, "benchmarks.peers.expert_script", whole, scores))
        yield ["The expert's script", f"{seconds:.1f}", precision()]
    yield ["Its windows alone, in Polars", f"{timed(partial(card_features, events), 3)[0]:.1f}", ""]
    yield ["The same windows in rarebird", f"{timed(partial(our_windows, events.to_arrow()), 3)[0]:.1f}", ""]


def on_spark(n_rows: int, seed: int) -> list[str]:
    """The memory is the largest sum of the processes' resident sizes, sampled each second."""
    events = write_card_events(DATA / f"card-events-{n_rows}-seed-{seed}", n_rows, seed)
    peaks, is_over = dict[str, float](), threading.Event()
    with tempfile.TemporaryDirectory(dir=DATA) as folder:
        (watcher := threading.Thread(target=watch, args=(run := Path(folder), peaks, is_over))).start()
        arguments = ("run", events, *CARD_OPTIONS, "--engine", "spark", "--out", run)
        try:
            seconds, _ = timed(partial(python_module, "rarebird", *arguments))
        finally:
            is_over.set()
            watcher.join()
        precision = json.loads((run / "metrics.json").read_text())["test"]["average_precision"]
    sizes = [f"{peaks.get(kind, 0):.1f}" for kind in ("all", "task", "disk")]
    return [f"{n_rows:,}", f"{seconds:.0f}", *sizes, f"{precision:.3f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", choices=PARTS, help="by default all")
    parser.add_argument("--seeds", nargs="+", type=int, default=[101, 102, 103], help="others and speed take the first")
    parser.add_argument("--rows", nargs="+", type=int, help="in place of each part's sizes")
    parser.add_argument("--tables", nargs="+", choices=OTHERS, default=list(OTHERS), help="for others")
    given = parser.parse_args()
    parts, seed = given.parts or PARTS, given.seeds[0]
    warnings.simplefilter("ignore")
    if "cards" in parts:
        for n_rows in given.rows or [500_000]:
            quality(["card_events"], n_rows, given.seeds)
    if "others" in parts:
        for n_rows in given.rows or [150_000]:
            quality(given.tables, n_rows, given.seeds[:1])
    if "speed" in parts:
        for n_rows in given.rows or [5_000_000]:
            print_table([f"{n_rows:,} events", "Seconds", "Average precision, later"], speed(n_rows, seed))
    if "scale" in parts:
        header = ["Events", "Seconds", "Peak GB, all", "Largest task", "Scratch on disk", "Average precision, reported"]
        print_table(header, (on_spark(n_rows, 0) for n_rows in given.rows or [10_000_000, 100_000_000]))


if __name__ == "__main__":
    main()
