"""The estimators and the Python interface beside imbalanced-learn and XGBoost, all on two threads."""

import tempfile
import timeit
from collections.abc import Iterator
from functools import partial

import imblearn.ensemble
import numpy as np
import pyarrow as pa
import xgboost
from sklearn.metrics import roc_auc_score

import rarebird
from benchmarks.synthetic import LABEL, Problem
from benchmarks.timing import print_table, python_module, timed
from rarebird.estimators import BalancedForestClassifier

N_TREES = 100


def as_arrays(table: pa.Table) -> tuple[np.ndarray, np.ndarray]:
    columns = table.drop_columns(LABEL).to_pandas()
    for name in columns.select_dtypes(object):
        columns[name] = columns[name].astype("category").cat.codes
    return np.ascontiguousarray(columns, np.float32), table[LABEL].to_numpy()


def fitting() -> Iterator[list[str]]:
    for n_rows, n_columns in ((5000, 20), (50_000, 40), (400_000, 90)):
        problem = Problem(n_columns, number=3)
        (X, y), (fresh, truth) = as_arrays(problem.table(n_rows, 0)), as_arrays(problem.table(100_000, 1))
        forests = (BalancedForestClassifier, imblearn.ensemble.BalancedRandomForestClassifier)
        results = [timed(partial(forest(N_TREES, random_state=0, n_jobs=2).fit, X, y), 3) for forest in forests]
        yield [
            f"{n_rows:,} × {n_columns}",
            *(f"{seconds:.2f}" for seconds, _ in results),
            *(f"{roc_auc_score(truth, model.predict_proba(fresh)[:, 1]):.3f}" for _, model in results),
        ]


def scoring() -> Iterator[list[str]]:
    problem = Problem(90, number=3)
    (X, y), fresh = as_arrays(problem.table(200_000, 0)), as_arrays(problem.table(500_000, 1))[0]
    # Balanced rows, so that XGBoost's trees take the same shape as a balanced forest's.
    rows = np.concatenate([np.flatnonzero(y), np.flatnonzero(y == 0)[: y.sum()]])
    for depth in (6, 12, 30):
        ours = BalancedForestClassifier(N_TREES, max_depth=depth, n_jobs=2).fit(X, y)
        n_leaves = len(ours.learner_.leaves) // N_TREES
        growth = {"max_leaves": n_leaves, "grow_policy": "lossguide", "colsample_bynode": 0.1, "min_child_weight": 0}
        theirs = xgboost.XGBRFClassifier(n_estimators=N_TREES, max_depth=depth, n_jobs=2, **growth).fit(
            X[rows], y[rows]
        )
        their_leaves = sum(tree.count("leaf") for tree in theirs.get_booster().get_dump()) // N_TREES
        seconds = (timed(partial(model.predict_proba, fresh), 5)[0] for model in (ours, theirs))
        yield [f"Depth {depth}", f"{n_leaves:,} and {their_leaves:,}", *(f"{each:.2f}" for each in seconds)]


def latencies() -> Iterator[list[str]]:
    table = Problem(90, number=3).table(50_000, 0)
    with tempfile.TemporaryDirectory() as folder:
        for recipe in ("auto", "rosefw-rf"):
            model, rows = rarebird.run(table, LABEL, recipe=recipe, out=folder).model, table[:2000].to_pylist()
            seconds = [timeit.timeit(partial(model.score, row), number=1) for row in rows]
            yield [
                f"One row of 90 columns, {recipe}: {', '.join(model.model.learners)}",
                f"{1000 * np.median(seconds):.2f}",
            ]
    yield ["`rarebird --help`", f"{1000 * timed(partial(python_module, 'rarebird', '--help'), 9)[0]:.0f}"]


def main() -> None:
    header = ["Balanced forest", "rarebird, s", "imbalanced-learn, s", "rarebird's ROC AUC", "imbalanced-learn's"]
    print_table(header, fitting())
    print_table(["Scoring 500,000 × 90 floats", "Leaves a tree", "rarebird, s", "XGBoost, s"], scoring())
    print_table(["Median of", "Milliseconds"], latencies())


if __name__ == "__main__":
    main()
