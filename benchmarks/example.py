"""The example table through each interface."""

import subprocess
from collections.abc import Iterator
from functools import partial

from benchmarks.timing import ROOT, print_table, rarebird_run, timed


def results() -> Iterator[list[str]]:
    for engine in ("local", "spark"):
        run = partial(rarebird_run, "--recipe", "include/recipes/hypothyroid.yaml", "--engine", engine)
        yield [f"rarebird run, {engine}", f"{timed(run, 3)[0]:.1f}"]
    demo = partial(subprocess.run, ROOT / "scripts" / "demo", check=True, capture_output=True)
    yield ["make demo", f"{timed(demo)[0]:.1f}"]


if __name__ == "__main__":
    print_table(["Interface", "Seconds"], results())
