"""A candidate's fitness: how surely it foretells the current model's errors on held-out rows."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from rarebird.arrays import Floats, Ints, Ints32, Words
from rarebird.features.search.current_model import Trial
from rarebird.kernels.binning import bin_numbers
from rarebird.kernels.keys import number_keys
from rarebird.kernels.residuals import agreement, held_out_steps

_N_BINS, _EDGE_ROWS = 10, 256
_COUNT_LEVELS = np.ceil(np.log2(np.arange(1, 4097))).astype(np.int32)
_LONGEST_STRIDE = 1.5


class Levels(NamedTuple):
    """A candidate's rows, grouped by its key or its bin."""

    places: Ints32
    n_levels: int
    has_count: bool = False  # Whether the size of a row's group is a feature too.

    @classmethod
    def of_keys(cls, keys: Words) -> Levels:
        distinct, places = number_keys(keys)
        return cls(places, distinct.size, has_count=True)


class Residuals:
    """The current model's errors. They change as they absorb the candidates that are chosen."""

    def __init__(self, trial: Trial, margins: Floats) -> None:
        self._trial = trial
        is_hit = trial.hits.any(axis=0)
        self._edge_rows = np.concatenate([_evenly(np.flatnonzero(is_hit)), _evenly(np.flatnonzero(~is_hit))])
        self._move_to(trial.levelled(margins))

    def _move_to(self, margins: Floats) -> None:
        chances = expit(margins)
        self._margins, self._slopes, self._curvatures = margins, self._trial.hits - chances, chances * (1 - chances)

    def binned(self, numbers: Floats) -> Levels:
        """The bins are as fine where the rare rows lie as where the common ones do."""
        numbers = numbers.astype(np.float64, copy=False)
        some = np.sort(numbers[self._edge_rows])
        some = some[np.isfinite(some)]
        edges = np.unique(some[np.arange(1, _N_BINS) * some.size // _N_BINS]) if some.size else some
        return Levels(bin_numbers(numbers, edges)[0].astype(np.int32), _N_BINS + 1)

    def _steps(self, levels: Levels) -> tuple[list[Floats], Levels]:
        """By outcome; and the rows grouped by how many others have their level."""
        trial, steps = self._trial, []
        for slopes, curvatures in zip(self._slopes, self._curvatures, strict=True):
            of_outcome, counts = held_out_steps(
                levels.places, levels.n_levels, trial.bounds, trial.is_forward, slopes, curvatures
            )
            steps.append(of_outcome)
        return steps, Levels(_COUNT_LEVELS.take(counts, mode="clip"), int(_COUNT_LEVELS[-1]) + 1)

    def _sureness(self, steps: list[Floats]) -> float:
        judged = self._trial.judged
        by_outcome = [agreement(each[judged], slopes[judged]) for each, slopes in zip(steps, self._slopes, strict=True)]
        rise, variance = map(sum, zip(*by_outcome, strict=True))
        # Between random folds each pair of rows counts twice, once from either side.
        return max(0.0, rise) / math.sqrt(variance * (1 if self._trial.is_forward else 2) + 1e-12)

    def fitness(self, levels: Levels) -> float:
        """The held-out gain in log-likelihood, in standard errors."""
        steps, by_count = self._steps(levels)
        return math.hypot(self._sureness(steps), self.fitness(by_count) if levels.has_count else 0)

    def absorb(self, levels: Levels) -> None:
        """Correct the model by the candidate, so that one which says the same has no fitness left."""
        steps, by_count = self._steps(levels)
        moves = np.array(steps)
        stride = (moves * self._slopes).sum() / ((moves**2 * self._curvatures).sum() + 1e-12)
        if stride > 0:
            self._move_to(self._margins + min(stride, _LONGEST_STRIDE) * moves)
        if levels.has_count:
            self.absorb(by_count)


def _evenly(rows: Ints) -> Ints:
    return rows[np.arange(_EDGE_ROWS) * rows.size // _EDGE_ROWS] if rows.size else rows
