"""The engine that a recipe and the user's options call for."""

from pathlib import Path
from typing import Any

from rarebird.config.addresses import needs_spark
from rarebird.config.recipe import Recipe
from rarebird.engine import Engine, ThreadEngine
from rarebird.errors import InputError
from rarebird.extras import require_extra


def open_engine(
    name: str | None, master: str | None, cores: int | None, recipe: Recipe, log: Path, session: Any = None
) -> Engine:
    """session: a SparkSession of the caller's, to work in."""
    if name not in (None, "local", "spark"):
        raise InputError(f'The engine is "{name}", which is unknown. Use local or spark.')
    if master and (name == "local" or cores):
        raise InputError("--master chooses Spark and its cores, so it goes with neither --engine local nor --cores.")
    only_spark_reads = any(map(needs_spark, filter(None, (recipe.data.path, recipe.data.test))))
    is_local = name != "spark" and not master and not only_spark_reads and (session is None or name == "local")
    if is_local and not recipe.uses_spark_libraries:
        return ThreadEngine(cores)
    require_extra("spark", "pyspark")
    from rarebird.engine.spark import SparkEngine

    spark = SparkEngine(f"local[{cores}]" if cores else master, recipe.spark.conf, log, recipe.uses_spark_libraries)
    spark = spark if session is None else SparkEngine.within(session)
    return ThreadEngine(cores, spark) if is_local else spark
