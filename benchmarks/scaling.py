"""`rarebird bench` on 8 million rows of ECBDL'14's width, on one core and on two."""

import json

from benchmarks.synthetic import DATA
from benchmarks.timing import print_table, python_module
from rarebird.report.wording import trial_rows

if __name__ == "__main__":
    python_module(
        "rarebird", "bench", "--rows", 8_000_000, "--features", 631, "--cores", 1, "--cores", 2, "--out", DATA / "bench"
    )
    print_table(*trial_rows(json.loads((DATA / "bench" / "bench.json").read_text())))
