"""How a decision fares in each part of the rows, by the values of a column."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rarebird.arrays import Bools, Floats, Ints
from rarebird.methods.classes import POSITIVE

_MOST_VALUES, _N_RANGES = 12, 5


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
        names = [" to ".join(dict.fromkeys(map(_shown, own))) for own in ends]
    else:
        commonest = counts.sort(by="values").sort("descending", by="counts")[:_MOST_VALUES].field("values").sort()
        places = pc.index_in(known, commonest).fill_null(len(commonest)).to_numpy()
        names = [*map(_shown, commonest.to_pylist()), "(others)"]
    groups = np.full(len(values), len(names))
    groups[~is_missing] = places
    return [*names, "(missing)"], groups


def by_segment(values: pa.ChunkedArray, counts: Floats, predicted: Ints) -> list[dict[str, Any]]:
    """A rate is None where there is nothing to take it of."""
    names, groups = _groups(values)
    weights, right = counts.sum(axis=1), counts[np.arange(predicted.size), predicted]

    def total(own: Floats, is_counted: Bools | bool = True) -> Floats:
        return np.bincount(groups, own * is_counted, len(names)).astype(np.float64)

    sums = {"rows": total(weights)}
    rates = {"accuracy": (total(right), sums["rows"])}
    if counts.shape[1] == 2:
        sums |= {"positives": total(counts[:, POSITIVE]), "alerts": total(weights, predicted == POSITIVE)}
        found = total(right, predicted == POSITIVE)
        false_alarms = (sums["alerts"] - found, sums["rows"] - sums["positives"])
        rates = {"precision": (found, sums["alerts"]), "tpr": (found, sums["positives"]), "fpr": false_alarms}
    return [
        {
            "value": name,
            **{key: round(own[i]) for key, own in sums.items()},
            **{key: float(part[i] / whole[i]) if whole[i] else None for key, (part, whole) in rates.items()},
        }
        for i, name in enumerate(names)
        if sums["rows"][i]
    ]
