"""The history features that are worth trying on a table, the likeliest first."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from rarebird.arrays import Floats
from rarebird.data.columns import Column
from rarebird.data.inference import words_of
from rarebird.features.building import Candidate, Family, Outcomes
from rarebird.features.history.nearby import Nearby
from rarebird.features.history.outline import Outline
from rarebird.features.history.plan import History, Lookback
from rarebird.features.history.subjects import (
    AGAINST_BASELINE,
    Events,
    Flag,
    Kinds,
    Label,
    Place,
    Quantity,
    Subject,
    keys_of,
    numbers_of,
    on_sphere,
)
from rarebird.features.history.windows import Window
from rarebird.features.search.pools import MANY_VALUES, Pools
from rarebird.io.parsing.clocks import SECONDS_A_DAY
from rarebird.io.parsing.column_types import Category
from rarebird.kernels.history.nearby import EARTH_KM

_MOST_ENTITIES, _ENOUGH_ENTITIES, _LEAST_ROWS_AN_ENTITY = 5, 2, 1.2
_MOST_EVENTS_AN_ENTITY = 20_000_000  # One task holds them all.
_MOST_NUMBERS, _MOST_KINDS, _MOST_FLAGS, _FEW_VALUES = 12, 6, 12, 8
_FEW_LENGTHS, _LESSER = 5, 4
_MOST_CELLS, _FEWEST_CANDIDATES = 40_000_000, 400
_MOST_NEARBY_ROWS, _NEARBY_NUMBERS = 2_000_000, 2
# These change little with the length, once it holds an event.
_ONLY_LONGEST = {
    "since_last",
    "change",
    "distance",
    "speed",
    "streak",
    "since_hit",
    "since_miss",
    "since_met",
    "rhythm",
}
_LATITUDES, _LONGITUDES = {"lat", "latitude"}, {"lon", "lng", "long", "longitude"}
Offered = dict[Candidate, tuple[str, Floats]]  # With its name, and its values in the sample's rows.


def _within(column: Column, degrees: int) -> bool:
    return column.low is not None and column.high is not None and -degrees <= column.low < column.high <= degrees


def _stems(columns: Sequence[Column], words: set[str], degrees: int) -> dict[tuple[str, ...], str]:
    named = [each for each in columns if words.intersection(words_of(each.name)) and _within(each, degrees)]
    return {tuple(word for word in words_of(each.name) if word not in words): each.name for each in named}


@dataclass(frozen=True)
class HistoryPool:
    """compute: gives the features of the sample's rows by name, from the events of the whole table."""

    outline: Outline
    outcomes: Outcomes
    n_rows: int  # Of the whole table.
    compute: Callable[[History], dict[str, Floats]]

    def _fits_a_task(self, column: Column) -> bool:
        keys = self.outline.sample.keys([column.name])
        commonest = np.unique(keys[keys != 0], return_counts=True)[1].max(initial=0)
        return bool(commonest / keys.size * self.n_rows <= _MOST_EVENTS_AN_ENTITY)

    def _entities(self, pools: Pools) -> list[str | None]:
        """Ids first. Small categories and whole numbers only stand in for them, and last of all the whole table."""
        if given := self.outline.recipe.features.entities:
            return [self.outline.column(name, "features.entities").name for name in given]
        columns = [each for each in pools.keys if each.name not in self.outline.time.names and each.n_distinct > 2]
        columns = [each for each in columns if each.n_distinct * _LEAST_ROWS_AN_ENTITY <= self.n_rows]
        columns.sort(key=lambda each: (each.role != "entity", not isinstance(each.type, Category), -each.n_distinct))
        columns = list(filter(self._fits_a_task, columns))
        ids = [each for each in columns if each in pools.ids or each.role == "entity"]
        others = sorted((each for each in columns if each not in ids), key=lambda each: -each.n_distinct)
        chosen = ids[:_MOST_ENTITIES] if len(ids) >= _ENOUGH_ENTITIES else [*ids, *others[:_ENOUGH_ENTITIES]]
        whole_table = [None] if not ids and self.n_rows <= _MOST_EVENTS_AN_ENTITY else []
        return [*(each.name for each in chosen), *whole_table]

    @cached_property
    def _labels(self) -> list[Label]:
        codes = np.flatnonzero(self.outcomes.of_class).tolist() if self.outline.gap else []
        return [Label(code, text, self.outline.gap) for code, text in zip(codes, self.outcomes.names, strict=False)]

    @cached_property
    def _places(self) -> list[Place]:
        columns = [each for each in self.outline.columns if not each.left_out and each.type.name == "number"]
        latitudes, longitudes = _stems(columns, _LATITUDES, 90), _stems(columns, _LONGITUDES, 360)
        return [Place(latitudes[stem], longitudes[stem]) for stem in latitudes if stem in longitudes]

    def _quantities(self, pools: Pools) -> list[Quantity]:
        unwanted = {*self.outline.time.names, *(name for each in self._places for name in vars(each).values())}
        unwanted |= {each.name for each in pools.codes}
        found = [name for name in pools.numbers if name not in unwanted][:_MOST_NUMBERS]
        return [self.outline.quantity(name, "features.values") for name in self.outline.recipe.features.values or found]

    def _flags(self, pools: Pools) -> Iterator[Flag]:
        """Each value of a small category but the commonest."""
        sample = self.outline.sample
        for name in (each.name for each in pools.keys if each.n_distinct <= _FEW_VALUES):
            hashes, rows, counts = np.unique(sample.keys([name]), return_index=True, return_counts=True)
            for rank, place in enumerate(np.argsort(-counts, kind="stable"), 1):
                if rank > 1 and hashes[place] and name not in self.outline.time.names:
                    value = sample[name][int(rows[place])].as_py()
                    shown = f"{value:g}" if isinstance(value, float) else f"value {rank}"
                    yield Flag(name, int(hashes[place]), f"{name} = {shown}", str(value))

    def _lengths(self, subject: Subject, statistic: str) -> Iterator[tuple[int, float]]:
        """Each with a factor for its rank. Where candidates are too many, every other length is left out first."""
        lengths = self.outline.lengths
        if statistic in _ONLY_LONGEST:
            lengths = lengths[-1:]
        elif statistic in AGAINST_BASELINE:
            lengths = lengths[:-1]
        elif isinstance(subject, Label):
            lengths = [length for length in lengths if length >= min(subject.lag / 8, lengths[-1])]
        is_dear = not isinstance(subject, Events | Label) and len(lengths) > _FEW_LENGTHS
        return ((_LESSER if is_dear and place % 2 else 1, length) for place, length in enumerate(reversed(lengths)))

    def _window(self, entity: str | None, subject: Subject, statistic: str, length: float) -> Window:
        baseline = self.outline.lengths[-1] if statistic in AGAINST_BASELINE else None
        return Window(entity, subject, statistic, length, baseline)

    def _windows(self, pools: Pools) -> list[Window]:
        """In the order of their entities' and their subjects' ranks together."""
        categories = [each for each in pools.codes if each.n_distinct > 2]
        categories.sort(key=lambda each: each.n_distinct < MANY_VALUES)
        subjects: list[Sequence[Subject]] = [
            [Events()],
            self._labels,
            self._places,
            self._quantities(pools),
            [Kinds(each.name) for each in categories[:_MOST_KINDS]],
            list(self._flags(pools))[:_MOST_FLAGS],
        ]
        ranked = [
            ((1 + entity_rank) * (1 + rank) * factor, self._window(entity, subject, statistic, length))
            for entity_rank, entity in enumerate(self._entities(pools))
            for alike in subjects
            for rank, subject in enumerate(each for each in alike if entity not in (*keys_of(each), *numbers_of(each)))
            for statistic in subject.STATISTICS
            for factor, length in self._lengths(subject, statistic)
        ]
        return [window for _, window in sorted(ranked, key=lambda pair: pair[0])]

    def _nearby(self, pools: Pools) -> Iterator[Nearby]:
        outline = self.outline
        subjects: list[Quantity | Label] = [*self._labels[:1], *self._quantities(pools)[:_NEARBY_NUMBERS]]
        for place in self._places[: self.n_rows <= _MOST_NEARBY_ROWS]:
            points = on_sphere(outline.sample.numbers(place.latitude), outline.sample.numbers(place.longitude))
            extent = EARTH_KM * np.nanquantile(np.linalg.norm(points - np.nanmean(points, axis=0), axis=1), 0.9)
            widths = [float(f"{extent / share:.1g}") for share in (4, 16) if extent > 0]
            kernels: list[tuple[float | None, float | None, float]] = [
                (None, None, each) for each in outline.lengths[::-3]
            ]
            if outline.time.is_date and outline.resolution < 3600:
                kernels.append((None, 3.0, outline.lengths[-1]))
            if outline.time.is_date and outline.lengths[-1] >= 365 * SECONDS_A_DAY:
                kernels.append((20.0, None, outline.lengths[-1]))
            for subject, km, (days, hours, length) in product(subjects, widths, kernels):
                yield Nearby(subject, place, km, days, hours, length=length, is_coarse=True)

    def offer(self, pools: Pools) -> Offered:
        if not self.outline.lengths:
            return {}
        n_most = max(_FEWEST_CANDIDATES, _MOST_CELLS // self.outline.sample.n_rows)
        lookbacks: list[Lookback] = [*self._windows(pools)[:n_most], *self._nearby(pools)]
        if not lookbacks:
            return {}
        values = self.compute(history := self.outline.history(lookbacks))
        families = {Window: Family.HISTORY, Nearby: Family.NEARBY}
        return {
            Candidate(families[type(each)], tuple(each.columns), lookback=each): (name, values[name])
            for each, name in zip(lookbacks, history.names, strict=True)
        }
