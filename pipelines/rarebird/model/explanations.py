"""A column's contribution: how far a row's log-odds stand from what they would be with a typical value there."""

import numpy as np
import pyarrow as pa
from scipy.special import logsumexp

from rarebird.arrays import Codes, Floats, Ints
from rarebird.model.folder import Model

_BATCH_CELLS = 2_000_000
_JUDGED_CELLS = 40_000  # Some learners score a row once for each of its columns.
_NO_CONTRIBUTION = 1e-6


def _log_odds(logits: Floats, labels: Ints) -> Floats:
    """logits: (n_rows, n, n_classes). Returns (n_rows, n), for each row's label against the other classes."""
    is_label = (np.arange(logits.shape[2]) == labels[:, None])[:, None]
    return np.where(is_label, logits, 0).sum(axis=2) - logsumexp(np.where(is_label, -np.inf, logits), axis=2)


def _sources(model: Model) -> tuple[list[str], Ints]:
    """The columns' names, and each feature's number among them. Columns that are read together count as one."""
    encoding = model.encoding
    named = zip(encoding.names, encoding.sources, strict=True)
    # A history feature speaks of other rows, so its columns would not say what is odd about this one.
    sources = [name if name in encoding.history_names else " and ".join(source) for name, source in named]
    numbers = {source: number for number, source in enumerate(dict.fromkeys(sources))}
    return list(numbers), np.array([numbers[each] for each in sources])


def contributions(model: Model, codes: Codes, labels: Ints) -> Floats:
    """(n_rows, n_columns), toward the positive class, or of more classes toward each row's label."""
    encoding, blend, columns = model.encoding, model.blend, _sources(model)[1]
    typical = model.reference.typical(encoding.is_nominal)
    whole = blend.logits({name: learner.score(codes)[:, None] for name, learner in model.learners.items()})
    scores = {name: learner.scores_without_each(codes, typical, columns) for name, learner in model.learners.items()}
    without = blend.logits(scores)
    if len(model.classes) == 2:
        return np.diff(whole - without)[:, :, 0]
    return _log_odds(whole, labels) - _log_odds(without, labels)


def reasons(model: Model, codes: Codes, predicted: Ints, n_reasons: int) -> dict[str, pa.Array]:
    """For each row the columns that contribute most, either way, and how much. Null where none is left that does."""
    names = pa.array(_sources(model)[0], pa.string())
    n_batches = len(codes) * len(names) * len(model.classes) // _BATCH_CELLS + 1
    orders, effects = [], []
    for some, labels in zip(np.array_split(codes, n_batches), np.array_split(predicted, n_batches), strict=True):
        batch = np.pad(contributions(model, some, labels), ((0, 0), (0, max(0, n_reasons - len(names)))))
        orders.append(np.argsort(-abs(batch), axis=1, kind="stable")[:, :n_reasons])
        effects.append(np.take_along_axis(batch, orders[-1], axis=1))
    result = {}
    for rank, (order, effect) in enumerate(zip(np.vstack(orders).T, np.vstack(effects).T, strict=True), 1):
        is_idle = abs(effect) < _NO_CONTRIBUTION
        result[f"reason_{rank}"] = names.take(pa.array(order, mask=is_idle))
        result[f"effect_{rank}"] = pa.array(effect.round(4), mask=is_idle)
    return result


def importance(model: Model, codes: Codes, labels: Codes) -> dict[str, float]:
    """Each column's mean contribution, either way, on some rows of every class; the largest first."""
    names = _sources(model)[0]
    n_each = max(5, min(500, _JUDGED_CELLS // len(names) // len(model.classes)))
    rows = np.concatenate([np.flatnonzero(labels == label)[:n_each] for label in range(len(model.classes))])
    means = abs(contributions(model, codes[rows], labels[rows].astype(np.int64))).mean(axis=0)
    return {names[i]: float(means[i]) for i in np.argsort(-means, kind="stable")}
