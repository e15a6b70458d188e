import warnings
from dataclasses import replace

import numpy as np
import onnxruntime
import pandas as pd
import pytest

import rarebird as package
from rarebird.evaluation.blend import Blend
from rarebird.features.binning import Bins
from rarebird.learners.mllib.linear import Logistic
from rarebird.model.export import as_onnx
from tests.support import AUTO, make_table, settings, with_four_classes

LEARNERS = ["forest", "extra_trees", "tree", "block_trees", "boost", "additive", "nb", "tan", "kdb", "aode", "a2de"]


def awkward_rows(model):
    """Values on each cut and beside it, extremes, gaps and strangers."""
    rng, rows = np.random.default_rng(0), make_table(4000, seed=1)
    for feature in model.encoding.features:
        if isinstance(feature, Bins):
            cuts = [*feature.edges, *np.nextafter(feature.edges, np.inf), *np.nextafter(feature.edges, -np.inf)]
            odd = [*cuts, *[np.nan, np.inf, -np.inf, 1e300, -999] * 20]
        else:
            odd = ["", "unheard of", "RED", "Blue", "n"] * 50
        rows[feature.name] = rows[feature.name].astype(float if isinstance(feature, Bins) else object)
        rows.loc[rng.choice(len(rows), len(odd), replace=False), feature.name] = odd
    rows.loc[:3, ["amount", "count", "colour", "noise"]] = np.nan
    rows.loc[:1, "region"] = np.nan
    return rows


def assert_agrees(graph, scorer):
    session, rows = onnxruntime.InferenceSession(graph), awkward_rows(scorer.model)
    inputs = {each.name: rows[[each.name]] for each in session.get_inputs()}
    inputs = {
        name: (each.fillna("") if each[name].dtype == object else each).to_numpy() for name, each in inputs.items()
    }
    theirs = pd.DataFrame(
        {each.name: values for each, values in zip(session.get_outputs(), session.run(None, inputs), strict=True)}
    )
    with warnings.catch_warnings(action="ignore"):
        ours = scorer.score(rows)
    pd.testing.assert_frame_equal(theirs, ours, rtol=0, atol=1e-6)


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("learner", LEARNERS)
def test_onnx_runtime_gives_each_learner_s_probabilities_and_flags(learner, n_classes, train, table):
    table.loc[(table["noise"] > 0) & (table["count"] == 2), "label"] = "yes"
    table = table if n_classes == 2 else with_four_classes(table)
    changes = {
        "train.learners": learner,
        "data.missing": -999,
        "train.kdb.parents": 2,
        "train.aode.min_parent_rows": 600,
    }
    scorer = package.load(train(table, *settings(changes | {"train.boost.rounds": 30, "train.extra_trees.trees": 20})))
    assert_agrees(as_onnx(scorer.model), scorer)


def test_the_command_exports_a_blend_with_whole_number_labels(train, table, rarebird):
    run = train(table.assign(label=(table["label"] == "yes") * 7), *AUTO)
    assert rarebird("export", run, "--onnx", "model.onnx").code == 0
    assert len(package.load(run).model.learners) > 1
    assert_agrees("model.onnx", package.load(run))


def test_categories_that_look_like_numbers_are_found_as_they_were_written(train, table):
    table["colour"] = table["colour"].map({"red": "007", "green": "1.50", "blue": "A1"})
    scorer = package.load(train(table[["colour", "noise", "label"]]))
    inputs = {"colour": table[["colour"]].to_numpy(), "noise": table[["noise"]].to_numpy()}
    assert onnxruntime.InferenceSession(as_onnx(scorer.model)).run(None, inputs)[0] == pytest.approx(
        scorer.score(table)["probability"]
    )


def test_a_linear_learner_is_exported(train, table):
    rng, scorer = np.random.default_rng(0), package.load(train(table))
    columns = 3 * np.arange(5)[:, None] + rng.integers(3, size=(5, 256))
    linear = Logistic(columns, rng.normal(size=(5, 256)), rng.normal(size=(2, 15)), rng.normal(size=2))
    scorer = replace(
        scorer, model=replace(scorer.model, learners={"svm": linear}, blend=Blend({"svm": 0.7}, [0, -2.0]))
    )
    assert_agrees(as_onnx(scorer.model), scorer)


def test_what_cannot_be_exported_is_refused_by_name(train, table, rarebird, tmp_path):
    outcome = rarebird("export", train(table, *settings({"train.learners": "knn"})), "--onnx", "model.onnx")
    assert (outcome.code, "knn" in outcome.err, (tmp_path / "model.onnx").exists()) == (2, True, False)
