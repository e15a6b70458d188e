"""Which columns push a row's score: how far its log-odds stand from what they would be with a typical value there."""

import numpy as np
import pyarrow as pa
from scipy.special import logsumexp

from rarebird.arrays import Codes, Floats, Ints
from rarebird.methods.views import column_of
from rarebird.model.folder import Model

_BATCH_CELLS = 2_000_000
_JUDGED_CELLS = 40_000  # Some learners score a row once for each of its columns.
_NO_PUSH = 1e-6


def _log_odds(logits: Floats, labels: Ints) -> Floats:
    """logits: (n_rows, n, n_classes). Returns (n_rows, n), for each row's label against the other classes."""
    is_own = (np.arange(logits.shape[2]) == labels[:, None])[:, None]
    odds: Floats = np.where(is_own, logits, 0).sum(axis=2) - logsumexp(np.where(is_own, -np.inf, logits), axis=2)
    return odds


def pushes(model: Model, codes: Codes, labels: Ints) -> Floats:
    """(n_rows, n_columns), toward the positive class, or of more classes toward each row's label."""
    encoding, blend = model.encoding, model.blend
    number_of = {name: number for number, name in enumerate(encoding.columns)}
    columns = np.array([number_of[column_of(name, encoding.views)] for name in encoding.names])
    typical = model.reference.typical(encoding.is_nominal)
    whole = blend.logits({name: learner.score(codes)[:, None] for name, learner in model.learners.items()})
    without = blend.logits(
        {name: own.scores_without_each(codes, typical, columns) for name, own in model.learners.items()}
    )
    if len(model.classes) == 2:
        return np.diff(whole - without)[:, :, 0]
    return _log_odds(whole, labels) - _log_odds(without, labels)


def reasons(model: Model, codes: Codes, predicted: Ints, n_reasons: int) -> dict[str, pa.Array]:
    """For each row the columns that push it most, either way, and by how much. Null where none is left that does."""
    names = pa.array(model.encoding.columns, pa.string())
    n_batches = len(codes) * len(names) * len(model.classes) // _BATCH_CELLS + 1
    orders, effects = [], []
    for some, labels in zip(np.array_split(codes, n_batches), np.array_split(predicted, n_batches), strict=True):
        own = np.pad(pushes(model, some, labels), ((0, 0), (0, max(0, n_reasons - len(names)))))
        orders.append(np.argsort(-abs(own), axis=1, kind="stable")[:, :n_reasons])
        effects.append(np.take_along_axis(own, orders[-1], axis=1))
    result = {}
    for rank, (order, effect) in enumerate(zip(np.vstack(orders).T, np.vstack(effects).T, strict=True), 1):
        is_idle = abs(effect) < _NO_PUSH
        result[f"reason_{rank}"] = names.take(pa.array(order, mask=is_idle))
        result[f"effect_{rank}"] = pa.array(effect.round(4), mask=is_idle)
    return result


def importance(model: Model, codes: Codes, labels: Codes) -> dict[str, float]:
    """Each column's mean push, either way, on some rows of every class; the largest first."""
    n_each = max(5, min(500, _JUDGED_CELLS // len(model.encoding.columns) // len(model.classes)))
    rows = np.concatenate([np.flatnonzero(labels == label)[:n_each] for label in range(len(model.classes))])
    means = abs(pushes(model, codes[rows], labels[rows].astype(np.int64))).mean(axis=0)
    return {model.encoding.columns[i]: float(means[i]) for i in np.argsort(-means, kind="stable")}
