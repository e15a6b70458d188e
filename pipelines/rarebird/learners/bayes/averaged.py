"""Averaged one- and two-dependence estimators (Webb and colleagues, 2005 and 2012)."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from rarebird.arrays import Codes, Floats, Ints, Ints32, Words
from rarebird.config.section import setting
from rarebird.data.training_set import TrainingSet
from rarebird.engine import Engine
from rarebird.errors import InputError
from rarebird.io.onnx_graph import Graph
from rarebird.kernels.bayes import drop_implied
from rarebird.kernels.binning import look_up
from rarebird.kernels.independence import joint_values
from rarebird.learners.base import Learner
from rarebird.learners.bayes.counts import Joint, ValueCounter
from rarebird.learners.bayes.networks import look_up_levels
from rarebird.learners.bayes.subspace import AodeSettings, Subspace
from rarebird.seeds import generator

_ROWS_TO_IMPLY = 100
_UNUSED = -1


class A2deSettings(AodeSettings):
    """The settings of `a2de`."""

    megabytes: float = setting(200.0, "The model's largest size.", gt=0, le=2000)


def _n_words(n_classes: int) -> int:
    return (n_classes + 1) // 2


def _implications(pairs: Ints, values: Ints, counter: ValueCounter) -> Ints:
    """The (value, implied) pairs: every row with the first has the second. Of two equal ones, the lower stays."""
    together = pairs.sum(axis=0)
    n_rows = (counter.singles[:, values] / counter.copies[:, None]).sum(axis=0)
    implies = (together == together.diagonal()[:, None]) & (n_rows > _ROWS_TO_IMPLY)[:, None]
    return values[np.argwhere(implies & ~np.tril(implies.T))]


@dataclass(frozen=True)
class Aode(Learner):
    """Each feature in turn is the parent of all others, and those models are averaged."""

    Settings = AodeSettings
    ORDER: ClassVar[int] = 1

    value_of: Ints32
    starts: Ints
    subspace_of: Ints  # Per feature.
    tables: Words  # Those of all subspaces, end to end.
    priors: Floats
    implications: Ints

    @classmethod
    def fit(cls, data: TrainingSet, settings: Any, engine: Engine, seed: int) -> Self:
        counter = ValueCounter.of(data, settings, engine)
        subspace_of = np.where(np.diff(counter.levels.starts), 0, _UNUSED)
        return cls._estimated(counter, subspace_of, iter([counter.count_pairs("aode")]), settings)

    @classmethod
    def _subspaces(cls, subspace_of: Ints, starts: Ints) -> list[Subspace]:
        n_subspaces = max(0, int(subspace_of.max())) + 1
        return [Subspace(np.flatnonzero(subspace_of == i), starts, cls.ORDER) for i in range(n_subspaces)]

    @classmethod
    def _estimated(
        cls, counter: ValueCounter, subspace_of: Ints, counts: Iterator[Ints], settings: AodeSettings
    ) -> Self:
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

        for subspace, subspace_tables, subspace_priors in cls(*layout, implications[0]).by_subspace:
            pairs = next(counts)
            subspace.estimate(by_parent_set(subspace, pairs), counter, settings, subspace_tables, subspace_priors)
            if settings.subsumption:
                implications.append(_implications(pairs, subspace.values, counter))
        return cls(*layout, np.unique(np.vstack(implications), axis=0))

    @cached_property
    def by_subspace(self) -> list[tuple[Subspace, Words, Floats]]:
        subspaces = self._subspaces(self.subspace_of, self.starts)
        n_joints, n_cells = np.array([(each.shape[0], math.prod(each.shape)) for each in subspaces]).cumsum(axis=0).T
        n_classes = self.priors.size // n_joints[-1]
        tables = np.split(self.tables, _n_words(n_classes) * n_cells)
        priors = np.split(self.priors, n_classes * n_joints)
        return [
            (subspace, tables[i].reshape(-1, *subspace.shape), priors[i].reshape(n_classes, -1))
            for i, subspace in enumerate(subspaces)
        ]

    def score(self, codes: Codes) -> Floats:
        """Subspaces are taken as independent given the class."""
        values = look_up(codes, self.value_of)
        if self.implications.size:
            drop_implied(values, self.implications, np.repeat(np.arange(codes.shape[1]), np.diff(self.starts)))
        scores = np.tile(self.by_subspace[0][2][:, 0], (len(values), 1))  # The classes' own priors.
        for subspace, tables, priors in self.by_subspace:
            scores += subspace.score(values, tables, priors)
        return scores

    def to_onnx(self, g: Graph, codes: str) -> str:
        if self.implications.size:
            name = type(self).__name__.lower()
            raise InputError(f"{name} with subsumption cannot be exported to ONNX. Train without it.")
        levels, scores = look_up_levels(self.value_of, self.starts, g, codes), g.name_of(self.by_subspace[0][2][:, 0])
        for subspace, tables, priors in self.by_subspace:
            scores = g("Add", scores, subspace.to_onnx(g, levels, tables, priors))
        return scores


class A2de(Aode):
    """Each pair of features is the parents, within random subspaces if the whole would be too large."""

    Settings = A2deSettings
    ORDER: ClassVar[int] = 2

    @classmethod
    def fit(cls, data: TrainingSet, settings: A2deSettings, engine: Engine, seed: int) -> Self:
        counter = ValueCounter.of(data, settings, engine)
        starts, most_cells = counter.levels.starts, settings.megabytes * 1e6 / 8 / _n_words(len(counter.singles))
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
        return cls._estimated(counter, subspace_of, counter.count(tables), settings)

    def notes(self) -> list[str]:
        whole = Subspace(np.flatnonzero(self.subspace_of != _UNUSED), self.starts, self.ORDER)
        first, tables, _ = self.by_subspace[0]
        note = (
            f"The full A2DE would take {8e-9 * len(tables) * math.prod(whole.shape):.3g} GB, so it uses "
            f"{len(self.by_subspace)} random subspaces of up to {first.features.size} features, "
            f"in {self.tables.nbytes / 1e6:.3g} MB (train.a2de.megabytes)."
        )
        return [note] if len(self.by_subspace) > 1 else []
