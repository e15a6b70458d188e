import numpy as np
import pandas as pd
import pytest
from imblearn.pipeline import Pipeline
from imblearn.utils.estimator_checks import estimator_checks_generator as imblearn_checks
from sklearn.datasets import make_classification
from sklearn.metrics import balanced_accuracy_score, roc_auc_score
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import estimator_checks_generator as sklearn_checks

from rarebird import estimators
from tests.support import make_table

QUICK = {"train.learners": ["additive"], "train.additive.sweeps": 3, "split.inner_folds": 2}
ESTIMATORS = [
    estimators.RareClassifier(settings=QUICK),
    estimators.BalancedForestClassifier(10),
    estimators.FeatureBuilder(),
    *(getattr(estimators, f"{name}Classifier")() for name in ("NaiveBayes", "TAN", "KDB", "AODE", "A2DE")),
    estimators.EvolutionaryFeatureSelector(2, generations=3),
    estimators.EvolutionaryUnderSampler(evaluations=300),
    estimators.PrototypeReducer(),
]
# By estimator and check, why it cannot hold.
EXCEPTIONS = {
    "RareClassifier": {"check_classifiers_train": "It wants predict to cut at 0.5, and the threshold is tuned."},
    "EvolutionaryUnderSampler": {
        "check_samplers_fit_resample": "It wants every larger class cut, even one near the rare one's size."
    },
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("estimator", ESTIMATORS, ids=lambda each: type(each).__name__)
def test_it_passes_both_libraries_checks_but_for_the_explained_ones(estimator):
    failed = {}
    for each, check in (*sklearn_checks(estimator, mark=None), *imblearn_checks(estimator)):
        try:
            check(each)
        except (Exception, pytest.fail.Exception) as error:
            if type(error).__name__ != "SkipTest":
                failed[check.func.__name__] = repr(error)[:400]
    assert failed.keys() == EXCEPTIONS.get(type(estimator).__name__, {}).keys(), "\n".join(map(str, failed.items()))


@pytest.mark.parametrize(
    "sampler", [estimators.EvolutionaryUnderSampler(evaluations=500), estimators.PrototypeReducer()]
)
def test_they_work_in_a_pipeline_under_a_grid_search(sampler):
    X, y = make_classification(2000, 30, n_informative=3, n_redundant=0, weights=[0.93], shuffle=False, random_state=0)
    steps = [
        ("select", estimators.EvolutionaryFeatureSelector(generations=5)),
        ("sample", sampler),
        ("learn", estimators.AODEClassifier(levels=3)),
    ]
    search = GridSearchCV(
        Pipeline(steps), {"select__keep": np.array([1, 3])}, scoring="roc_auc", error_score="raise"
    ).fit(X[::2], y[::2])
    assert search.best_estimator_["select"].get_support(indices=True).tolist() == [0, 1, 2]
    assert roc_auc_score(y[1::2], search.predict_proba(X[1::2])[:, 1]) > 0.75


@pytest.mark.parametrize(
    "model", [estimators.RareClassifier(), estimators.BalancedForestClassifier(min_samples_leaf=10)]
)
def test_a_frame_with_text_and_gaps_is_taken_whichever_class_is_rare(model):
    (X, y), (fresh, truth) = (
        (each.drop(columns="label"), each["label"].replace("yes", "alarm"))
        for each in (make_table(), make_table(seed=1))
    )
    assert model.fit(X, y).classes_.tolist() == ["alarm", "no"]
    assert roc_auc_score(truth == "alarm", model.predict_proba(fresh)[:, 0]) > 0.88
    assert balanced_accuracy_score(truth, model.predict(fresh)) > 0.79


def test_a_bad_parameter_is_named_with_its_setting():
    with pytest.raises(ValueError, match=r"AODEClassifier: train\.aode\.levels"):
        estimators.AODEClassifier(levels=1).fit([[0], [1]], [0, 1])


def test_the_recipe_s_goal_and_positive_class_are_kept(tmp_path):
    (recipe := tmp_path / "r.yaml").write_text("{data: {positive: 1}, decide: {goal: min_recall, recall: 0.99}}")
    table = make_table().assign(band=lambda each: pd.cut(each["noise"], 3))
    X, y = table.drop(columns="label"), np.where(table["label"] == "yes", 2, 1)
    model = estimators.RareClassifier(str(recipe), settings=QUICK).fit(X, y)
    assert (model.predict(X)[y == 1] == 1).mean() > 0.98
