"""The search, family by family: shortlist by fitness, and keep what then lowers the current model's held-out loss."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
from pydantic import Field

from rarebird.data.columns import Column
from rarebird.features.binning import Bins
from rarebird.features.building import Candidate, Family, Outcomes
from rarebird.features.search.current_model import CodedFeature, CurrentModel
from rarebird.features.search.pools import MANY_VALUES
from rarebird.features.search.shortlist import Shortlister
from rarebird.io import Record
from rarebird.seeds import generator

_SURE, _LIKELY = 2.0, 1.0  # Standard errors of gain: to keep a family, and for any lesser change.
# For the first that read earlier events: they are the best of hundreds, and oblige the user to keep a history.
_VERY_SURE = 4.0
_FIRST_PICKS, _LATER_PICKS, _MOST_ROUNDS = 24, 6, 2  # Of features that read earlier events.


class Found(Record):
    """What the search chose."""

    candidates: list[Candidate] = Field(default_factory=list)
    gains: dict[Family, float] = Field(default_factory=dict)  # See `BuiltFamily`.
    harmful: list[str] = Field(default_factory=list)  # Features that the model is better without.
    n_tried: int = 0
    outcomes: Outcomes | None = None  # They name the features, so a refit keeps them however the classes have grown.


@dataclass
class Search:
    """Its model gains each family that is kept."""

    shortlister: Shortlister
    model: CurrentModel

    def run(self, always_kept: Collection[str]) -> Found:
        chosen, gains, harmful = list[Candidate](), dict[Family, float](), list[str]()
        for family in Family:
            before = self.model
            if family == Family.HISTORY:
                kept, harmful = self._history_in_place_of_ids(always_kept)
            elif family == Family.NEARBY:
                kept = self._lookbacks(family)
            else:
                kept = self._confirm(*self.shortlister.shortlist(before, family))
            if kept:
                chosen += kept
                gains[family] = self.model.gain_over(before).share
        harmful, outcomes = harmful + self._harmful(always_kept), self.shortlister.builder.outcomes
        return Found(
            candidates=chosen, gains=gains, harmful=harmful, n_tried=len(self.shortlister.tried), outcomes=outcomes
        )

    def _lookbacks(self, family: Family) -> list[Candidate]:
        """They tell most together, so trees choose among the fittest. Later rounds look for what those left."""
        chosen = list[Candidate]()
        for _ in range(_MOST_ROUNDS):
            if not (fit := self.shortlister.promising(self.model, family, chosen)):
                break
            importances = self.model.adding(self._coded(fit)).importances
            fit.sort(key=lambda each: -importances[self.shortlister.offered[each][0]])
            picks = fit[: _LATER_PICKS if chosen else _FIRST_PICKS]
            kept = self._confirm(picks, [], _SURE if chosen else _VERY_SURE)
            if not (kept or chosen) and len(picks) > _LATER_PICKS:
                kept = self._confirm(picks[:_LATER_PICKS], [], _VERY_SURE)  # A few may help where many only add noise.
            if not kept:
                break
            chosen += kept
        return chosen

    def _history_in_place_of_ids(self, always_kept: Collection[str]) -> tuple[list[Candidate], list[str]]:
        """Also returns the ids to leave out. By them, trees learn which entities were once bad, not which are now."""
        before = self.model
        if not self.shortlister.offered:
            return [], []
        ids = self._in_model(self.shortlister.pools.ids, always_kept)
        self.model = before.without(ids) if ids else before
        kept = self._lookbacks(Family.HISTORY)
        with_ids = self.model.adding(before.features) if ids else self.model
        if kept and self.model.gain_over(before).sureness >= _SURE and with_ids.gain_over(self.model).sureness < _SURE:
            return kept, ids
        is_better = kept and with_ids.gain_over(before).sureness >= _SURE
        self.model = with_ids if is_better else before
        return kept if is_better else [], []

    def _in_model(self, columns: Sequence[Column], always_kept: Collection[str]) -> list[str]:
        return [each.name for each in columns if each.name in self.model.features and each.name not in always_kept]

    def _coded(self, candidates: Sequence[Candidate]) -> dict[str, CodedFeature]:
        outcomes, coded = self.shortlister.builder.sample.outcomes, {}
        weights, rare_rows = 1 / np.bincount(outcomes)[outcomes], np.flatnonzero(outcomes)
        for features in self.model.trial.engine.map(self.shortlister.features, candidates):
            for name, numbers in features.items():
                coded[name] = CodedFeature(Bins.fit(name, numbers, weights, rare_rows).encode(numbers)[0])
        return coded

    def _confirm(self, picks: list[Candidate], others: list[Candidate], sure: float = _SURE) -> list[Candidate]:
        """Those that the model, fitted again, is surely better with. It becomes the current one."""
        if not picks:
            return []
        model, chosen = self.model.adding(self._coded(picks)), picks
        if others and model.gain_over(self.model).sureness > 0:
            fuller = model.adding(self._coded(others))
            if fuller.gain_over(model).sureness >= _LIKELY:
                model, chosen = fuller, picks + others
        if model.gain_over(self.model).sureness < sure:
            return []
        self.model = model
        return chosen

    def _harmful(self, always_kept: Collection[str]) -> list[str]:
        """Columns of many values let trees learn rows by heart. Those that do not clearly help are tried without."""
        model, rng = self.model, generator(self.shortlister.seed, "harmful")
        names = self._in_model(
            [each for each in self.shortlister.pools.keys if each.n_distinct >= MANY_VALUES], always_kept
        )
        suspects = [name for name in names if model.reliance_on(name, rng).sureness < _SURE]
        if not 0 < len(suspects) < len(model.features):
            return []
        return suspects if model.without(suspects).gain_over(model).sureness >= _LIKELY else []
