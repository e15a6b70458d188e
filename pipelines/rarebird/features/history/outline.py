"""What a table and its recipe say of any history features, before they are chosen."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rarebird.arrays import Floats
from rarebird.config.history import NearbySettings, in_days
from rarebird.config.methods import NONE
from rarebird.config.recipe import Recipe
from rarebird.config.section import as_list
from rarebird.data.classes import POSITIVE, Classes
from rarebird.data.columns import IDENTIFIER, Column
from rarebird.data.splitting.event_time import EventTime
from rarebird.errors import InputError
from rarebird.features.history.events import EventLayout
from rarebird.features.history.nearby import Nearby
from rarebird.features.history.plan import History, Lookback
from rarebird.features.history.subjects import Label, Place, Quantity
from rarebird.features.values import Values
from rarebird.io.names import find_column, folded
from rarebird.io.parsing.clocks import SECONDS_A_DAY
from rarebird.io.parsing.column_types import Boolean, ColumnType, Number, Seconds, Text

_OUTER_SHARE, _FEW_TIMES = 0.002, 10
_INDEX_NAMES = ("unnamed", "index", "level_0")
_TELLING_COLUMNS, _MOST_TICKS = 8, 1000
_MINUTE, _HOUR, _DAY = 60, 3600, SECONDS_A_DAY
_CLOCK_LENGTHS = (1, 10, _MINUTE, 10 * _MINUTE, _HOUR, 6 * _HOUR)
_LENGTHS = (*_CLOCK_LENGTHS, *(days * _DAY for days in (1, 3, 7, 14, 30, 90, 180, 365, 730)))
_MONTHS = tuple(days * _DAY for days in (31, 62, 92, 184, 366, 731, 1827))  # Each holds a fixed number of months.
_STEPS = (1, 2, 3, 6, 12, *(24 * 4**power for power in range(20)))
_MOST_LENGTHS = 11


@dataclass(frozen=True)
class Outline:
    """sample: some rows of the columns that are features."""

    recipe: Recipe
    columns: Sequence[Column]
    classes: Classes | None
    time: EventTime
    most_span: float  # From the table's first time to its last.
    sampled_share: float  # Of the table's rows, the earliest, which the sample was drawn from.
    times: Floats  # Of the sample.
    sample: Values

    def column(self, name: str, setting: str) -> Column:
        by_name = {column.name: column for column in self.columns}
        return by_name[find_column(name, list(by_name), f"A column in {setting}", self.recipe.data.path)]

    def number(self, name: str, setting: str) -> str:
        column = self.column(name, setting)
        if not isinstance(column.type, Number | Seconds | Boolean):
            holds = f'{setting} names "{column.name}", which is read as {column.type.name}.'
            raise InputError(f"{holds} Name a column of numbers, or give its type in data.types.")
        return column.name

    def quantity(self, name: str, setting: str) -> Quantity:
        if (name := self.number(name, setting)) not in self.sample.columns:
            raise InputError(f'{setting} names "{name}", which is left out. List it in data.always_keep.')
        return Quantity.of(name, self.sample.numbers(name))

    @property
    def gap(self) -> float:
        return self.time.in_own_unit(self.recipe.split.gap)

    @cached_property
    def _distinct_times(self) -> Floats:
        """But for the outermost, which may be misdated."""
        times = np.unique(self.times[np.isfinite(self.times)])
        n_outer = math.ceil(times.size * _OUTER_SHARE) if times.size > _FEW_TIMES else 0
        return times[n_outer : times.size - n_outer]

    @cached_property
    def span(self) -> float:
        """Of the whole table's times, judged by the sample's."""
        return min(self.most_span, float(np.ptp(self._distinct_times) + 2 * self._usual_step) / self.sampled_share)

    @property
    def _usual_step(self) -> float:
        return float(np.median(np.diff(self._distinct_times))) if self._distinct_times.size > 1 else 0

    @cached_property
    def resolution(self) -> float:
        return float(np.diff(self._distinct_times).min(initial=self.most_span or 1))

    def length(self, written: str) -> float:
        return round(self.time.in_own_unit(in_days(written)), 6)

    @cached_property
    def lengths(self) -> list[float]:
        """Of windows, ascending. The later half of the rows have the longest one filled."""
        if given := self.recipe.features.windows:
            return sorted(set(map(self.length, given)))
        ladder: Sequence[float] = _MONTHS if self.resolution >= 28 * _DAY else _LENGTHS
        if not self.time.is_date:
            unit = float(f"{self.resolution:.1g}")
            ladder = [float(f"{unit * steps:.6g}") for steps in _STEPS]
        return [float(each) for each in ladder if 0.9 * self.resolution <= each <= self.span / 2][-_MOST_LENGTHS:]

    @property
    def _row_id(self) -> str | None:
        """A saved index is none, since each export numbers its rows anew."""
        if given := as_list(self.recipe.data.row_id):
            return self.column(given[0], "data.row_id").name
        names = [each.name for each in self.columns if each.left_out == IDENTIFIER]
        return next((name for name in names if not folded(name).startswith(_INDEX_NAMES)), None)

    def history(self, features: Sequence[Lookback]) -> History:
        keys = list(dict.fromkeys(name for each in features for name in each.keys))
        numbers = list(dict.fromkeys(name for each in features for name in each.numbers))
        others = [each for each in self.columns if not (each.left_out or isinstance(each.type, Text))]
        telling = [each.name for each in sorted(others, key=lambda each: -each.n_distinct)[:_TELLING_COLUMNS]]
        reads_labels = any(isinstance(each.subject, Label) for each in features)
        layout = EventLayout(
            time=self.time.names,
            is_date=self.time.is_date,
            keys=keys,
            numbers=numbers,
            content=sorted({*telling, *keys, *numbers} - set(self.time.names)),
            row_id=self._row_id,
            classes=self.classes if reads_labels else None,
        )
        tick = max(1.5 * np.diff(self._distinct_times).max(initial=0), self.span / _MOST_TICKS) or 1
        return History(layout, list(features), float(self._distinct_times[0]), float(tick))

    def types(self, history: History) -> dict[str, ColumnType]:
        types = {column.name: column.type for column in self.columns}
        return {name: types[name] for name in history.layout.columns}

    def _nearby(self, name: str, given: NearbySettings) -> Nearby:
        setting, subject = f"features.nearby.{name}", None
        if (given.days or given.hours) and not self.time.is_date:
            raise InputError(f'{setting} has days or hours, but "{self.time.names[0]}" holds no dates.')
        if self.classes and given.of.casefold() == self.classes.label.casefold():
            if not self.gap or len(self.classes) > 2:
                raise InputError(f"{setting} reads the label, which takes split.gap and two classes. Set those.")
            subject = Label(POSITIVE, given.of, self.gap)
        place = None
        if given.latitude and given.longitude:
            place = Place(self.number(given.latitude, setting), self.number(given.longitude, setting))
        return Nearby(
            subject or self.quantity(given.of, setting),
            place,
            km=given.km,
            days=given.days,
            hours=given.hours,
            is_sum=given.combine == "sum",
            length=self.length(given.window) if given.window else None,
            is_coarse=given.coarse,
            given_name=name,
        )

    def named_features(self) -> list[Nearby]:
        """Those that the recipe spells out."""
        if taken := [each.name for each in self.columns if each.name in self.recipe.features.nearby]:
            raise InputError(f'features.nearby has "{taken[0]}", which is also a column. Give it another name.')
        return [self._nearby(name, given) for name, given in self.recipe.features.nearby.items()]


def refuse_without_time(recipe: Recipe) -> None:
    """For a table in which none was found."""
    settings = recipe.features
    if settings.nearby or settings.windows or settings.values or settings.entities not in ((), (NONE,)):
        raise InputError("The recipe asks for history features, but no time was found. Name the column in split.time.")
