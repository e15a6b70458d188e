"""Spark as the peers use it."""

import os

import pyarrow as pa
import pyarrow.csv
from pyspark.sql import SparkSession

from rarebird.engine.launching import LOCAL_MASTER, spark_environment


def start_spark() -> SparkSession:
    os.environ.update(spark_environment(LOCAL_MASTER))
    settings = {"spark.driver.memory": "12g", "spark.ui.enabled": "false", "spark.sql.shuffle.partitions": "4"}
    return SparkSession.builder.master(LOCAL_MASTER).config(map=settings).getOrCreate()


def csv_schema(file: str) -> str:
    """From the first rows, which spares Spark a pass over the file."""
    fields = pa.csv.open_csv(file).schema
    return ", ".join(f"{field.name} {'string' if field.type == pa.string() else 'float'}" for field in fields)
