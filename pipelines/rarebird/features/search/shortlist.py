"""Narrow a family's candidates down by their fitness, which costs far less than fitting a model."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations

import numpy as np

from rarebird.arrays import Floats
from rarebird.config.training import FeatureSettings
from rarebird.engine import Engine
from rarebird.features.building import Builder, Candidate, Family
from rarebird.features.search.combinations import Archive, Combination, search_combinations
from rarebird.features.search.current_model import CurrentModel
from rarebird.features.search.fitness import Levels, Residuals
from rarebird.features.search.history_pool import Offered
from rarebird.features.search.pools import MANY_VALUES, Pools
from rarebird.features.tabulation import Tabulate
from rarebird.features.transformer import DerivedFeatures
from rarebird.seeds import generator

_FIT = 3.0  # The fitness that a candidate needs.
_PRICE_A_COLUMN, _SHARE_A_COLUMN = 0.15, 0.04
_MOST_ROUNDS, _MOST_PICKS, _RECONSIDERED = 4, 8, 60  # The picks of a round come from so many of its fittest.
_MOST_KEPT = 36  # Of a family.
_ROWS_A_KEY = 10  # With fewer in the sample, a column's rates need all training rows to show their worth.


def _net(candidate: Candidate, fitness: float) -> float:
    """Among many sets of columns, a larger one beats its own core by chance. So each further column has a price."""
    n_further = len(candidate.columns) - 1 if candidate.family == Family.RATES else 0
    return fitness * (1 - _SHARE_A_COLUMN * n_further) - _PRICE_A_COLUMN * n_further


def _fittest_first(scores: Mapping[Candidate, float]) -> list[Candidate]:
    """Those that are fit. Of any that group the rows alike, and so have the very same fitness, only the first."""
    distinct = {score: each for each, score in reversed(list(scores.items())) if score >= _FIT}
    return [distinct[score] for score in sorted(distinct, reverse=True)]


@dataclass
class Shortlister:
    """The builder's sample must be in the order of the model's trial."""

    builder: Builder
    pools: Pools
    offered: Offered
    whole_table: Tabulate | None  # None if the sample is nearly all of it.
    settings: FeatureSettings
    seed: int
    engine: Engine
    tried: set[Candidate] = field(default_factory=set)
    _built: dict[Candidate, DerivedFeatures] = field(default_factory=dict)

    def features(self, candidate: Candidate) -> dict[str, Floats]:
        """Of the sample's rows."""
        if candidate.lookback:
            return dict([self.offered[candidate]])
        built = self._built.get(candidate) or self.builder.build([candidate])[0]
        if candidate.family == Family.TEXT:
            self._built[candidate] = built  # The others are quicker to build again than to keep.
        return dict(zip(built.names, built.fitted.transform(self.builder.sample.values, built.names), strict=True))

    def _levels(self, residuals: Residuals, candidate: Candidate) -> list[Levels]:
        if candidate.family == Family.RATES and candidate not in self._built:
            return [Levels.of_keys(self.builder.sample.values.keys(candidate.columns))]
        return list(map(residuals.binned, self.features(candidate).values()))

    def _fitness(self, residuals: Residuals, candidates: Sequence[Candidate]) -> list[float]:
        def of_shard(shard: Sequence[Candidate]) -> list[float]:
            return [_net(each, max(map(residuals.fitness, self._levels(residuals, each)))) for each in shard]

        self.tried.update(candidates)
        return [fitness for shard in self.engine.map(of_shard, self.engine.in_shards(candidates)) for fitness in shard]

    def _residuals(self, model: CurrentModel, family: Family, candidates: Sequence[Candidate]) -> Residuals:
        """What a column says alone is no gain, though the current model, being small, may have missed some of it."""
        values = self.builder.sample.values
        if family == Family.RATES:
            # Trees fit many categories badly, and what they fit in one fold hides what is left in the others.
            ids = [name for name, each in model.features.items() if each.is_nominal and each.codes.max() >= MANY_VALUES]
            model = model.without(ids) if ids else model
        residuals = Residuals(model.trial, model.margins)
        names = {name for candidate in candidates for name in candidate.columns}
        for column in (column for column in self.pools.columns if column.name in names and family != Family.TEXT):
            if column.n_distinct < MANY_VALUES:
                residuals.absorb(Levels.of_keys(values.keys([column.name]))._replace(has_count=False))
            elif column.name in self.pools.numbers:
                residuals.absorb(residuals.binned(values.numbers(column.name)))
        return residuals

    def shortlist(
        self, model: CurrentModel, family: Family, chosen: Collection[Candidate]
    ) -> tuple[list[Candidate], list[Candidate]]:
        """Those that each add to the ones before; and, simplest first, others that are fit but may repeat them."""
        offered = [each for each in self.offered if each.family == family and each not in chosen]
        if not (candidates := self.pools.candidates(family) + offered):
            return [], []
        residuals = self._residuals(model, family, candidates)
        if family == Family.RATES:
            picks, fit = self._shortlist_keys(residuals)
        else:
            fit = _fittest_first(dict(zip(candidates, self._fitness(residuals, candidates), strict=True)))
            picks = self._pick(residuals, fit)
        others = sorted((each for each in dict.fromkeys(fit) if each not in picks), key=lambda each: len(each.columns))
        return picks, others[: _MOST_KEPT - len(picks)]

    def _shortlist_keys(self, residuals: Residuals) -> tuple[list[Candidate], list[Candidate]]:
        """The picks, and all that were fit. Each round looks for what the picks so far have left unexplained."""
        self._build_sparse_keys()
        picks, all_fit = list[Candidate](), list[Candidate]()
        for number in range(_MOST_ROUNDS):
            scores = self._search_keys(residuals, number)
            if not (fit := _fittest_first({each: scores[each] for each in scores if each not in picks})):
                break
            picks += self._pick(residuals, fit)
            all_fit += fit
        return list(dict.fromkeys(picks)), all_fit

    def _build_sparse_keys(self) -> None:
        n_rows = self.builder.sample.values.n_rows
        sparse = [each.name for each in self.pools.keys if each.n_distinct * _ROWS_A_KEY > n_rows]
        if sparse and self.whole_table:
            candidates = [Candidate(Family.RATES, (name,)) for name in sparse]
            self._built |= zip(candidates, self.builder.build(candidates, (), self.whole_table), strict=True)

    def _search_keys(self, residuals: Residuals, number: int) -> dict[Candidate, float]:
        keys, values = self.pools.keys, self.builder.sample.values

        def as_candidate(combination: Combination) -> Candidate:
            return Candidate(Family.RATES, tuple(sorted(keys[i].name for i in combination)))

        n_levels = np.array([min(column.n_distinct, values.n_rows) + 1.0 for column in keys])
        archive = Archive(
            lambda sets: self._fitness(residuals, list(map(as_candidate, sets))),
            n_levels,
            values.n_rows,
            self.settings.evaluations + len(keys),
        )
        search_combinations(archive, self.settings.search, generator(self.seed, "features", number))
        return {as_candidate(each): archive.scores[each] for each in archive.scores}

    def _pick(self, residuals: Residuals, fit: list[Candidate]) -> list[Candidate]:
        """Forward stagewise: absorb the fittest, and score the rest again."""
        picks, fit = list[Candidate](), fit[:_RECONSIDERED]
        while fit and len(picks) < _MOST_PICKS:
            picks.append(self._simplified(residuals, fit[0]) if fit[0].family == Family.RATES else fit[0])
            for levels in self._levels(residuals, picks[-1]):
                residuals.absorb(levels)
            fit = _fittest_first(dict(zip(fit[1:], self._fitness(residuals, fit[1:]), strict=True)))
        return picks

    def _simplified(self, residuals: Residuals, candidate: Candidate) -> Candidate:
        """Without the columns that do not earn their price."""
        while len(columns := candidate.columns) > 1:
            options = [candidate._replace(columns=fewer) for fewer in combinations(columns, len(columns) - 1)]
            *scores, own = self._fitness(residuals, [*options, candidate])
            if max(scores) < own:
                break
            candidate = options[int(np.argmax(scores))]
        return candidate
