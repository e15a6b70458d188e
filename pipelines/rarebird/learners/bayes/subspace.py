"""An averaged n-dependence estimator on some of the features: its layout, its estimates and its scores."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rarebird.arrays import Floats, Ints, Ints32, Words
from rarebird.config.section import Count, setting
from rarebird.io.onnx_graph import Graph
from rarebird.kernels.bayes import NO_PARENT, averaged_scores, pack_logs, unpack_logs
from rarebird.kernels.counting import NO_VALUE
from rarebird.learners.bayes.counts import CountingSettings, ValueCounter, conditionals
from rarebird.learners.bayes.networks import look_up_parents

_UNUSABLE = -1e30  # In ONNX, in place of -inf, of which a difference would be NaN.


class AodeSettings(CountingSettings):
    """The settings of `aode`."""

    min_parent_rows: Count = setting(1, "The weight that a value or pair needs to be a parent.")
    subsumption: bool = setting(False, "Skip a value that another in the row implies.")
    weighted: bool = setting(False, "Weigh each parent by its mutual information with the class.")


@dataclass(frozen=True)
class Subspace:
    """Its parent sets are the empty one, each feature, and at order 2 each pair. A row uses the largest that it can."""

    features: Ints
    all_starts: Ints
    order: int

    @cached_property
    def sizes(self) -> Ints:
        return np.diff(self.all_starts)[self.features]

    @cached_property
    def starts(self) -> Ints:
        return np.cumsum(np.append(0, self.sizes))

    @cached_property
    def values(self) -> Ints:
        """Its values' numbers among those of all features."""
        return np.arange(self.starts[-1]) + np.repeat(self.all_starts[self.features] - self.starts[:-1], self.sizes)

    @cached_property
    def parent_sets(self) -> Ints:
        alone = np.column_stack([np.arange(NO_PARENT, self.features.size), np.full(self.features.size + 1, NO_PARENT)])
        return np.vstack([alone, np.column_stack(np.tril_indices(self.features.size * (self.order - 1), -1))])

    @cached_property
    def offsets(self) -> Ints:
        """Of each parent set's joint values, and then their number."""
        return np.cumsum(np.append(0, np.append(self.sizes, 1)[self.parent_sets].prod(axis=1)))

    @property
    def shape(self) -> tuple[int, int]:
        """Of the table of one pair of classes."""
        n_values = int(self.sizes.sum())
        n_in_pairs = (n_values**2 - int((self.sizes**2).sum())) // 2
        return 1 + n_values + n_in_pairs * (self.order - 1), n_values + 1

    def estimate(
        self, counts: Iterable[Ints], counter: ValueCounter, settings: AodeSettings, tables: Words, priors: Floats
    ) -> None:
        """Fill in m-estimates. counts: for each parent set, (n_classes, n_joint_values, n_values)."""
        m, n_classes = settings.smoothing, len(priors)
        pseudo_rows = m * counter.copies[:, None] / np.repeat(self.sizes, self.sizes)
        for i, (parents, with_parents) in enumerate(zip(self.parent_sets, counts, strict=True)):
            joints = slice(self.offsets[i], self.offsets[i + 1])
            tables[:, joints, :-1] = pack_logs(conditionals(with_parents, self.starts, pseudo_rows), self.features.size)
            rows = counter.class_weights[:, None]
            for parent in parents[parents != NO_PARENT]:
                values = slice(self.starts[parent], self.starts[parent + 1])
                tables[:, joints, values] = 0  # A parent is not its own child.
                rows = with_parents[..., values].sum(axis=2)
            shares = (rows + m / (n_classes * rows.shape[1])) / (rows.sum() + m)
            priors[:, joints] = np.log(shares)
            if i and settings.weighted:
                information = (shares * np.log(shares / shares.sum(axis=0) / shares.sum(axis=1, keepdims=True))).sum()
                priors[:, joints] += np.log(max(information, 1e-12))
            if i:
                priors[:, joints][:, rows.sum(axis=0) < settings.min_parent_rows] = -np.inf

    def score(self, all_values: Ints32, tables: Words, priors: Floats) -> Floats:
        """Log-likelihoods, each row's up to a constant."""
        values = all_values[:, self.features]
        shifts = (self.all_starts[self.features] - self.starts[:-1]).astype(np.int32)
        values = np.ascontiguousarray(np.where(values == NO_VALUE, values, values - shifts))
        scores, n_alone = np.full((len(values), len(priors)), -np.inf), self.features.size + 1
        for sets in (slice(n_alone, None), slice(1, n_alone), slice(1)):
            if self.parent_sets[sets].size and (is_open := np.isinf(scores[:, 0])).any():
                layout = (self.starts, self.parent_sets[sets], self.offsets[sets])
                scores[is_open] = averaged_scores(values[is_open], *layout, tables, priors)
        return scores - priors[:, 0]

    def to_onnx(self, g: Graph, all_levels: str, tables: Words, priors: Floats) -> str:
        levels, n_alone = g("Gather", all_levels, self.features, axis=1), self.features.size + 1
        joints, is_known = look_up_parents(levels, self.parent_sets, self.sizes, g)
        joints = g("Where", is_known, g("Add", joints, self.offsets[:-1]), 0)
        children = g("Where", g("Less", levels, 0), self.starts[-1], g("Add", levels, self.starts[:-1]))
        unpacked = unpack_logs(tables, len(priors), self.features.size)
        logs, firsts = g.name_of(np.moveaxis(unpacked, 0, -1).reshape(-1, len(priors))), g("Mul", joints, self.shape[1])
        terms = g("Where", g.widened(is_known), g("Gather", np.maximum(priors.T, _UNUSABLE), joints), _UNUSABLE)
        for child in range(self.features.size):
            terms = g("Add", terms, g("Gather", logs, g("Add", firsts, g("Gather", children, [child], axis=1))))
        best = g("Gather", terms, 0, axis=1)
        for sets in filter(len, (np.arange(1, n_alone), np.arange(n_alone, len(self.parent_sets)))):
            averaged = g("ReduceLogSumExp", g("Gather", terms, sets, axis=1), [1], keepdims=0)
            best = g("Where", g("Greater", averaged, _UNUSABLE / 2), averaged, best)
        return g("Sub", best, priors[:, 0])
