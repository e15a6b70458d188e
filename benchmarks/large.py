"""rosefw-rf on Spark at the size of ECBDL'14, at a tenth of it, and in 2,000 blocks. The tables take 20 GB."""

import json
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from benchmarks.synthetic import DATA, LABEL
from benchmarks.timing import by_phase, changes, print_table, python_module, timed
from rarebird.bench.scaling import Setup, write_tables
from rarebird.engine import ThreadEngine
from rarebird.io.discovery import find_files
from rarebird.io.location import Location

ROWS, FEATURES = 32_000_000, 631


def watch(run: Path, peaks: dict[str, float], is_over: threading.Event) -> None:
    while not is_over.is_set():
        sizes = {"all": 0.0}
        for process in psutil.Process().children(recursive=True):
            with suppress(psutil.Error):  # It may have ended.
                arguments, size = " ".join(process.cmdline()), process.memory_info().rss / 1e9
                kind = "task" if "pyspark.daemon" in arguments else "jvm" if "java" in process.name() else "driver"
                sizes |= {"all": sizes["all"] + size, kind: max(size, sizes.get(kind, 0))}
        with suppress(OSError):
            if int(time.time()) % 5 == 0:
                sizes["disk"] = sum(file.stat().st_size for file in run.rglob("*")) / 1e9
        peaks.update({kind: max(size, peaks.get(kind, 0)) for kind, size in sizes.items()})
        is_over.wait(1)


def measure(train: str, test: str, settings: dict[str, object]) -> dict[str, str]:
    peaks, is_over = dict[str, float](), threading.Event()
    with tempfile.TemporaryDirectory(dir=DATA) as folder:
        (watcher := threading.Thread(target=watch, args=(run := Path(folder), peaks, is_over))).start()
        arguments = ("run", train, "--test", test, "--label", LABEL, "--recipe", "rosefw-rf", "--engine", "spark")
        try:
            seconds, said = timed(
                lambda: python_module("benchmarks.task_sizes", *arguments, *changes(settings), "--out", run)
            )
        finally:
            is_over.set()
            watcher.join()
        metrics = json.loads((run / "metrics.json").read_text())
        return {
            "Test rows": f"{metrics['test']['rows']:,}",
            **{f"{name}, s": f"{seconds:.0f}" for name, seconds in by_phase(metrics["seconds"]).items()},
            "Whole run, s": f"{seconds:.0f}",
            **{f"Peak GB, {kind}": f"{peaks[kind]:.1f}" for kind in ("all", "driver", "task", "jvm")},
            "Input, GB": f"{sum(file.info().size for each in (train, test) for file in find_files(each)) / 1e9:.1f}",
            "Peak scratch, GB": f"{peaks['disk']:.1f}",
            "Largest task sent, MB": f"{int(said.split()[-1]) / 1e6:.1f}",
            "Files left": f"{sum(file.is_file() for file in run.rglob('*')):,}",
            "Model, MB": f"{sum(file.stat().st_size for file in (run / 'model').rglob('*')) / 1e6:.0f}",
            "TPR×TNR": f"{metrics['test']['tpr_x_tnr']:.3f}",
        }


def results() -> Iterator[dict[str, str]]:
    with ThreadEngine() as engine:
        tables = write_tables(
            Setup(rows=ROWS, features=FEATURES, cores=(1, 8, 80), master=None, arguments=()), Location.of(DATA), engine
        )
    small, tenth, whole = tables.values()
    yield measure(small[0], tenth[1], {})
    yield measure(*tenth, {})
    yield measure(*tenth, {"encode.block_rows": round(ROWS / 10 * 0.8 / 2000)})
    yield measure(*whole, {})


if __name__ == "__main__":
    columns = list(results())
    header = [f"Rows of {FEATURES} features", "400,000", "3.2 million", "The same in 2,000 blocks", "32 million"]
    print_table(header, ([name, *(each[name] for each in columns)] for name in columns[0]))
