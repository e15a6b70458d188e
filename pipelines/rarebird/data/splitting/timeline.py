"""The window of time that a run uses, cut into buckets."""

import math
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Self

import numpy as np
import pyarrow as pa

from rarebird.arrays import Bools, Floats, Ints
from rarebird.config.data import DataSettings
from rarebird.data.splitting.buckets import N_BUCKETS, bucket_of_time
from rarebird.data.splitting.event_time import EventTime
from rarebird.data.table import Part
from rarebird.engine import Engine
from rarebird.errors import GateError, InputError
from rarebird.io.parsing.clocks import SECONDS_A_DAY

_FEW_DAYS = 10  # Over so short a span, the hour matters too.


def seconds_since_1970(when: datetime | None, default: float) -> float:
    """A time with no zone is in UTC, as in the table."""
    return default if when is None else when.replace(tzinfo=when.tzinfo or UTC).timestamp()


@dataclass(frozen=True)
class Timeline:
    """Times from `since` to just before `until`, in buckets of one width."""

    time: EventTime
    since: float = -np.inf
    until: float = np.inf
    start: float = 0
    bucket_width: float = 1

    @classmethod
    def of(cls, time: EventTime, window: DataSettings, parts: list[Part], engine: Engine) -> Self:
        if (window.window or window.since or window.until) and not time.is_date:
            raise InputError(f'A window of data needs dates, but split.time is "{time.names[0]}", which holds numbers.')
        line = cls(time, seconds_since_1970(window.since, -np.inf), seconds_since_1970(window.until, np.inf))
        if isinstance(window.window, float):
            end = line.until if window.until else np.nextafter(line._range(parts, engine)[1], np.inf)
            line = replace(line, since=max(line.since, end - window.window * SECONDS_A_DAY))
        return line.spanning(parts, engine)

    def spanning(self, parts: list[Part], engine: Engine) -> Self:
        """With buckets from the first row in the window to the last."""
        start, stop = self._range(parts, engine)
        return replace(self, start=start, bucket_width=(stop - start) / N_BUCKETS if stop > start else 1)

    @property
    def span(self) -> float:
        return self.bucket_width * N_BUCKETS

    def _within(self, times: Floats) -> Floats:
        return np.where((times >= self.since) & (times < self.until), times, np.nan)

    def _range(self, parts: list[Part], engine: Engine) -> tuple[float, float]:
        ranges = np.array(engine.map(self._range_in, parts))
        if ranges[:, 0].min() == np.inf:
            name = self.time.names[0]
            raise GateError(f'No row\'s "{name}" lies in the window of data. Add rows, or widen data.window.')
        return ranges[:, 0].min(), ranges[:, 1].max()

    def _range_in(self, part: Part) -> tuple[float, float]:
        times = self._within(self.time.in_part(part))
        times = times[np.isfinite(times)]
        return times.min(initial=np.inf), times.max(initial=-np.inf)

    def buckets(self, table: pa.Table) -> Ints:
        return bucket_of_time(self._within(self.time.of(table)), self.start, self.bucket_width)

    def n_buckets_in(self, gap: float) -> int:
        """gap: in days, or in a numeric column's own unit."""
        return math.ceil(self.time.in_own_unit(gap) / self.bucket_width)

    def period(self, buckets: Bools) -> tuple[str, str]:
        """The first and the last of them, for people. A bucket goes by its end: its start may be the day before."""
        ends = (self.start + (np.flatnonzero(buckets)[[0, -1]] + 1) * self.bucket_width).tolist()
        if not self.time.is_date:
            return f"{ends[0]:.6g}", f"{ends[1]:.6g}"
        style = "%Y-%m-%d" if self.span > _FEW_DAYS * SECONDS_A_DAY else "%Y-%m-%d %H:%M"
        first, last = (datetime.fromtimestamp(round(end), UTC).strftime(style) for end in ends)
        return first, last
