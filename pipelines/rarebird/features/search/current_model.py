"""The model that a candidate must improve on: small boosted trees, scored on rows that they did not learn from."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import expit, logit

from rarebird.arrays import MISSING, N_CODES, Bools, Codes, Floats, Ints, Words
from rarebird.data.xgboost_rows import layout_of, training_rows
from rarebird.engine import Engine
from rarebird.features.folds import N_FOLDS

N_SPLITS = 3
_MOST_ROUNDS, _PATIENCE = 120, 8
_PARAMETERS = {
    "objective": "binary:logistic",
    "learning_rate": 0.2,
    "max_depth": 5,
    "min_child_weight": 0.3,
    "colsample_bynode": 0.4,
    "reg_lambda": 3,
    "max_cat_to_onehot": N_CODES,
    "nthread": 1,
}


class CodedFeature(NamedTuple):
    """One feature of the sample's rows."""

    codes: Codes
    is_nominal: bool = False


@dataclass(frozen=True)
class Trial:
    """The sample's rows in the order of their folds, and the splits of them that every model is judged on.

    By time, a split learns from earlier ones. The first has none, so it learns from later ones and is not judged.
    """

    hits: Floats  # (n_outcomes, n_rows): 1 for a row's own, else 0.
    bounds: Ints  # Where each fold starts and stops.
    keys: Words  # Equal for copies of a row.
    is_forward: bool
    engine: Engine

    @cached_property
    def splits(self) -> list[slice]:
        starts = self.bounds[:: N_FOLDS // N_SPLITS].tolist()
        return list(map(slice, starts[:-1], starts[1:], strict=True))

    @property
    def judged(self) -> slice:
        return slice(self.splits[1].start if self.is_forward else 0, None)

    @cached_property
    def _judged_copies(self) -> Ints:
        return np.unique(self.keys[self.judged], return_inverse=True)[1]

    def learnt_from(self, split: int) -> Bools:
        is_used, held_out = np.ones(self.bounds[-1], bool), self.splits[split]
        is_used[held_out.start : None if self.is_forward and split else held_out.stop] = False
        return is_used

    @property
    def is_possible(self) -> bool:
        """Whether each split has rows, and the rows that it learns from differ in their outcomes."""
        is_varied = (np.ptp(self.hits[:, self.learnt_from(split)], axis=1).any() for split in range(N_SPLITS))
        return all(split.start < split.stop for split in self.splits) and all(is_varied)

    def losses(self, margins: Floats) -> Floats:
        """The log-loss of each judged row, with its copies: they are one piece of evidence, however heavy."""
        margins = self.levelled(margins)
        by_row = (np.logaddexp(0, margins) - self.hits * margins).sum(axis=0)[self.judged]
        return np.bincount(self._judged_copies, by_row).astype(np.float64)

    def levelled(self, margins: Floats) -> Floats:
        """Shifted in each fold to its own class rates, which drift with time whatever the features are."""
        margins = margins.copy()
        for start, stop in zip(self.bounds[:-1], self.bounds[1:], strict=True):
            for _ in range(4 * self.is_forward):
                chances = expit(margins[:, start:stop])
                excess = (self.hits[:, start:stop] - chances).sum(axis=1, keepdims=True)
                margins[:, start:stop] += np.clip(
                    excess / ((chances * (1 - chances)).sum(axis=1, keepdims=True) + 1), -1, 1
                )
        return margins


class Gain(NamedTuple):
    """How much of the held-out log-loss a change takes away."""

    share: float
    sureness: float  # In standard errors.

    @classmethod
    def between(cls, before: Floats, after: Floats) -> Self:
        """From each row's loss."""
        saved = before - after
        return cls(float(saved.sum() / before.sum()), float(saved.sum() / (np.sqrt(saved.size * saved.var()) + 1e-12)))


@dataclass(frozen=True)
class CurrentModel:
    """It is fitted when it is first asked for anything."""

    trial: Trial
    features: Mapping[str, CodedFeature]

    def adding(self, features: Mapping[str, CodedFeature]) -> Self:
        return replace(self, features={**self.features, **features})

    def without(self, names: Collection[str]) -> Self:
        return replace(self, features={name: each for name, each in self.features.items() if name not in names})

    @cached_property
    def _codes(self) -> Codes:
        return np.column_stack([each.codes for each in self.features.values()])

    def _fit(self, split: int) -> Any:
        import xgboost  # Slow to import, and scoring does not need it.

        is_nominal = np.array([each.is_nominal for each in self.features.values()])
        rows, held_out, hits = self.trial.learnt_from(split), self.trial.splits[split], self.trial.hits
        training = training_rows(self._codes[rows], is_nominal, hits[:, rows].T)
        watched = xgboost.DMatrix(self._codes[held_out], hits[:, held_out].T, **layout_of(is_nominal))
        booster = xgboost.train(
            _PARAMETERS,
            training,
            _MOST_ROUNDS,
            evals=[(watched, "")],
            early_stopping_rounds=_PATIENCE,
            verbose_eval=False,
        )
        return booster[: booster.best_iteration + 1]

    @cached_property
    def _boosters(self) -> list[Any]:
        return self.trial.engine.map(self._fit, range(N_SPLITS))

    def _margins(self, codes: Codes) -> Floats:
        by_split = [
            booster.inplace_predict(codes[rows], missing=MISSING, predict_type="margin").reshape(
                -1, len(self.trial.hits)
            )
            for booster, rows in zip(self._boosters, self.trial.splits, strict=True)
        ]
        return np.ascontiguousarray(np.vstack(by_split).T, np.float64)

    @cached_property
    def margins(self) -> Floats:
        """(n_outcomes, n_rows): each row's log-odds, by the trees that did not learn from it."""
        if not self.features:
            return np.zeros_like(self.trial.hits) + logit(self.trial.hits.mean(axis=1, keepdims=True).clip(1e-6))
        return self._margins(self._codes)

    @cached_property
    def losses(self) -> Floats:
        return self.trial.losses(self.margins)

    @cached_property
    def importances(self) -> dict[str, float]:
        """By feature, the gain of its splits."""
        gains = [booster.get_score(importance_type="total_gain") for booster in self._boosters]
        return {name: sum(each.get(f"f{i}", 0) for each in gains) for i, name in enumerate(self.features)}

    def gain_over(self, other: CurrentModel) -> Gain:
        return Gain.between(other.losses, self.losses)

    def reliance_on(self, name: str, rng: np.random.Generator) -> Gain:
        """The gain over itself when each held-out row has another's value of the feature."""
        codes, place = self._codes.copy(), list(self.features).index(name)
        for rows in self.trial.splits:
            codes[rows, place] = rng.permutation(codes[rows, place])
        return Gain.between(self.trial.losses(self._margins(codes)), self.losses)
