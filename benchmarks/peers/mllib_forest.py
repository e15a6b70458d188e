"""Spark's CSV reader and MLlib's forest: class weights, 50 trees of depth 10."""

import sys

from pyspark.ml import Pipeline
from pyspark.ml.classification import RandomForestClassifier
from pyspark.ml.feature import StringIndexer, VectorAssembler
from pyspark.ml.functions import vector_to_array
from pyspark.sql import SparkSession, functions

from benchmarks.peers import tpr_x_tnr
from benchmarks.peers.spark_session import csv_schema, start_spark
from benchmarks.synthetic import LABEL


def main(spark: SparkSession, train_file: str, test_file: str) -> None:
    schema = csv_schema(train_file)
    rows, test = (spark.read.csv(file, schema, header=True) for file in (train_file, test_file))
    nominal = [name for name, kind in rows.dtypes if kind == "string"]
    numeric = [name for name in rows.columns if name not in (*nominal, LABEL)]
    indexed = [f"{name}_index" for name in nominal]
    indexer = StringIndexer(inputCols=nominal, outputCols=indexed, handleInvalid="keep")
    encoder = Pipeline(stages=[indexer, VectorAssembler(inputCols=numeric + indexed, outputCol="features")]).fit(rows)
    encoded = encoder.transform(rows).select("features", LABEL, functions.rand(0).alias("draw")).cache()
    train, validation = encoded.where("draw >= 0.2"), encoded.where("draw < 0.2")
    rate = train.agg(functions.avg(LABEL)).first()[0]
    train = train.withColumn("weight", functions.when(functions.col(LABEL) == 1, (1 - rate) / rate).otherwise(1.0))
    forest = RandomForestClassifier(labelCol=LABEL, weightCol="weight", numTrees=50, maxDepth=10, seed=0).fit(train)

    def scored(frame):
        return forest.transform(frame).select(LABEL, vector_to_array("probability")[1]).toPandas().to_numpy().T

    print(tpr_x_tnr(scored(validation), scored(encoder.transform(test))))


if __name__ == "__main__":
    main(start_spark(), *sys.argv[1:])
