"""The search, family by family: shortlist by fitness, and keep what then lowers the current model's held-out loss."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
from pydantic import Field

from rarebird.features.binning import Bins
from rarebird.features.building import Candidate, Family, Outcomes
from rarebird.features.search.current_model import CodedFeature, CurrentModel
from rarebird.features.search.pools import MANY_VALUES
from rarebird.features.search.shortlist import Shortlister
from rarebird.io import Record
from rarebird.seeds import generator

_SURE, _LIKELY = 2.0, 1.0  # Standard errors of gain: to keep a family, and for any lesser change.
_ROUNDS = {Family.HISTORY: 4}  # Its features tell most together, so what is left shows only once trees have them.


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
        chosen, gains = list[Candidate](), dict[Family, float]()
        for family in Family:
            before = self.model
            for _ in range(_ROUNDS.get(family, 1)):
                if not (kept := self._confirm(*self.shortlister.shortlist(self.model, family, chosen))):
                    break
                chosen += kept
                gains[family] = self.model.gain_over(before).share
        harmful, outcomes = self._harmful(always_kept), self.shortlister.builder.outcomes
        return Found(
            candidates=chosen, gains=gains, harmful=harmful, n_tried=len(self.shortlister.tried), outcomes=outcomes
        )

    def _coded(self, candidates: Sequence[Candidate]) -> dict[str, CodedFeature]:
        outcomes, coded = self.shortlister.builder.sample.outcomes, {}
        weights, rare_rows = 1 / np.bincount(outcomes)[outcomes], np.flatnonzero(outcomes)
        for features in self.model.trial.engine.map(self.shortlister.features, candidates):
            for name, numbers in features.items():
                coded[name] = CodedFeature(Bins.fit(name, numbers, weights, rare_rows).encode(numbers)[0])
        return coded

    def _confirm(self, picks: list[Candidate], others: list[Candidate]) -> list[Candidate]:
        """Those that the model, fitted again, is surely better with. It becomes the current one."""
        if not picks:
            return []
        model, chosen = self.model.adding(self._coded(picks)), picks
        if others and model.gain_over(self.model).sureness > 0:
            fuller = model.adding(self._coded(others))
            if fuller.gain_over(model).sureness >= _LIKELY:
                model, chosen = fuller, picks + others
        if model.gain_over(self.model).sureness < _SURE:
            return []
        self.model = model
        return chosen

    def _harmful(self, always_kept: Collection[str]) -> list[str]:
        """Columns of many values let trees learn rows by heart. Those that do not clearly help are tried without."""
        model, rng = self.model, generator(self.shortlister.seed, "harmful")
        names = [each.name for each in self.shortlister.pools.keys if each.n_distinct >= MANY_VALUES]
        names = [name for name in names if name in model.features and name not in always_kept]
        suspects = [name for name in names if model.reliance_on(name, rng).sureness < _SURE]
        if not 0 < len(suspects) < len(model.features):
            return []
        return suspects if model.without(suspects).gain_over(model).sureness >= _LIKELY else []
