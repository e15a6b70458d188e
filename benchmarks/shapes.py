"""Tables of awkward shapes."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa

from benchmarks.synthetic import DATA, LABEL, Problem, kept

_BATCH_ROWS = 50_000


def _labelled(columns: list[np.ndarray | pa.Array], logits: np.ndarray, rng: np.random.Generator) -> pa.Table:
    labels = (rng.random(logits.size) < 1 / (1 + np.exp(-logits))).astype(np.int8)
    return pa.table([*columns, labels], [*(f"f{i}" for i in range(len(columns))), LABEL])


def sparse(n_rows: int, seed: int) -> Iterator[pa.Table]:
    """1,000 columns of counts, 2 % filled."""
    rng, effects = np.random.default_rng([seed, 1]), np.random.default_rng(0).normal(0, 1, 100)
    for start in range(0, n_rows, _BATCH_ROWS):
        shape = (1000, min(_BATCH_ROWS, n_rows - start))
        counts = (rng.random(shape, np.float32) < 0.02) * rng.integers(1, 10, shape, np.int8)
        yield _labelled(list(counts), effects @ (counts[:100] > 0) - 5, rng)


def categorical(n_rows: int, seed: int) -> Iterator[pa.Table]:
    """20 columns of 10 to 20,000 categories, whose frequencies fall off as words' do."""
    rng, sizes = np.random.default_rng([seed, 2]), np.geomspace(10, 20_000, 20).astype(int)
    effects, names = (
        np.random.default_rng(0).normal(0, 0.5, (20, sizes[-1])),
        pa.array([f"value{i}" for i in range(sizes[-1])]),
    )
    for start in range(0, n_rows, _BATCH_ROWS):
        values = (sizes[:, None] ** rng.random((20, min(_BATCH_ROWS, n_rows - start)))).astype(int)
        yield _labelled(list(map(names.take, values)), np.take_along_axis(effects, values, 1)[::2].sum(axis=0) - 5, rng)


# By name: the rows, and what makes so many of them from a seed.
SHAPES: dict[str, tuple[int, Callable[[int, int], Iterator[pa.Table]]]] = {
    "tiny": (300, Problem(8, rate=0.1).batches),
    "tall": (10_000_000, Problem(10).batches),
    "wide": (20_000, Problem(5000).batches),
    "sparse": (200_000, sparse),
    "categorical": (500_000, categorical),
    "rare": (3_000_000, Problem(10, rate=1e-5).batches),
}


def file_of(shape: str) -> Path:
    n_rows, batches = SHAPES[shape]
    return kept(DATA / f"{shape}.parquet", batches(n_rows, 0))
