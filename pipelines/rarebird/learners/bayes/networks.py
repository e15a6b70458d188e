"""Classifiers with one network: naive Bayes, TAN (Friedman and colleagues, 1997) and KDB (Sahami, 1996)."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np
from scipy.special import xlogy

from rarebird.arrays import Codes, Floats, Floats32, Ints, Ints32
from rarebird.config.section import setting
from rarebird.data.training_set import TrainingSet
from rarebird.engine import Engine
from rarebird.errors import InputError
from rarebird.io.onnx_graph import Graph
from rarebird.kernels.bayes import NO_PARENT, network_scores
from rarebird.kernels.binning import look_up
from rarebird.kernels.counting import NO_VALUE
from rarebird.kernels.independence import joint_values
from rarebird.learners.base import Learner
from rarebird.learners.bayes.counts import MOST_CELLS, CountingSettings, Joint, ValueCounter, by_feature, conditionals

_DIGITS = 10  # Informations that agree so far are equal, whatever the order of their sums.


def look_up_levels(value_of: np.ndarray, starts: Ints, g: Graph, codes: str) -> str:
    """Each feature's level from 0, or -1."""
    return g.look_up(np.where(value_of == NO_VALUE, -1, value_of - starts[:-1, None]).astype(np.int64), codes)


def look_up_parents(levels: str, parents: Ints, sizes: Ints, g: Graph) -> tuple[str, str]:
    """Per row and parent set: the joint value, and whether all the parents are known. Both (n_rows, n_sets)."""
    padded = np.column_stack([np.full(len(parents), NO_PARENT), parents])
    parent_sizes = np.where(padded == NO_PARENT, 1, sizes[padded])
    strides = parent_sizes[:, ::-1].cumprod(axis=1)[:, ::-1] // np.maximum(1, parent_sizes)
    met = g("Mul", g("Gather", levels, np.maximum(padded, 0), axis=1), (padded != NO_PARENT).astype(np.int64))
    is_known = g("GreaterOrEqual", g("ReduceMin", met, [2], keepdims=0), 0)
    return g("Where", is_known, g("ReduceSum", g("Mul", met, strides), [2], keepdims=0), 0), is_known


class KdbSettings(CountingSettings):
    """The settings of `kdb`."""

    parents: int = setting(1, "Parents of a feature, besides the class.", ge=1, le=6)


def _xlogx(counts: Ints | Floats) -> Floats:
    return xlogy(counts, counts)


def information_with_class(singles: Ints, starts: Ints) -> Floats:
    """I(feature; class) in nats, over the rows in which the feature is known."""
    known = by_feature(singles, starts)
    cells = by_feature(_xlogx(singles).sum(axis=0) - _xlogx(singles.sum(axis=0)), starts)
    total = cells - _xlogx(known).sum(axis=0) + _xlogx(known.sum(axis=0))
    return np.round(total / np.maximum(1, known.sum(axis=0)), _DIGITS)


def information_given_class(pairs: Ints, starts: Ints) -> Floats:
    """I(a; b | class) for all features a and b, over the rows in which both are known."""
    total, n_rows = np.zeros((2, starts.size - 1, starts.size - 1))
    for counts in pairs:
        for a in range(starts.size - 1):
            of_a = counts[starts[a] : starts[a + 1]]
            with_known_b = by_feature(of_a, starts)
            both_known = with_known_b.sum(axis=0)
            cells = by_feature(_xlogx(of_a).sum(axis=0) - _xlogx(of_a.sum(axis=0)), starts)
            total[a] += cells - _xlogx(with_known_b).sum(axis=0) + _xlogx(both_known)
            n_rows[a] += both_known
    return np.round(total / np.maximum(1, n_rows), _DIGITS)


def spanning_tree(informations: Floats) -> Ints:
    """Each feature's parent in the heaviest tree, grown from feature 0 (Prim). Ties go to the lowest index."""
    parents, is_joined = np.zeros(len(informations), np.int64), np.arange(len(informations)) == 0
    best = informations[0].copy()
    while not is_joined.all():
        joining = np.where(is_joined, -np.inf, best).argmax()
        is_joined[joining] = True
        is_nearer = ~is_joined & (informations[joining] > best)
        parents[is_nearer], best[is_nearer] = joining, informations[joining, is_nearer]
    parents[0] = NO_PARENT
    return parents[:, None]


def strongest_earlier(with_class: Floats, informations: Floats, k: int) -> Ints:
    """In order of what they say of the class, features take as parents the k earlier ones that they depend on most."""
    order, parents = np.argsort(-with_class, kind="stable"), np.full((with_class.size, k), NO_PARENT)
    for rank, feature in enumerate(order):
        chosen = order[np.argsort(-informations[feature, order[:rank]], kind="stable")[:k]]
        parents[feature, : chosen.size] = chosen
    return parents


