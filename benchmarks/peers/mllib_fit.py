"""MLlib's class-weighted forest of 50 trees on rows that are already cached. Prints its seconds and ROC AUC.

Takes TRAIN TEST DEPTH MIN_LEAF.
"""

import sys
from functools import partial

from pyspark.ml.classification import RandomForestClassifier
from pyspark.ml.evaluation import BinaryClassificationEvaluator

from benchmarks.peers.mllib_forest import fit_encoder, with_class_weights
from benchmarks.peers.spark_session import start_spark
from benchmarks.synthetic import LABEL
from benchmarks.timing import timed

if __name__ == "__main__":
    spark = start_spark()
    rows, test = (spark.read.parquet(file) for file in sys.argv[1:3])
    encoder = fit_encoder(rows)
    train = with_class_weights(encoder.transform(rows).select("features", LABEL).repartition(2).cache())
    settings = {
        "numTrees": 50,
        "maxDepth": int(sys.argv[3]),
        "minInstancesPerNode": int(sys.argv[4]),
        "maxMemoryInMB": 1024,
    }
    seconds, forest = timed(
        partial(RandomForestClassifier(labelCol=LABEL, weightCol="weight", seed=0, **settings).fit, train)
    )
    print(seconds, BinaryClassificationEvaluator(labelCol=LABEL).evaluate(forest.transform(encoder.transform(test))))
