"""Count tables of values over the blocks. The work is cut by rows and by tables; the sums are exact either way."""

import operator
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal, Self

import numpy as np

from rarebird.arrays import Floats, Ints, Words
from rarebird.config.section import Positive, Section, setting
from rarebird.data.blocks import Blocks, count_training_codes
from rarebird.data.training_set import TrainingSet
from rarebird.engine import Engine
from rarebird.errors import InputError
from rarebird.features.discretiser import Discretiser
from rarebird.kernels.counting import add_joint_counts, add_pair_counts, even_stripes

_BITSET_ROWS = 25_000  # Short bitsets let more of them share the cache.
_JOB_CELLS = 16_000_000
MOST_CELLS = 288_000_000  # In a model, which then takes 1.2 GB.


class CountingSettings(Section):
    """The settings that all Bayesian learners take."""

    levels: int = setting(8, "Levels that a feature is cut or merged into.", ge=2, le=255)
    discretise: Literal["mass", "mdl"] = setting("mass", "Cut numbers by equal mass, or by Fayyad and Irani's rule.")
    smoothing: Positive = setting(1.0, "Added to each count, or the m of m-estimates.")


@dataclass(frozen=True)
class Stripe:
    """The pairs of values `first` to `stop` with themselves and all before them."""

    first: int
    stop: int

    @property
    def shape(self) -> tuple[int, int]:
        return self.stop - self.first, self.stop

    def add(self, bitsets: Words, weight: int, counts: Ints) -> None:
        add_pair_counts(bitsets, self.first, weight, counts)


@dataclass(frozen=True)
class Joint:
    """Each of some combinations of values, with each of some more values."""

    combinations: Ints
    children: Ints

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.combinations), self.children.size

    def add(self, bitsets: Words, weight: int, counts: Ints) -> None:
        add_joint_counts(bitsets, self.combinations, self.children, weight, counts)


CountTable = Stripe | Joint


def count_block(blocks: Blocks, levels: Discretiser, shard: tuple[int, dict[int, CountTable]]) -> dict[int, Ints]:
    block, tables = shard
    counts = {number: np.zeros((blocks.n_classes, *table.shape), np.int64) for number, table in tables.items()}
    for label in range(blocks.n_classes):
        codes, weights = blocks.codes(block, label), blocks.weights(block, label)
        for weight in np.unique(weights[weights > 0]).tolist():
            rows = np.flatnonzero(weights == weight)
            for some in np.array_split(rows, 1 + rows.size // _BITSET_ROWS):
                bitsets = levels.pack(codes, some)
                for number, table in tables.items():
                    table.add(bitsets, weight, counts[number][label])
    return counts


def _add_by_key(a: dict[int, Ints], b: dict[int, Ints]) -> dict[int, Ints]:
    for key, counts in b.items():
        a[key] = operator.iadd(a[key], counts) if key in a else counts
    return a


@dataclass(frozen=True)
class ValueCounter:
    """The levels of the features, their counts alone, and the means to count more."""

    blocks: Blocks
    engine: Engine
    levels: Discretiser
    singles: Ints  # (n_classes, n_values)
    class_weights: Ints
    copies: Floats  # Per class, the mean weight of a row. Copies are no new evidence, so smoothing is scaled by it.

    @classmethod
    def of(cls, data: TrainingSet, settings: CountingSettings, engine: Engine) -> Self:
        blocks = data.blocks
        rows, weighted = count_training_codes(blocks, engine)
        most_levels, by_mdl = np.full(len(rows), settings.levels), settings.discretise == "mdl"
        levels = Discretiser.fit(rows, data.is_nominal, most_levels, count_missing=False, by_rate=True, by_mdl=by_mdl)
        copies = data.class_weights / rows[0].sum(axis=1)
        return cls(blocks, engine, levels, levels.counts_of(weighted), data.class_weights, copies)

    def count(self, tables: Sequence[CountTable]) -> Iterator[Ints]:
        """Yield each table's (n_classes, *shape) counts, holding only one job's worth at a time."""
        blocks, sizes = self.blocks, np.array([np.prod(table.shape) for table in tables], np.int64)
        jobs = (np.cumsum(sizes) - sizes) * blocks.n_classes // _JOB_CELLS
        n_groups = -(-self.engine.n_slots // blocks.n_blocks)
        for job in np.unique(jobs):
            numbers = np.flatnonzero(jobs == job).tolist()
            groups = [{i: tables[i] for i in numbers[first::n_groups]} for first in range(min(n_groups, len(numbers)))]
            shards = [(block, group) for block in range(blocks.n_blocks) for group in groups]
            counts = self.engine.reduce(partial(count_block, blocks, self.levels), shards, _add_by_key)
            yield from map(counts.pop, numbers)

    def count_pairs(self, learner: str) -> Ints:
        """Returns (n_classes, n_values, n_values), symmetric."""
        n_classes, n_values = self.singles.shape
        if n_classes * n_values**2 > MOST_CELLS:
            raise InputError(
                f"{learner} would count all pairs of {n_values:,} feature values; the limit is "
                f"{int((MOST_CELLS / n_classes) ** 0.5):,}. Lower select.keep or train.{learner}.levels."
            )
        n_stripes = self.engine.n_slots * (1 + 2 * n_classes * n_values**2 // _JOB_CELLS)
        stripes = [Stripe(*each) for each in even_stripes(n_values, n_stripes)]
        pairs = np.zeros((n_classes, n_values, n_values), np.int64)
        for stripe, counts in zip(stripes, self.count(stripes), strict=True):
            rows = slice(stripe.first, stripe.stop)
            pairs[:, rows, : stripe.stop] = counts
            pairs[:, : stripe.stop, rows] += np.tril(counts, stripe.first - 1).transpose(0, 2, 1)
        return pairs


def by_feature(counts: Ints | Floats, starts: Ints, axis: int = -1) -> Floats:
    """Sum over each feature's values along an axis."""
    sums = np.zeros((starts.size - 1, *np.delete(counts.shape, axis)))
    if (is_filled := np.diff(starts) > 0).any():
        sums[is_filled] = np.moveaxis(np.add.reduceat(counts, starts[:-1][is_filled], axis=axis), axis, 0)
    return np.moveaxis(sums, 0, axis)


def conditionals(counts: Ints, starts: Ints, pseudo_rows: Floats) -> Floats:
    """log P(value | the other axes), among the rows in which its feature is known.

    counts: (n_classes, n, n_values). pseudo_rows: (n_classes, n_values), added to each count.
    """
    smoothed = counts + pseudo_rows[:, None]
    return np.log(smoothed / np.repeat(by_feature(smoothed, starts), np.diff(starts), axis=-1))
