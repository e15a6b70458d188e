"""Each format's reader on the top of each awkward table, beside a plain reader that profiles nothing."""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.json
import pyarrow.parquet as pq
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

from benchmarks.shapes import SHAPES, file_of
from benchmarks.synthetic import LABEL
from benchmarks.timing import print_table, timed
from rarebird.config.recipe import Recipe
from rarebird.data.inspection import inspect_table
from rarebird.engine import Engine, ThreadEngine

CELLS, WORKBOOK_CELLS = 10_000_000, 300_000


def write_arff(table: pa.Table, file: str) -> None:
    kinds = ("string" if field.type == pa.string() else "real" for field in table.schema)
    attributes = "".join(f"@attribute {name} {kind}\n" for name, kind in zip(table.column_names, kinds, strict=True))
    with open(file, "wb") as out:
        out.write(f"@relation table\n{attributes}@data\n".encode())
        pa.csv.write_csv(table, out, pa.csv.WriteOptions(include_header=False, quoting_style="none"))


def read_arff(file: str) -> pa.Table:
    n_lines = Path(file).read_bytes().partition(b"@data")[0].count(b"\n") + 1
    return pa.csv.read_csv(file, pa.csv.ReadOptions(skip_rows=n_lines, autogenerate_column_names=True))


def write_gzip(table: pa.Table, file: str) -> None:
    with pa.output_stream(file) as out:
        pa.csv.write_csv(table, out)


def write_libsvm(table: pa.Table, file: str) -> None:
    numbers = [
        each.dictionary_encode().combine_chunks().indices if each.type == pa.string() else each for each in table
    ]
    frame = pa.table(numbers, table.column_names).to_pandas().astype(float)
    dump_svmlight_file(frame.drop(columns=LABEL), frame[LABEL], file, zero_based=False)


def write_json_lines(table: pa.Table, file: str) -> None:
    table.to_pandas().to_json(file, orient="records", lines=True)


def write_workbook(table: pa.Table, file: str) -> None:
    table[: WORKBOOK_CELLS // table.num_columns].to_pandas().to_excel(file, index=False)


# By name: the suffix, a writer, and the peer's reader.
FORMATS: dict[str, tuple[str, Callable[[pa.Table, str], object], Callable[[str], object]]] = {
    "Parquet (Arrow)": (".parquet", pq.write_table, pq.read_table),
    "CSV (Arrow)": (".csv", pa.csv.write_csv, pa.csv.read_csv),
    "Gzipped CSV (Arrow)": (".csv.gz", write_gzip, pa.csv.read_csv),
    "ARFF (Arrow)": (".arff", write_arff, read_arff),
    "JSON Lines (Arrow)": (".jsonl", write_json_lines, pa.json.read_json),
    "LIBSVM (scikit-learn)": (".svm", write_libsvm, load_svmlight_file),
    "xlsx (pandas, calamine)": (".xlsx", write_workbook, partial(pd.read_excel, engine="calamine")),
}


def results(shape: str, folder: str, engine: Engine) -> dict[str, str]:
    whole = pq.ParquetFile(file_of(shape))
    table, found = pa.table(next(whole.iter_batches(CELLS // len(whole.schema)))), {}
    for name, (suffix, write, read) in FORMATS.items():
        write(table, file := f"{folder}/{shape}{suffix}")
        recipe = Recipe().changed({"data.path": file, "data.label": None if suffix == ".svm" else LABEL})
        ours = partial(inspect_table, recipe, engine)
        found[name] = f"{timed(ours)[0]:.2f} ({timed(partial(read, file))[0]:.2f})"
    return found


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, ThreadEngine() as threads:
        results("tiny", scratch, threads)  # Loads the kernels.
        columns = {shape: results(shape, scratch, threads) for shape in SHAPES}
    print_table(["Seconds", *columns], pd.DataFrame(columns).itertuples())
