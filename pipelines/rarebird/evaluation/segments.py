"""How a decision fares in each segment of the rows, by the values of a column."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rarebird.arrays import Floats, Ints
from rarebird.data.classes import POSITIVE
from rarebird.io import Record

_MOST_VALUES, _N_RANGES = 12, 5


class BinarySegment(Record):
    """The rows with one value. A rate is None where there is nothing to take it of."""

    value: str
    rows: int
    positives: int
    alerts: int
    precision: float | None
    tpr: float | None
    fpr: float | None


class MulticlassSegment(Record):
    """The rows with one value, of more than two classes."""

    value: str
    rows: int
    accuracy: float


Segment = BinarySegment | MulticlassSegment


def _shown(value: Any) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value).removesuffix(" 00:00:00")


def _groups(values: pa.ChunkedArray) -> tuple[list[str], Ints]:
    """The commonest values, or for many numbers or dates their fifths. Returns names, and each row's."""
    values = values.combine_chunks()
    is_missing = np.asarray(values.is_null(nan_is_null=True))
    known = values.filter(~is_missing)
    counts = pc.value_counts(known)
    if len(counts) > _MOST_VALUES and values.type != pa.string():
        ranks = pc.rank(known, tiebreaker="min").to_numpy()
        places = np.unique((ranks - 1) * _N_RANGES // ranks.size, return_inverse=True)[1]
        ends = (pc.min_max(known.filter(places == place)).as_py().values() for place in range(places.max() + 1))
        names = [" to ".join(dict.fromkeys(map(_shown, pair))) for pair in ends]
    else:
        commonest = counts.sort(by="values").sort("descending", by="counts")[:_MOST_VALUES].field("values").sort()
        places = pc.index_in(known, commonest).fill_null(len(commonest)).to_numpy()
        names = [*map(_shown, commonest.to_pylist()), "(others)"]
    groups = np.full(len(values), len(names))
    groups[~is_missing] = places
    return [*names, "(missing)"], groups


def _segment(value: str, counts: Floats, predicted: Ints) -> Segment:
    n_rows = counts.sum()
    if counts.shape[1] > 2:
        n_right = counts[np.arange(predicted.size), predicted].sum()
        return MulticlassSegment(value=value, rows=round(n_rows), accuracy=n_right / n_rows)
    (n_negatives, n_positives), (fp, tp) = counts.sum(axis=0), counts[predicted == POSITIVE].sum(axis=0)
    rates = {"precision": (tp, tp + fp), "tpr": (tp, n_positives), "fpr": (fp, n_negatives)}
    shares = {name: count / total if total else None for name, (count, total) in rates.items()}
    return BinarySegment(value=value, rows=round(n_rows), positives=round(n_positives), alerts=round(tp + fp), **shares)


def by_segment(values: pa.ChunkedArray, counts: Floats, predicted: Ints) -> list[Segment]:
    names, groups = _groups(values)
    return [_segment(names[i], counts[groups == i], predicted[groups == i]) for i in np.unique(groups)]
