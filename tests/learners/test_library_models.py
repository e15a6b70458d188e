"""What is kept of a library's model scores as the library itself does."""

from dataclasses import replace

import numpy as np
import pytest
import xgboost
from numpy.testing import assert_allclose
from pyspark.ml.linalg import Vectors as SparkVectors
from pyspark.sql import SparkSession
from scipy.special import logsumexp, softmax
from sklearn.metrics.pairwise import rbf_kernel

from rarebird.config.methods import LEARNERS
from rarebird.learners.mllib.base import Vectors
from rarebird.learners.mllib.gmm import SCALE
from rarebird.learners.mllib.linear import fourier_features
from rarebird.learners.trees.boost import Boost, BoostSettings, as_trees, fit_partition
from tests.support import training_set

IS_NOMINAL = np.array([False, True, False, True])


def make(folder, n_classes):
    rng = np.random.default_rng(0)
    codes = rng.integers([256, 7, 40, 4], size=(1000, 4)).astype(np.uint8)
    signal = codes[:, 0] / 256 + codes[:, 1] % 2 + (codes[:, 2] == 0) + rng.normal(0, 0.3, 1000)
    labels = np.digitize(signal, np.linspace(0.3, 1.4, n_classes)[1:]).astype(np.uint8)
    fresh = np.vstack([codes[:100], rng.integers(256, size=(100, 4), dtype=np.uint8)])
    return training_set(folder, codes, labels, weights=1 + labels, is_nominal=IS_NOMINAL), fresh


@pytest.fixture
def fit(with_spark, monkeypatch):
    """Returns the learner, and the library's own models."""
    models = []
    fit_library = with_spark.fit_library

    def keeping_the_model(job):
        return fit_library(replace(job, export=lambda model: models.append(model) or job.export(model)))

    monkeypatch.setattr(with_spark, "fit_library", keeping_the_model)

    def fit_learner(name, data, **settings):
        return LEARNERS.load(name).fit(data, LEARNERS.load(name).Settings(**settings), with_spark, 0), models

    return fit_learner


def outputs(model, vectors, column):
    frame = SparkSession.active().createDataFrame([(SparkVectors.dense(row),) for row in vectors], ["features"])
    return np.array([row[column].toArray() for row in model.transform(frame).collect()])


def vectors_of(learner, codes):
    return Vectors(learner.columns, learner.cells)(codes)


@pytest.mark.parametrize(("name", "n_classes"), [("logistic", 2), ("logistic", 3), ("mlp", 3)])
def test_probabilities_equal_mllib_s(name, n_classes, fit, tmp_path):
    data, fresh = make(tmp_path, n_classes)
    learner, [model] = fit(name, data, iterations=8, **({"hidden": [5, 4]} if name == "mlp" else {}))
    assert_allclose(softmax(learner.score(fresh), axis=1), outputs(model, vectors_of(learner, fresh), "probability"))


@pytest.mark.parametrize(("name", "n_classes"), [("svm", 3), ("kernel_svm", 2)])
def test_margins_equal_mllib_s(name, n_classes, fit, tmp_path):
    data, fresh = make(tmp_path, n_classes)
    learner, models = fit(name, data, iterations=4)
    vectors = vectors_of(learner, fresh)
    vectors = fourier_features(learner.frequencies, vectors) if name == "kernel_svm" else vectors
    margins = np.column_stack([outputs(model, vectors, "rawPrediction")[:, 1] for model in models])
    assert_allclose(learner.score(fresh)[:, -len(models) :], margins)


def test_mixtures_equal_mllib_s(fit, tmp_path):
    data, fresh = make(tmp_path, 2)
    learner, models = fit("gmm", data, iterations=3)
    vectors, spark = SCALE * vectors_of(learner, fresh), SparkSession.active()
    points = [spark._jvm.org.apache.spark.ml.linalg.DenseVector(as_doubles(spark, row)) for row in vectors[:20]]
    expected = [
        [logsumexp([each.logpdf(point) for each in model._java_obj.gaussians()], b=model.weights) for model in models]
        for point in points
    ]
    assert_allclose(learner.score(fresh[:20]) - np.log(data.class_weights), expected, rtol=1e-6)


def as_doubles(spark, row):
    array = spark.sparkContext._gateway.new_array(spark._jvm.double, row.size)
    for i, cell in enumerate(row.tolist()):
        array[i] = cell
    return array


@pytest.mark.parametrize("n_classes", [2, 3])
def test_boosted_trees_equal_xgboost_s_with_categories_and_missing_values(n_classes, tmp_path):
    data, fresh = make(tmp_path, n_classes)
    saved = fit_partition(data, BoostSettings(rounds=30), 0, range(1))
    margins = xgboost.Booster(model_file=bytearray(saved)).inplace_predict(fresh, missing=0, predict_type="margin")
    learner = Boost.of(as_trees(saved, n_classes))
    assert len(learner.rules) > 520
    assert_allclose(learner.score(fresh)[:, n_classes == 2 :], margins.reshape(200, -1), atol=1e-5)


def test_global_boosting_equals_xgboost_s_spark_model(fit, tmp_path, monkeypatch):
    monkeypatch.setattr("rarebird.data.training_set._TASK_CELLS", 100)  # More tasks than Spark has slots.
    data, fresh = make(tmp_path, 3)
    learner, [model] = fit("boost", data, mode="global", rounds=10)
    assert model.getOrDefault("num_workers") == 2
    assert_allclose(
        softmax(learner.score(fresh), axis=1), outputs(model, fresh.astype(float), "probability"), atol=1e-5
    )


def test_the_feature_map_approaches_the_gaussian_kernel():
    rng = np.random.default_rng(0)
    vectors = rng.standard_normal((30, 4))
    features = fourier_features(rng.normal(0, (2 * 0.2) ** 0.5, (20_000, 4)), vectors)
    assert_allclose(features @ features.T, rbf_kernel(vectors, gamma=0.2), atol=0.03)
