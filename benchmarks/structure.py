"""`rarebird structure` beside causal-learn's and pgmpy's PC-stable, on rows drawn from a random network.

The peers are in the dependency group `structure-peers`. Each time is a whole process, from a CSV file.
"""

import json
import tempfile
from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pyarrow as pa

from benchmarks.synthetic import DATA, kept
from benchmarks.timing import print_table, python_module, timed

N_VALUES = 3


def network(n_columns: int, n_rows: int) -> tuple[set[frozenset[str]], pa.Table]:
    """Each column has one to three parents among the twenty before it."""
    rng, columns, edges = np.random.default_rng(0), {}, set()
    for name in (f"v{i}" for i in range(n_columns)):
        earlier = list(columns)[-20:]
        parents = rng.choice(earlier, min(len(earlier), rng.integers(1, 4)), replace=False).tolist() if earlier else []
        logits = sum(
            (rng.normal(0, 1.2, (N_VALUES, N_VALUES))[columns[parent]] for parent in parents), np.zeros(N_VALUES)
        )
        columns[name] = (logits + rng.gumbel(size=(n_rows, N_VALUES))).argmax(axis=1)
        edges |= {frozenset((parent, name)) for parent in parents}
    return edges, pa.table(columns)


def ours(file: Path) -> list[list[str]]:
    with tempfile.TemporaryDirectory() as scratch:
        python_module("rarebird", "structure", file, "--out", out := Path(scratch, "graph.json"))
        return [[edge["from"], edge["to"]] for edge in json.loads(out.read_text())["edges"]]


def theirs(peer: str, file: Path) -> list[list[str]]:
    return json.loads(python_module("benchmarks.peers.pc", peer, file))


def results() -> Iterator[list[str]]:
    for n_columns, n_rows, peers in ((30, 20_000, ("causallearn", "pgmpy")), (100, 200_000, ("causallearn",))):
        truth, table = network(n_columns, n_rows)
        file = kept(DATA / f"network-{n_rows}x{n_columns}.csv", [table])
        finders = {"rarebird": ours} | {peer: partial(theirs, peer) for peer in peers if find_spec(peer)}
        for name, find in finders.items():
            seconds, edges = timed(partial(find, file), 3 if find is ours else 1)
            found = set(map(frozenset, edges))
            yield [
                f"{n_rows:,} × {n_columns}",
                name,
                f"{seconds:.1f}",
                f"{len(found & truth)} of {len(truth)}",
                len(found - truth),
            ]


if __name__ == "__main__":
    print_table(["Table", "PC", "Seconds", "True edges found", "False edges"], results())
