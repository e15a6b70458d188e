"""Tell when a table's newest rows are broken: a column is stuck, or a model ranks them far worse than any before."""

import math
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rarebird.arrays import Bools, Floats, Ints, Words
from rarebird.data.classes import POSITIVE
from rarebird.data.table import Part, Table, read_at
from rarebird.engine import Engine
from rarebird.evaluation.clusters import of_units, period_numbers
from rarebird.evaluation.intervals import Uncertainty
from rarebird.evaluation.metrics import ScoreCounts, of_ranking
from rarebird.evaluation.predictions import MODEL, Predictions
from rarebird.io.parsing.cells import Cells

FEWEST_TO_TELL = 20  # Rare rows. With fewer, a sound model would often fail.
_FEWEST_STRETCHES, _MOST_STRETCHES = 2, 12
_SHORTFALL = 0.5  # A model ages, so the newest rows may well be somewhat the worst.
_STUCK, _VARIED = 0.9, 0.5  # Shares of the rows that have a column's commonest value.
_FEWEST_ROWS, _MOST_ROWS = 100, 1000  # That are read of a stretch.


def _hashes(names: list[str], wanted: tuple[Part, Ints]) -> Words:
    part, rows = wanted
    tables = part.take(names, rows)
    return np.vstack([np.column_stack([Cells.of(table[name]).hashes() for name in names]) for table in tables])


def _commonest_shares(hashes: Words) -> Floats:
    return np.array([np.unique(column, return_counts=True)[1].max() / column.size for column in hashes.T])


def stuck_columns(
    names: list[str], table: Table, rows: NDArray[Any], times: Floats, is_new: Bools, engine: Engine
) -> list[str]:
    """Those with one value in nearly all new rows, though they varied in each of the last stretches of as many.

    rows: of PREDICTED_ROW. A value that holds for a day or a month is stuck in earlier stretches too.
    """
    n_new = int(is_new.sum())
    n_stretches = min(rows.size // n_new - 1, _MOST_STRETCHES)
    if n_stretches < _FEWEST_STRETCHES or n_new < _FEWEST_ROWS:
        return []
    stretches = np.argsort(times, kind="stable")[-(n_stretches + 1) * n_new :].reshape(-1, n_new)
    sampled = stretches[:, :: math.ceil(n_new / _MOST_ROWS)]
    hashes = read_at(partial(_hashes, names), rows[sampled.ravel()], table, engine)
    *earlier, new = map(_commonest_shares, np.split(hashes, len(sampled)))
    return [names[i] for i in np.flatnonzero((new >= _STUCK) & (np.max(earlier, axis=0) <= _VARIED))]


def _at_rates(counts: Floats, totals: Floats) -> Floats:
    """Average precision falls with the rate of positives, which is no fault."""
    present = counts.sum(axis=0)
    return counts * np.divide(totals, present, out=np.zeros_like(totals), where=present > 0)


def _earlier_stretches(counts: Floats, times: Floats, is_new: Bools) -> list[Ints]:
    """Each has at least about as many rows as are new, and two classes."""
    earlier, sizes = np.flatnonzero(~is_new), np.count_nonzero(counts[~is_new], axis=0)
    n_stretches = min(earlier.size // is_new.sum(), (earlier.size - sizes.max()) // FEWEST_TO_TELL, _MOST_STRETCHES)
    numbers = period_numbers(times[earlier], int(n_stretches))
    stretches = (earlier[numbers == number] for number in np.unique(numbers))
    return [rows for rows in stretches if np.count_nonzero(counts[rows].any(axis=0)) > 1]


def find_collapse(held_out: Predictions, times: Floats, is_new: Bools) -> tuple[float, float] | None:
    """The average precision of the new rows and of the poorest earlier stretch, if it has surely fallen by half."""
    probabilities, counts = held_out.by_name[MODEL], held_out.counts
    stretches, new, totals = _earlier_stretches(counts, times, is_new), np.flatnonzero(is_new), counts.sum(axis=0)
    is_throughout = np.all([counts[rows].any(axis=0) for rows in (*stretches, new)], axis=0)
    labels = [POSITIVE] if counts.shape[1] == 2 else np.flatnonzero(is_throughout).tolist()
    if len(stretches) < _FEWEST_STRETCHES or not labels:
        return None

    def average_precision(rows: Ints) -> float:
        scored = (ScoreCounts.of(probabilities[rows], _at_rates(counts[rows], totals), label) for label in labels)
        return float(np.mean([of_ranking(*each.flagged())["average_precision"] for each in scored]))

    new_counts, units = _at_rates(counts[new], totals), of_units(held_out.rows["key"][new])
    by_class = [Uncertainty.of(probabilities[new], new_counts, label, 0.5, units) for label in labels]
    at_best = np.mean([each.intervals["average_precision"][1] for each in by_class])
    poorest = min(map(average_precision, stretches))
    return (average_precision(new), poorest) if at_best < _SHORTFALL * poorest else None
