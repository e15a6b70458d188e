"""Averaged one- and two-dependence estimators (Webb and colleagues, 2005 and 2012)."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from rarebird.arrays import Codes, Floats, Ints, Ints32, Words
from rarebird.engine import Engine
from rarebird.kernels.bayes import drop_implied
from rarebird.kernels.binning import look_up
from rarebird.kernels.independence import joint_values
from rarebird.methods.learners.base import Learner
from rarebird.methods.learners.bayes.counts import Counter, Joint
from rarebird.methods.learners.bayes.subspace import Subspace
from rarebird.methods.seeds import generator
from rarebird.methods.settings import AodeSettings, TrainSettings
from rarebird.methods.training_set import TrainingSet

_ROWS_TO_IMPLY = 100
_UNUSED = -1


def _n_words(n_classes: int) -> int:
    return (n_classes + 1) // 2


def _implications(pairs: Ints, values: Ints, counter: Counter) -> Ints:
    """The (value, implied) pairs: every row with the first has the second. Of two equal ones, the lower stays."""
    together = pairs.sum(axis=0)
    n_rows = (counter.singles[:, values] / counter.copies[:, None]).sum(axis=0)
    implies = (together == together.diagonal()[:, None]) & (n_rows > _ROWS_TO_IMPLY)[:, None]
    return values[np.argwhere(implies & ~np.tril(implies.T))]


@dataclass(frozen=True)
class Aode(Learner):
    ORDER: ClassVar[int] = 1

    value_of: Ints32
    starts: Ints
    subspace_of: Ints  # Per feature.
    tables: Words  # Those of all subspaces, end to end.
    priors: Floats
    implications: Ints

    @classmethod
    def fit(cls, data: TrainingSet, settings: TrainSettings, engine: Engine, seed: int) -> Self:
        counter = Counter.of(data, settings.aode, engine)
        subspace_of = np.where(np.diff(counter.levels.starts), 0, _UNUSED)
        return cls._estimated(counter, subspace_of, iter([counter.count_pairs("aode")]), settings.aode)

    @classmethod
    def _subspaces(cls, subspace_of: Ints, starts: Ints) -> list[Subspace]:
        return [
            Subspace(np.flatnonzero(subspace_of == i), starts, cls.ORDER) for i in range(max(0, subspace_of.max()) + 1)
        ]

    @classmethod
    def _estimated(cls, counter: Counter, subspace_of: Ints, counts: Iterator[Ints], settings: AodeSettings) -> Self:
        """counts: per subspace, those of its pairs of values, and then those of each pair of parents."""
        levels, n_classes = counter.levels, len(counter.singles)
        shapes = [subspace.shape for subspace in cls._subspaces(subspace_of, levels.starts)]
        tables = np.zeros(_n_words(n_classes) * sum(map(math.prod, shapes)), np.uint64)
        priors, implications = np.zeros(n_classes * sum(n for n, _ in shapes)), [np.empty((0, 2), np.int64)]
        layout = (levels.value_of, levels.starts, subspace_of, tables, priors)

        def by_parent_set(subspace: Subspace, pairs: Ints) -> Iterator[Ints]:
            yield counter.singles[:, None, subspace.values]
            yield from np.split(pairs, subspace.starts[1:], axis=1)[:-1]
            yield from (next(counts) for _ in subspace.parent_sets[subspace.features.size + 1 :])

        for subspace, own_tables, own_priors in cls(*layout, implications[0]).parts:
            pairs = next(counts)
            subspace.estimate(by_parent_set(subspace, pairs), counter, settings, own_tables, own_priors)
            if settings.subsumption:
                implications.append(_implications(pairs, subspace.values, counter))
        return cls(*layout, np.unique(np.vstack(implications), axis=0))

    @cached_property
    def parts(self) -> list[tuple[Subspace, Words, Floats]]:
        subspaces = self._subspaces(self.subspace_of, self.starts)
        n_joints, n_cells = np.array([(each.shape[0], math.prod(each.shape)) for each in subspaces]).cumsum(axis=0).T
        n_classes = self.priors.size // n_joints[-1]
        parts = zip(
            subspaces,
            np.split(self.tables, _n_words(n_classes) * n_cells),
            np.split(self.priors, n_classes * n_joints),
            strict=False,
        )
        return [
            (each, tables.reshape(-1, *each.shape), priors.reshape(n_classes, -1)) for each, tables, priors in parts
        ]

    def score(self, codes: Codes) -> Floats:
        """Subspaces are taken as independent given the class."""
        values = look_up(codes, self.value_of)
        if self.implications.size:
            drop_implied(values, self.implications, np.repeat(np.arange(codes.shape[1]), np.diff(self.starts)))
        scores = np.tile(self.parts[0][2][:, 0], (len(values), 1))  # The classes' own priors.
        for subspace, tables, priors in self.parts:
            scores += subspace.score(values, tables, priors)
        return scores


@dataclass(frozen=True)
class A2de(Aode):
    ORDER: ClassVar[int] = 2

    @classmethod
    def fit(cls, data: TrainingSet, settings: TrainSettings, engine: Engine, seed: int) -> Self:
        counter = Counter.of(data, settings.a2de, engine)
        starts, most_cells = counter.levels.starts, settings.a2de.megabytes * 1e6 / 8 / _n_words(len(counter.singles))
        used = generator(seed, "a2de").permutation(np.flatnonzero(np.diff(starts)))
        subspace_of = np.full(starts.size - 1, _UNUSED)
        for n_subspaces in range(1, used.size + 1):
            subspace_of[used] = np.arange(used.size) % n_subspaces
            if sum(math.prod(each.shape) for each in cls._subspaces(subspace_of, starts)) <= most_cells:
                break
        tables = []
        for each in cls._subspaces(subspace_of, starts):
            tables.append(Joint(each.values[:, None].copy(), each.values))
            pairs = each.features[each.parent_sets[each.features.size + 1 :]]
            tables += [Joint(joint_values(starts, pair), each.values) for pair in pairs]
        return cls._estimated(counter, subspace_of, counter.count(tables), settings.a2de)

    def notes(self) -> list[str]:
        whole = Subspace(np.flatnonzero(self.subspace_of != _UNUSED), self.starts, self.ORDER)
        gigabytes = 8e-9 * len(self.parts[0][1]) * math.prod(whole.shape)
        note = (
            f"The full A2DE would take {gigabytes:.3g} GB, so it uses {len(self.parts)} random subspaces of up to "
            f"{self.parts[0][0].features.size} features, in {self.tables.nbytes / 1e6:.3g} MB (train.a2de.megabytes)."
        )
        return [note] if len(self.parts) > 1 else []
