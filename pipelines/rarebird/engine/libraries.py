"""Fit MLlib's and XGBoost's distributed estimators, and take their results out as arrays."""

import logging
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.ml.classification import LinearSVC, LogisticRegression, MultilayerPerceptronClassifier
from pyspark.ml.clustering import GaussianMixture, KMeans
from pyspark.ml.functions import array_to_vector
from pyspark.sql import DataFrame, SparkSession

from rarebird.engine.base import Fitted, LibraryJob
from rarebird.errors import RarebirdError


def _boosted_trees(**settings: Any) -> Any:
    from xgboost.spark import SparkXGBClassifier  # Slow to import.

    logging.getLogger("XGBoost-PySpark").setLevel(logging.WARNING)
    return SparkXGBClassifier(verbose=False, weight_col="weight", force_repartition=True, **settings)


ESTIMATORS: dict[str, Callable[..., Any]] = {
    "logistic": partial(LogisticRegression, weightCol="weight"),
    "svm": partial(LinearSVC, weightCol="weight"),
    "mlp": MultilayerPerceptronClassifier,
    "gmm": partial(GaussianMixture, weightCol="weight"),
    "kmeans": partial(KMeans, solver="row"),  # The block solver fails on fewer different rows than clusters.
    "xgboost": _boosted_trees,
}
EXPORTS: dict[str, Callable[[Any], Fitted]] = {
    "logistic": lambda model: (model.coefficientMatrix.toArray(), model.interceptVector.toArray()),
    "svm": lambda model: (model.coefficients.toArray(), np.array(model.intercept)),
    "mlp": lambda model: (model.weights.toArray(),),
    "gmm": lambda model: (
        np.array(model.weights),
        np.array([each.mean.toArray() for each in model.gaussians]),
        np.array([each.cov.toArray() for each in model.gaussians]),
    ),
    "kmeans": lambda model: (np.array(model.clusterCenters()),),
    "xgboost": lambda model: (np.frombuffer(model.get_booster().save_raw("json"), np.uint8),),
}


def _read_parts(job: LibraryJob, numbers: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    for number in (number for batch in numbers for number in batch["id"].to_pylist()):
        rows, labels, weights = job.read(number)
        ends = np.arange(len(rows) + 1, dtype=np.int32) * rows.shape[1]
        cells = pa.ListArray.from_arrays(ends, rows.astype(np.float64).ravel())
        yield pa.record_batch(
            {"cells": cells, "label": labels.astype(np.float64), "weight": weights.astype(np.float64)}
        )


def as_frame(spark: SparkSession, job: LibraryJob) -> DataFrame:
    numbers = spark.range(job.n_parts, numPartitions=job.n_parts)
    rows = numbers.mapInArrow(partial(_read_parts, job), "cells array<double>, label double, weight double")
    return rows.select(array_to_vector(rows.cells).alias("features"), "label", "weight")


def fit_library(spark: SparkSession, job: LibraryJob) -> Fitted:
    settings = dict(job.settings)
    if job.estimator == "xgboost":
        # Its workers wait for each other, so one without a slot or without rows would hang them all.
        settings["num_workers"] = min(spark.sparkContext.defaultParallelism, job.n_parts)
    try:
        return EXPORTS[job.estimator](ESTIMATORS[job.estimator](**settings).fit(as_frame(spark, job)))
    except (Py4JJavaError, PySparkException) as error:
        cause = str(error.java_exception if isinstance(error, Py4JJavaError) else error).split("\n\tat ")[0]
        raise RarebirdError(
            f"Spark could not fit {job.estimator}; finished stages are kept for a rerun.\n{cause}"
        ) from None
