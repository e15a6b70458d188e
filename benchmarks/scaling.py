"""`rarebird bench` on 8 million rows of ECBDL'14's width, on one core and on two."""

from benchmarks.synthetic import DATA
from benchmarks.timing import by_phase, print_table, python_module
from rarebird.bench.scaling import Scaling
from rarebird.io.location import Location

if __name__ == "__main__":
    python_module(
        "rarebird", "bench", "--rows", 8_000_000, "--features", 631, "--cores", 1, "--cores", 2, "--out", DATA / "bench"
    )
    scaling = Location.of(DATA / "bench" / "bench.json").read_json(Scaling)
    trials = [trial.model_copy(update={"stages": by_phase(trial.stages)}) for trial in scaling.trials]
    print_table(*scaling.model_copy(update={"trials": trials}).trial_rows())
