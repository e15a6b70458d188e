"""`rarebird bench` at its smallest reference size, on one core and on two."""

import json

from benchmarks.synthetic import DATA
from benchmarks.timing import print_table, python_module
from rarebird.report.wording import trial_rows

if __name__ == "__main__":
    python_module("rarebird", "bench", "--cores", 1, "--cores", 2, "--out", DATA / "bench")
    print_table(*trial_rows(json.loads((DATA / "bench" / "bench.json").read_text())))
