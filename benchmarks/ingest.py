"""Reading with profiling, beside other readers without it. Each time is a whole process."""

import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import scipy.sparse
from sklearn.datasets import dump_svmlight_file

from benchmarks.synthetic import DATA, LABEL, Problem
from benchmarks.timing import peak_gigabytes, print_table, timed

_INGEST = """
import sys
from rarebird.engine import ThreadEngine
from rarebird.data.ingestion import ingest_source
from rarebird.io.location import Location
from rarebird.config.data import DataSettings
from rarebird.io.source import open_source
source = open_source(sys.argv[2], DataSettings(), [sys.argv[1]])
ingest_source(source, sys.argv[1], DataSettings(), Location.of(sys.argv[3]), ThreadEngine())
"""
_SKLEARN = "import sys; from sklearn.datasets import load_svmlight_file; load_svmlight_file(sys.argv[1])"


def measure(name: str, *arguments: object) -> list[str]:
    """The last argument of the program is a place to write to."""

    def run() -> float:
        with tempfile.TemporaryDirectory() as scratch:
            return peak_gigabytes(*arguments, f"{scratch}/out")

    seconds, gigabytes = timed(run, 1 if "Spark" in name else 3)
    return [name, f"{seconds:.1f}", f"{gigabytes:.1f}"]


def as_keel(problem: Problem, csv: Path) -> Path:
    if not (file := csv.with_suffix(".dat")).exists():
        kinds = {f"f{i}": "{H,E,C,X,G}" if i in problem.nominal else "real" for i in range(problem.n_columns)}
        attributes = "".join(f"@attribute {name} {kind}\n" for name, kind in (kinds | {LABEL: "{0,1}"}).items())
        with csv.open("rb") as rows, file.open("wb") as out:
            out.write(f"@relation contacts\n{attributes}@data\n".encode())
            rows.readline()
            shutil.copyfileobj(rows, out)
    return file


def libsvm(n_rows: int, n_columns: int, density: float) -> Path:
    if not (file := DATA / f"{n_rows}x{n_columns}-{density}.svm").exists():
        rng = np.random.default_rng(0)
        values = scipy.sparse.random(n_rows, n_columns, density, "csr", rng=rng)
        values.data = values.data.round(4)
        dump_svmlight_file(values, (rng.random(n_rows) < 0.02).astype(int), str(file), zero_based=False)
    return file


def results() -> Iterator[list[str]]:
    problem = Problem()
    large = problem.file(400_000, seed=0)
    yield measure("CSV, 40,000 × 631: rarebird", "-c", _INGEST, LABEL, problem.file(40_000, seed=0))
    yield measure("CSV, 400,000 × 631: rarebird", "-c", _INGEST, LABEL, large)
    yield measure("KEEL, 400,000 × 631: rarebird", "-c", _INGEST, LABEL, as_keel(problem, large))
    yield measure("CSV, 400,000 × 631: Polars", "-m", "benchmarks.peers.readers", "polars", large)
    yield measure("CSV, 400,000 × 631: Spark", "-m", "benchmarks.peers.readers", "spark", large)
    for n_rows, n_columns, density in ((500_000, 100, 0.5), (2_000_000, 300, 0.04)):
        file = libsvm(n_rows, n_columns, density)
        shape = f"LIBSVM, {n_rows:,} × {n_columns}, {density:.0%} filled"
        yield measure(f"{shape}: rarebird", "-c", _INGEST, "label", file)
        yield measure(f"{shape}: scikit-learn", "-c", _SKLEARN, file)


if __name__ == "__main__":
    print_table(["Reader", "Seconds", "Peak GB of the Python process"], results())
