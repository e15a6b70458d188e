"""Give any table an address that the readers can open."""

from collections.abc import Iterator
from functools import partial

import pyarrow as pa
import pyarrow.parquet as pq

from rarebird.config.addresses import needs_spark
from rarebird.engine import Engine
from rarebird.errors import GateError
from rarebird.io.location import Location


def write_partition(folder: Location, number: int, batches: Iterator[pa.RecordBatch]) -> None:
    if (first := next(batches, None)) is not None:
        with (folder / f"{number:06}.parquet").create() as stream, pq.ParquetWriter(stream, first.schema) as writer:
            writer.write_batch(first)
            for batch in batches:
                writer.write_batch(batch)


def as_files(address: str, scratch: Location, engine: Engine) -> str:
    """Files stay where they are. A table that only Spark can read is copied into `scratch`."""
    if not needs_spark(address):
        return address
    engine.export_table(address, partial(write_partition, scratch))
    if not scratch.children():
        raise GateError(f"{address} has no rows.")
    return scratch.path
