"""The forest beside XGBoost's, and AODE's counting."""

import tempfile
from collections.abc import Iterator
from functools import partial

import numpy as np
import pyarrow as pa
import xgboost
from sklearn.metrics import roc_auc_score

from benchmarks.in_memory import as_blocks
from benchmarks.shapes import SHAPES
from benchmarks.synthetic import LABEL, Problem
from benchmarks.timing import print_table, timed
from rarebird.config.training import TrainSettings
from rarebird.engine import ThreadEngine
from rarebird.features.discretiser import Discretiser
from rarebird.features.encoding import Encoding
from rarebird.io.location import Location
from rarebird.kernels.binning import count_codes
from rarebird.learners.bayes.counts import Stripe, count_block
from rarebird.learners.trees.forest import Forest

N_TREES, DEPTH, MIN_LEAF = 50, 20, 50
TABLES = {
    "400,000 × 90": (400_000, Problem(90).batches),
    "Wide, 20,000 × 5,000": SHAPES["wide"],
    "Narrow, 1 million × 10": (1_000_000, SHAPES["tall"][1]),
    "Categorical, 500,000 × 20": SHAPES["categorical"],
    "Sparse, 200,000 × 1,000": SHAPES["sparse"],
}


def forest_results(train: pa.Table, test: pa.Table, folder: Location, engine: ThreadEngine) -> list[str]:
    """Both start from a table in memory, so binning counts, and each tree sees 63 % of the rows."""
    n_features = train.num_columns - 1

    def fit_ours() -> tuple[Encoding, Forest]:
        encoding, data = as_blocks(train, folder, engine=engine)
        forest = {"trees": N_TREES, "max_depth": DEPTH, "min_leaf": MIN_LEAF, "rows_per_tree": train.num_rows}
        return encoding, Forest.fit(data, TrainSettings(forest=forest).forest, engine, 0)

    def score_ours(encoding: Encoding, forest: Forest) -> np.ndarray:
        parts = [test[start : start + 50_000] for start in range(0, test.num_rows, 50_000)]
        return np.concatenate(engine.map(lambda part: forest.shares(encoding.encode(part)[0])[:, 1], parts))

    both = pa.concat_tables([train, test]).drop_columns(LABEL).to_pandas(strings_to_categorical=True)
    frame, test_frame = both[: train.num_rows], both[train.num_rows :]

    def fit_theirs() -> xgboost.Booster:
        # With squared error a row's Hessian is 1, so min_child_weight counts rows and a leaf holds a share.
        settings = {"num_parallel_tree": N_TREES, "max_depth": DEPTH, "min_child_weight": MIN_LEAF, "eta": 1}
        settings |= {
            "subsample": 0.632,
            "colsample_bynode": n_features**-0.5,
            "lambda": 1e-5,
            "nthread": engine.n_slots,
        }
        return xgboost.train(settings, xgboost.QuantileDMatrix(frame, train[LABEL], enable_categorical=True), 1)

    (our_seconds, fitted), (their_seconds, booster) = timed(fit_ours), timed(fit_theirs)
    scores = (score_ours(*fitted), booster.inplace_predict(test_frame))
    return [
        f"{our_seconds:.1f}",
        f"{their_seconds:.1f}",
        *(f"{roc_auc_score(test[LABEL], each):.3f}" for each in scores),
    ]


def forests(folder: Location, engine: ThreadEngine) -> Iterator[list[str]]:
    for name, (n_rows, batches) in TABLES.items():
        train, test = pa.concat_tables(batches(n_rows, 0)), pa.concat_tables(batches(min(n_rows, 100_000), 1))
        yield [name, *forest_results(train, test, folder, engine)]


def counting_results(folder: Location) -> Iterator[list[str]]:
    _, data = as_blocks(Problem().table(100_000, seed=0), folder)
    by_class = [data.blocks.codes(0, label) for label in (0, 1)]
    counts = sum(count_codes(codes, np.full(len(codes), y, np.uint8), 2) for y, codes in enumerate(by_class))
    for n_levels in (5, 8):
        levels = Discretiser.fit(counts, data.is_nominal, np.full(631, n_levels), count_missing=False, by_rate=True)
        seconds, _ = timed(partial(count_block, data.blocks, levels, (0, {0: Stripe(0, levels.n_values)})), 5)
        yield [str(n_levels), f"{levels.n_values:,}", f"{seconds:.2f}"]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, ThreadEngine() as threads:
        header = ["Table", "rarebird, s", "XGBoost, s", "rarebird's ROC AUC", "XGBoost's"]
        print_table(header, forests(Location.of(scratch), threads))
        print_table(["AODE levels", "Values", "Counting on one core, s"], counting_results(Location.of(scratch)))
