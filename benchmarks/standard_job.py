"""Two CSV files in, test scores out: 400,000 and 200,000 rows of 631 features. Takes a problem number."""

import itertools
import sys
from collections.abc import Iterator
from functools import partial

from benchmarks.synthetic import LABEL, Problem
from benchmarks.timing import print_table, python_module, rarebird_run, timed


def results(problem: Problem) -> Iterator[list[str]]:
    train, test = problem.file(400_000, seed=0), problem.file(200_000, seed=1)
    for recipe, engine in itertools.product(("auto", "rosefw-rf"), ("local", "spark")):
        seconds, run = timed(
            partial(rarebird_run, train, "--test", test, "--label", LABEL, "--recipe", recipe, "--engine", engine), 3
        )
        found = f"{len(problem.informative_names & set(run['kept']))} of {problem.informative.size}"
        yield [f"{recipe}, {engine}", f"{seconds:.1f}", f"{run['test']['tpr_x_tnr']:.3f}", found]
    for peer in ("mllib_forest", "lightgbm_script"):
        seconds, score = timed(partial(python_module, f"benchmarks.peers.{peer}", train, test))
        yield [peer, f"{seconds:.1f}", f"{float(score):.3f}", ""]


if __name__ == "__main__":
    number = int(sys.argv[1]) if sys.argv[1:] else 0
    print_table(["Pipeline", "Seconds", "TPR×TNR", "Informative columns kept"], results(Problem(number=number)))
