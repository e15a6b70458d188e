"""Cross-fitting: what is learnt from labels reaches a training row only from other folds, or from earlier rows."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from rarebird.arrays import Bools, Codes, Floats, Ints
from rarebird.data.schema import SplitRule
from rarebird.data.splitting.event_time import EventTime
from rarebird.data.splitting.splits import SplitPart
from rarebird.data.table import Table, by_part, read_at
from rarebird.engine import Engine
from rarebird.io.parsing.cells import Cells
from rarebird.io.parsing.clocks import SECONDS_A_DAY
from rarebird.kernels.hashing import rehash

N_FOLDS = 6
ALL_FOLDS = N_FOLDS  # The view of any row that was not learnt from.
_SALT = np.uint64(1)


@dataclass(frozen=True)
class RowFolds:
    """Gives a training row two numbers: its view, which says whose labels it may know, and its own label's fold.

    Folds are periods if the split is by time. Then a label falls in the period in which it became known. Otherwise
    they are random, and copies of a row or the rows of a group share one.
    """

    time: EventTime | None = None
    cuts: Floats = field(default_factory=lambda: np.empty(0))  # Where each period but the first starts.
    gap: float = 0
    group: str | None = None

    @classmethod
    def fit(cls, rule: SplitRule, gap: float, sampled: NDArray[Any], table: Table, engine: Engine) -> Self:
        """sampled: the training sample's rows."""
        if not rule.time:
            return cls(group=rule.group)
        times = read_at(rule.time.in_rows, sampled, table, engine)
        cuts = np.quantile(times, np.arange(1, N_FOLDS) / N_FOLDS, method="inverted_cdf")
        return cls(rule.time, cuts, gap * (SECONDS_A_DAY if rule.time.is_date else 1))

    @property
    def visible(self) -> Bools:
        """(n_views, n_folds): whether the view takes in the fold."""
        views, folds = np.ogrid[: N_FOLDS + 1, :N_FOLDS]
        return folds < views if self.time else folds != views

    def in_part(self, part: SplitPart) -> Codes:
        """(n_rows, 2): each row's view and fold."""
        if self.time:
            times = self.time.in_part(part.part)
            return np.searchsorted(self.cuts, np.column_stack([times, times + self.gap]), "right").astype(np.uint8)
        keys = part.rows()["key"].copy()
        if self.group:
            groups = np.concatenate([Cells.of(table[0]).hashes() for _, table in part.part.read([self.group])])
            keys = np.where(groups == 0, keys, groups)
        folds = (rehash(keys, _SALT) % np.uint64(N_FOLDS)).astype(np.uint8)
        return np.column_stack([folds, folds])

    def of_sample(self, sampled: NDArray[Any], parts: list[SplitPart], engine: Engine) -> Codes:
        wanted, order = by_part(sampled, parts)
        return np.concatenate(engine.map(self._in_rows, wanted))[order]

    def _in_rows(self, wanted: tuple[SplitPart, Ints]) -> Codes:
        part, rows = wanted
        return self.in_part(part)[rows]
