"""The forest beside XGBoost's, and AODE's counting."""

import tempfile
from collections.abc import Iterator
from functools import partial

import numpy as np
import xgboost
from sklearn.metrics import roc_auc_score

from benchmarks.in_memory import as_blocks
from benchmarks.synthetic import LABEL, Problem
from benchmarks.timing import print_table, timed
from rarebird.engine import ThreadEngine
from rarebird.kernels.binning import count_codes
from rarebird.methods.encoding import Encoding
from rarebird.methods.learners.bayes.counts import Stripe, count_block
from rarebird.methods.learners.forest import Forest
from rarebird.methods.levels import Levels
from rarebird.methods.settings import TrainSettings
from rarebird.storage.location import Location

N_TREES, DEPTH = 50, 20


def forest_results(folder: Location, engine: ThreadEngine) -> Iterator[list[str]]:
    """Both start from a table in memory, so binning counts, and each tree sees 63 % of the rows."""
    problem = Problem(90)
    train, test = problem.table(400_000, seed=0), problem.table(200_000, seed=1)

    def fit_ours(min_leaf: int) -> tuple[Encoding, Forest]:
        encoding, data = as_blocks(train, folder)
        forest = {"trees": N_TREES, "max_depth": DEPTH, "min_leaf": min_leaf, "rows_per_tree": train.num_rows}
        return encoding, Forest.fit(data, TrainSettings(forest=forest), engine, 0)

    def score_ours(encoding: Encoding, forest: Forest) -> np.ndarray:
        parts = [test[start : start + 50_000] for start in range(0, test.num_rows, 50_000)]
        return np.concatenate(engine.map(lambda part: forest.shares(encoding.encode(part)[0])[:, 1], parts))

    frame, test_frame = (table.drop_columns(LABEL).to_pandas(strings_to_categorical=True) for table in (train, test))

    def fit_theirs(min_leaf: int) -> xgboost.Booster:
        # With squared error a row's Hessian is 1, so min_child_weight counts rows and a leaf holds a share.
        settings = {"num_parallel_tree": N_TREES, "max_depth": DEPTH, "min_child_weight": min_leaf, "eta": 1}
        settings |= {"subsample": 0.632, "colsample_bynode": 10 / 90, "lambda": 1e-5, "nthread": engine.n_slots}
        return xgboost.train(settings, xgboost.QuantileDMatrix(frame, train[LABEL], enable_categorical=True), 1)

    for min_leaf in (3, 50, 200):
        fit_seconds, fitted = timed(partial(fit_ours, min_leaf), 3)
        ours = ("rarebird", fit_seconds, *timed(partial(score_ours, *fitted), 3))
        fit_seconds, booster = timed(partial(fit_theirs, min_leaf))
        theirs = ("XGBoost", fit_seconds, *timed(partial(booster.inplace_predict, test_frame), 3))
        for name, fit, score, scores in (ours, theirs):
            yield [name, str(min_leaf), f"{fit:.2f}", f"{score:.2f}", f"{roc_auc_score(test[LABEL], scores):.4f}"]


def counting_results(folder: Location) -> Iterator[list[str]]:
    _, data = as_blocks(Problem().table(100_000, seed=0), folder)
    by_class = [data.blocks.codes(0, label) for label in (0, 1)]
    counts = sum(count_codes(codes, np.full(len(codes), y, np.uint8), 2) for y, codes in enumerate(by_class))
    for n_levels in (5, 8):
        levels = Levels.fit(counts, data.is_nominal, np.full(631, n_levels), count_missing=False, by_rate=True)
        seconds, _ = timed(partial(count_block, data.blocks, levels, (0, {0: Stripe(0, levels.n_values)})), 5)
        yield [str(n_levels), f"{levels.n_values:,}", f"{seconds:.2f}"]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, ThreadEngine() as threads:
        header = ["Forest", "Rows a leaf, at least", "Fit, s", "Score 200,000, s", "ROC AUC"]
        print_table(header, forest_results(Location.of(scratch), threads))
        print_table(["AODE levels", "Values", "Counting on one core, s"], counting_results(Location.of(scratch)))