@dataclass(frozen=True)
class NaiveBayes(Learner):
    """A network in which no feature has a parent but the class. See `kernels.bayes.network_scores`."""

    Settings = CountingSettings

    value_of: Ints32
    starts: Ints
    parents: Ints
    offsets: Ints
    tables: Floats32
    alone: Floats32
    priors: Floats

    @classmethod
    def fit(cls, data: TrainingSet, settings: Any, engine: Engine, seed: int) -> Self:
        counter = ValueCounter.of(data, settings, engine)
        return cls._with_parents(counter, np.empty((data.n_codes.size, 0), np.int64), settings.smoothing)

    @classmethod
    def _with_parents(cls, counter: ValueCounter, parents: Ints, smoothing: float, pairs: Ints | None = None) -> Self:
        starts, pseudo_rows = counter.levels.starts, smoothing * counter.copies[:, None]
        sizes, families = np.diff(starts), [family[family != NO_PARENT] for family in parents]
        n_entries = sizes * [sizes[family].prod(dtype=float) for family in families]
        if n_entries.sum() * len(pseudo_rows) > MOST_CELLS:
            remedy = "Lower train.kdb.parents or its levels."
            raise InputError(f"kdb's tables would have {n_entries.sum():,.0f} entries. {remedy}")
        values = [np.arange(start, stop) for start, stop in pairwise(starts)]
        joints = [Joint(joint_values(starts, family), values[i]) for i, family in enumerate(families)]
        larger = counter.count([joint for joint in joints if joint.combinations.shape[1] > 1])

        def logs(joint: Joint) -> Floats:
            if (n_parents := joint.combinations.shape[1]) == 0:
                counts = counter.singles[:, None, joint.children]
            else:
                assert pairs is not None
                counts = pairs[:, joint.combinations, joint.children] if n_parents == 1 else next(larger)
            return conditionals(counts, np.array([0, joint.children.size]), pseudo_rows).reshape(len(counts), -1)

        tables = np.hstack(list(map(logs, joints))).T.astype(np.float32, order="C")
        alone = conditionals(counter.singles[:, None], starts, pseudo_rows)[:, 0].T.astype(np.float32, order="C")
        offsets, priors = (np.cumsum(n_entries) - n_entries).astype(np.int64), np.log(counter.class_weights + smoothing)
        return cls(counter.levels.value_of, starts, parents, offsets, tables, alone, priors)

    def score(self, codes: Codes) -> Floats:
        values = look_up(codes, self.value_of)
        return self.priors + network_scores(values, self.starts, self.parents, self.offsets, self.tables, self.alone)

    def to_onnx(self, g: Graph, codes: str) -> str:
        levels, sizes = look_up_levels(self.value_of, self.starts, g, codes), np.diff(self.starts)
        joints, has_parents = look_up_parents(levels, self.parents, sizes, g)
        entries = np.vstack([self.tables, self.alone, np.zeros_like(self.priors, np.float32)])
        given_parents, alone = g("Add", g("Mul", joints, sizes), self.offsets), len(self.tables) + self.starts[:-1]
        places = g("Add", g("Where", has_parents, given_parents, alone), levels)
        places = g("Where", g("Less", levels, 0), len(entries) - 1, places)
        return g("Add", g.total(g("Gather", entries, places)), self.priors)


class Tan(NaiveBayes):
    """The features' parents form the tree of most conditional mutual information."""

    @classmethod
    def fit(cls, data: TrainingSet, settings: CountingSettings, engine: Engine, seed: int) -> Self:
        counter = ValueCounter.of(data, settings, engine)
        pairs = counter.count_pairs("tan")
        parents = spanning_tree(information_given_class(pairs, counter.levels.starts))
        return cls._with_parents(counter, parents, settings.smoothing, pairs)


class Kdb(NaiveBayes):
    """Each feature has up to k parents, among those that say more of the class."""

    Settings = KdbSettings

    @classmethod
    def fit(cls, data: TrainingSet, settings: KdbSettings, engine: Engine, seed: int) -> Self:
        counter = ValueCounter.of(data, settings, engine)
        pairs, starts = counter.count_pairs("kdb"), counter.levels.starts
        with_class = information_with_class(counter.singles, starts)
        parents = strongest_earlier(with_class, information_given_class(pairs, starts), settings.parents)
        return cls._with_parents(counter, parents, settings.smoothing, pairs)
