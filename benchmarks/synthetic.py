"""Synthetic tables, kept as files between runs."""

from collections.abc import Iterable
from functools import partial
from itertools import chain
from pathlib import Path

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

from rarebird.bench import synthetic
from rarebird.bench.synthetic import LABEL

__all__ = ["DATA", "LABEL", "Problem", "kept"]
DATA = Path(__file__).parent / "data"


class Problem(synthetic.Problem):
    def table(self, n_rows: int, seed: int) -> pa.Table:
        return pa.concat_tables(self.batches(n_rows, seed))

    def file(self, n_rows: int, seed: int, suffix: str = ".csv") -> Path:
        name = f"problem-{self.number}-{n_rows}x{self.n_columns}-rate-{self.rate}-echoes-{self.n_echoes}-seed-{seed}"
        return kept(DATA / f"{name}{suffix}", self.batches(n_rows, seed))


def kept(file: Path, batches: Iterable[pa.Table]) -> Path:
    """Written on first use, as CSV or Parquet."""
    if not file.exists():
        DATA.mkdir(exist_ok=True)
        first, draft = next(batches := iter(batches)), file.with_suffix(".draft")
        as_csv = partial(pa.csv.CSVWriter, write_options=pa.csv.WriteOptions(quoting_style="none"))
        with (as_csv if file.suffix == ".csv" else pq.ParquetWriter)(draft, first.schema) as writer:
            for batch in chain([first], batches):
                writer.write_table(batch)
        draft.rename(file)
    return file
