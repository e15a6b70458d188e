"""Run the benchmarks, or those that are named, and put their tables into docs/benchmarks.md."""

import re
import sys

from benchmarks.timing import ROOT, python_module

PAGE = ROOT / "docs" / "benchmarks.md"
TABLE = r"(?:\|.*\n)+"


def refresh(name: str) -> None:
    """Each table that follows the comment `<!-- name -->` is replaced by the next one that the benchmark prints."""
    tables = iter(re.findall(TABLE, output := python_module(f"benchmarks.{name}")))
    print(output, flush=True)
    PAGE.write_text(
        re.sub(
            f"(<!-- {name} -->\n)({TABLE})?", lambda found: found[1] + next(tables, found[2] or ""), PAGE.read_text()
        )
    )


if __name__ == "__main__":
    for name in sys.argv[1:] or dict.fromkeys(re.findall(r"<!-- (\w+) -->", PAGE.read_text())):
        refresh(name)
