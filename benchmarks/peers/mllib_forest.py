"""Spark's CSV reader and MLlib's forest: class weights, 50 trees of depth 10."""

import sys

from pyspark.ml import Pipeline, PipelineModel
from pyspark.ml.classification import RandomForestClassifier
from pyspark.ml.feature import StringIndexer, VectorAssembler
from pyspark.ml.functions import vector_to_array
from pyspark.sql import DataFrame, SparkSession, functions

from benchmarks.peers import tpr_x_tnr
from benchmarks.peers.spark_session import csv_schema, start_spark
from benchmarks.synthetic import LABEL


def fit_encoder(rows: DataFrame) -> PipelineModel:
    nominal = [name for name, kind in rows.dtypes if kind == "string"]
    numeric = [name for name in rows.columns if name not in (*nominal, LABEL)]
    indexed = [f"{name}_index" for name in nominal]
    indexer = StringIndexer(inputCols=nominal, outputCols=indexed, handleInvalid="keep")
    return Pipeline(stages=[indexer, VectorAssembler(inputCols=numeric + indexed, outputCol="features")]).fit(rows)


def with_class_weights(rows: DataFrame) -> DataFrame:
    rate = rows.agg(functions.avg(LABEL)).first()[0]
    return rows.withColumn("weight", functions.when(functions.col(LABEL) == 1, (1 - rate) / rate).otherwise(1.0))


def main(spark: SparkSession, train_file: str, test_file: str) -> None:
    schema = csv_schema(train_file)
    rows, test = (spark.read.csv(file, schema, header=True) for file in (train_file, test_file))
    encoder = fit_encoder(rows)
    encoded = encoder.transform(rows).select("features", LABEL, functions.rand(0).alias("draw")).cache()
    train, validation = with_class_weights(encoded.where("draw >= 0.2")), encoded.where("draw < 0.2")
    forest = RandomForestClassifier(labelCol=LABEL, weightCol="weight", numTrees=50, maxDepth=10, seed=0).fit(train)

    def scored(frame):
        return forest.transform(frame).select(LABEL, vector_to_array("probability")[1]).toPandas().to_numpy().T

    print(tpr_x_tnr(scored(validation), scored(encoder.transform(test))))


if __name__ == "__main__":
    main(start_spark(), *sys.argv[1:])
