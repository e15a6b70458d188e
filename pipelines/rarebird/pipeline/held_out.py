"""Score the rows of a split with the learners."""

from collections.abc import Callable, Mapping
from functools import partial
from itertools import chain

import numpy as np

from rarebird.arrays import Codes, Ints
from rarebird.data.splitting.buckets import Split
from rarebird.data.splitting.splits import SplitPart, SplitTable
from rarebird.data.table import Table
from rarebird.evaluation.blend import Blend, ByLearner
from rarebird.evaluation.predictions import BASELINE, PREDICTED_ROW, Predictions
from rarebird.features.blocks import encode_rows
from rarebird.features.encoding import Encoding
from rarebird.features.history.tables import with_history
from rarebird.kernels.hashing import rehash
from rarebird.learners.base import StoredLearner
from rarebird.pipeline.context import Context

# Of each of two classes; of more, fewer. Past that, every so many rows stand for the rest, or the driver would fill.
_MOST_ROWS = {Split.VALIDATION: 500_000, Split.TEST: 4_000_000}
Predictor = Callable[[Codes], ByLearner]


def _score_part(
    encoding: Encoding, predict: Predictor, split: Split, strides: Ints, numbered: tuple[int, SplitPart]
) -> list[Predictions]:
    number, part = numbered
    rows = part.rows()
    row_strides = strides[rows["label"]]
    is_drawn = rehash(rows["key"], np.uint64(split)) % row_strides.astype(np.uint64) == 0
    batches = []
    for places, codes in encode_rows(encoding, part.part, (rows["split"] == split) & is_drawn):
        scored = np.empty(places.size, PREDICTED_ROW)
        scored["key"], scored["label"] = rows["key"][places], rows["label"][places]
        scored["part"], scored["row"] = number, places
        scored["weight"] = rows["weight"][places] * row_strides[places]
        batches.append(Predictions(scored, predict(codes)))
    return batches


def _predict(learners: Mapping[str, StoredLearner], blends: Mapping[str, Blend], codes: Codes) -> ByLearner:
    scores = {name: learner.load().score(codes) for name, learner in learners.items()}
    return {name: blend(scores) for name, blend in blends.items()} if blends else scores


def strides_of(splits: SplitTable, split: Split) -> Ints:
    """By class, how many rows each scored one stands for."""
    n_rows = np.array(splits.rows[split.name.lower()]) * splits.n_validation_folds
    return n_rows // max(20_000, _MOST_ROWS[split] * 2 // n_rows.size) + 1


def score_split(context: Context, table: Table, split: Split, blends: Mapping[str, Blend]) -> Predictions:
    """With blends, their probabilities. With none, every learner's raw scores."""
    learners = context.learners | ({BASELINE: context.baseline} if context.baseline else {})
    if blends:
        learners = {name: learners[name] for blend in blends.values() for name in blend.slopes}
    predict, strides = partial(_predict, learners, blends), strides_of(context.split, split)
    task = partial(_score_part, context.encoded.encoding.for_scoring(), predict, split, strides)
    parts = context.split.parts(with_history(table, context.windowed))
    batches = list(chain.from_iterable(context.engine.map(task, list(enumerate(parts)))))
    no_codes = np.empty((0, len(context.encoded.encoding.features)), np.uint8)  # A fold of a tiny table may be empty.
    return Predictions.joined(batches or [Predictions(np.empty(0, PREDICTED_ROW), predict(no_codes))])
