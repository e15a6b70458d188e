"""Parquet files, read a few row groups at a time."""

import contextlib
import json
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from rarebird.errors import InputError, listing
from rarebird.io.formats.base import BATCH_CELLS, FilePlan, Reject
from rarebird.io.location import Location, classify_io_error
from rarebird.io.names import positions_of
from rarebird.io.parsing.cells import is_readable

MAGIC = b"PAR1"
_MAX_BATCH_ROWS = 250_000
_GLANCE_ROWS = 256
_SPARK_SCHEMA = b"org.apache.spark.sql.parquet.row.metadata"


@contextlib.contextmanager
def _opened(file: Location, **options: object) -> Iterator[pq.ParquetFile]:
    try:
        # In nanoseconds, Spark's 9999-12-31 would overflow.
        with file.open() as handle:
            yield pq.ParquetFile(handle, pre_buffer=False, coerce_int96_timestamp_unit="us", **options)
    except (pa.ArrowInvalid, OSError) as error:
        complaint = f"{file} cannot be read as Parquet: {error}. Write or copy it again."
        raise classify_io_error(error, file, complaint) from None


@dataclass(frozen=True)
class ParquetRows:
    """Some row groups of one file."""

    file: Location
    stamp: str | None  # Of a user's file, which could change under us.
    row_groups: tuple[int, ...]

    def read(self, positions: Sequence[int], verbatim: Collection[int], reject: Reject) -> Iterator[pa.Table]:
        if self.stamp and self.file.stamp() != self.stamp:
            raise InputError(f"{self.file} changed while it was in use. Run again once it is complete.")
        with _opened(self.file) as parquet:
            metadata, fields = parquet.metadata, list(parquet.schema_arrow)
        # By index, since Arrow reads a dot in a column's name as a path into a nested column.
        leaves = _first_leaves(fields)
        flat = [leaves[i] for i in positions if fields[i].type in (pa.string(), pa.large_string())]
        wanted = sorted(set(positions))
        indices = [leaf for i in wanted for leaf in range(leaves[i], leaves[i + 1])]
        n_rows = min(_MAX_BATCH_ROWS, BATCH_CELLS // max(1, len(indices)))
        place = {position: i for i, position in enumerate(wanted)}
        unmarked = {i: kind for i in wanted if (kind := _unmarked_type(metadata, fields[i], leaves[i]))}
        with _opened(self.file, metadata=metadata, read_dictionary=flat, buffer_size=1 << 16) as parquet:
            for batch in parquet.reader.iter_batches(n_rows, self.row_groups, indices, use_threads=False):
                for column in batch.columns:
                    if pa.types.is_dictionary(column.type):
                        column.dictionary.validate(full=True)  # Arrow takes a file's word that its text is UTF-8.
                table = pa.Table.from_batches([batch])
                for i in unmarked:
                    table = table.set_column(place[i], fields[i].name, table.column(place[i]).cast(unmarked[i]))
                yield table.select([place[i] for i in positions])


def _unmarked_type(metadata: pq.FileMetaData, field: pa.Field, leaf: int) -> pa.DataType | None:
    """What Spark means by a column for which it does not use Parquet's own types."""
    if (
        pa.types.is_timestamp(field.type)
        and not field.type.tz
        and metadata.schema.column(leaf).physical_type == "INT96"
    ):
        return pa.timestamp("us", "UTC")
    if field.type == pa.int64() and field.name in _intervals((metadata.metadata or {}).get(_SPARK_SCHEMA)):
        return pa.duration("us")
    return None


@lru_cache(16)
def _intervals(spark_schema: bytes | None) -> set[str]:
    fields = json.loads(spark_schema)["fields"] if spark_schema else []
    return {field["name"] for field in fields if str(field["type"]).startswith("interval")}


def _n_leaves(kind: pa.DataType) -> int:
    kind = getattr(kind, "storage_type", kind)
    return sum(_n_leaves(kind.field(i).type) for i in range(kind.num_fields)) or 1


def _first_leaves(fields: list[pa.Field]) -> list[int]:
    leaves = [0]
    for field in fields:
        leaves.append(leaves[-1] + _n_leaves(field.type))
    return leaves


def plan_parquet(file: Location) -> FilePlan:
    stamp = file.stamp()
    with _opened(file) as parquet:
        metadata, schema = parquet.metadata, parquet.schema_arrow
    positions = positions_of(schema.names, file)
    nested = [field.name for field in schema if not is_readable(field.type)]
    passed_over = {*nested, *(name for name in positions if name.startswith("__index_level_"))}
    positions = {name: i for name, i in positions.items() if name not in passed_over}
    parts: list[list[int]] = []
    n_cells = 0
    for group in range(metadata.num_row_groups):
        size = metadata.row_group(group).num_rows * len(schema)
        if not parts or n_cells + size > BATCH_CELLS:
            parts.append([])
            n_cells = 0
        parts[-1].append(group)
        n_cells += size
    guesses = [f"the nested column(s) {listing(nested)} passed over"] if nested else []
    return FilePlan(positions, [ParquetRows(file, stamp, tuple(groups)) for groups in parts], guesses)


def _is_mostly_zero(column: pa.ChunkedArray) -> bool:
    if column.type != pa.float64():
        return False
    head = column[:_GLANCE_ROWS].to_numpy()
    return bool(np.count_nonzero(head) < head.size / 4)


def write_parquet(table: pa.Table, file: Location) -> ParquetRows:
    # Compression squeezes out runs of zeros in a third of the time that a dictionary takes.
    coded = [name for i, name in enumerate(table.column_names) if not _is_mostly_zero(table.column(i))]
    with file.create() as stream:
        n_rows = max(1, table.num_rows)
        pq.write_table(table, stream, n_rows, use_dictionary=coded, write_statistics=False)
    return ParquetRows(file, None, (0,))
