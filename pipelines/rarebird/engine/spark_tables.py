"""Read what only Spark can: databases, catalogs, Delta tables and HDFS."""

import os
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import pyarrow as pa
from py4j.java_gateway import is_instance_of
from py4j.protocol import Py4JJavaError
from pyspark import TaskContext
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame, SparkSession

from rarebird.engine.base import PartitionWriter
from rarebird.errors import InputError, RarebirdError

# A driver that comes through spark.jars is not found by its URL alone.
_JDBC_DRIVERS = {
    "postgresql": "org.postgresql.Driver",
    "mysql": "com.mysql.cj.jdbc.Driver",
    "mariadb": "org.mariadb.jdbc.Driver",
    "sqlserver": "com.microsoft.sqlserver.jdbc.SQLServerDriver",
}
_NETWORK_FAULTS = ("java.net.SocketException", "java.net.SocketTimeoutException", "java.net.UnknownHostException")
_REMEDIES = {
    "jdbc": "Check the query, RAREBIRD_JDBC_USER and RAREBIRD_JDBC_PASSWORD, and that spark.jars has the driver.",
    "delta": "Check the path, and that spark.conf loads Delta Lake's package and extension.",
}


def _read(spark: SparkSession, address: str) -> DataFrame:
    kind, _, rest = address.partition(":")
    if kind == "table":
        return spark.read.table(rest)
    if kind == "delta":
        return spark.read.format("delta").load(rest)
    if kind == "hdfs":
        if address.lower().endswith((".csv", ".csv.gz")):
            return spark.read.csv(address, header=True, multiLine=True, escape='"', mode="FAILFAST")
        return spark.read.parquet(address)
    url, _, query = address.partition("#")
    if not query:
        raise InputError(f"Follow {url} with # and the query that gives the table.")
    options = {
        "url": url,
        "query": query,
        "driver": _JDBC_DRIVERS.get(rest.split(":")[0]),
        "user": os.environ.get("RAREBIRD_JDBC_USER"),
        "password": os.environ.get("RAREBIRD_JDBC_PASSWORD"),
        "fetchsize": "10000",  # Or some drivers hold the whole result in memory.
    }
    return spark.read.format("jdbc").options(**{key: value for key, value in options.items() if value}).load()


def _write_partition(write: PartitionWriter, batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    task = TaskContext.get()
    assert task is not None
    write(task.partitionId(), batches)
    yield from ()


def _java_faults(error: Exception) -> Iterator[Any]:
    """The JVM's exception, and then its causes."""
    fault = getattr(error, "java_exception", None) or getattr(error, "_origin", None)
    while fault:
        yield fault
        fault = fault.getCause()


def _first_line(message: object) -> str:
    return str(message).strip().split("\n")[0]


def _cause(error: Exception) -> str:
    """Spark's words and then those of the root cause, since of a refused login Spark says only that it failed."""
    cause = _first_line(error.java_exception if isinstance(error, Py4JJavaError) else error)
    faults = list(_java_faults(error))
    root = _first_line(faults[-1].getMessage() or "") if faults else ""
    return cause if root in cause else f"{cause} ({root})"


def _is_network_fault(spark: SparkSession, error: Exception) -> bool:
    """A server that cannot be reached may be back for a retry."""
    gateway = spark.sparkContext._gateway
    return any(is_instance_of(gateway, fault, kind) for fault in _java_faults(error) for kind in _NETWORK_FAULTS)


def export_table(spark: SparkSession, address: str, write: PartitionWriter) -> None:
    try:
        table = _read(spark, address)
    except (Py4JJavaError, PySparkException) as error:
        remedy = _REMEDIES.get(address.partition(":")[0], "")
        kind = RarebirdError if _is_network_fault(spark, error) else InputError
        raise kind(f"Spark cannot read {address}: {_cause(error)} {remedy}") from None
    export_frame(table, address, write)


def by_position(frame: DataFrame, names: Sequence[str]) -> DataFrame:
    """Those columns, renamed, since Spark would take the dots in a name for a path, and ignore its case."""
    numbered = frame.toDF(*(f"c{i}" for i in range(len(frame.columns))))
    return numbered.select(*(numbered[frame.columns.index(name)].alias(f"p{i}") for i, name in enumerate(names)))


def export_frame(table: DataFrame, address: str, write: PartitionWriter) -> None:
    try:
        plain = table.toDF(*(f"c{i}" for i in range(len(table.columns))))
        plain.mapInArrow(partial(_write_partition, partial(_renamed, write, table.columns)), "none int").collect()
    except (Py4JJavaError, PySparkException) as error:
        raise RarebirdError(f"Spark failed while reading {address}: {_cause(error)}") from None


def _renamed(write: PartitionWriter, names: list[str], number: int, batches: Iterator[pa.RecordBatch]) -> None:
    write(number, (batch.rename_columns(names) for batch in batches))
