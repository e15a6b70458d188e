"""Fit a library's distributed estimator on rows that the tasks read for it."""

import pkgutil
from collections.abc import Iterator
from functools import partial

import numpy as np
import pyarrow as pa
from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.ml.functions import array_to_vector
from pyspark.sql import DataFrame, SparkSession

from rarebird.engine.base import Fitted, LibraryJob, Readers
from rarebird.errors import RarebirdError


def _read_parts(readers: Readers, numbers: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    for number in (number for batch in numbers for number in batch["id"].to_pylist()):
        rows, labels, weights = readers[number]()
        ends = np.arange(len(rows) + 1, dtype=np.int32) * rows.shape[1]
        cells = pa.ListArray.from_arrays(ends, rows.astype(np.float64).ravel())
        columns = {"cells": cells, "label": labels.astype(np.float64), "weight": weights.astype(np.float64)}
        yield pa.record_batch(columns)


def as_frame(spark: SparkSession, job: LibraryJob) -> DataFrame:
    numbers = spark.range(len(job.readers), numPartitions=len(job.readers))
    rows = numbers.mapInArrow(partial(_read_parts, job.readers), "cells array<double>, label double, weight double")
    return rows.select(array_to_vector(rows.cells).alias("features"), "label", "weight")


def fit_library(spark: SparkSession, job: LibraryJob) -> Fitted:
    settings = dict(job.settings)
    if "num_workers" in settings:
        # Such workers wait for each other, so one without a slot or without rows would hang them all.
        settings["num_workers"] = min(len(job.readers), spark.sparkContext.defaultParallelism)
    try:
        return job.export(pkgutil.resolve_name(job.estimator)(**settings).fit(as_frame(spark, job)))
    except (Py4JJavaError, PySparkException) as error:
        cause = str(error.java_exception if isinstance(error, Py4JJavaError) else error).split("\n\tat ")[0]
        message = f"Spark could not fit {job.estimator}; finished stages are kept for a rerun.\n{cause}"
        raise RarebirdError(message) from None
