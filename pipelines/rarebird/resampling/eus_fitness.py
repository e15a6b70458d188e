"""The fitness of a selection of negatives: the g-mean of 1-NN with them and all positives, less a penalty.

A row is classified negative when a selected negative is nearer to it than its nearest positive.
So each negative *captures* a fixed set of rows, and a selection captures the union of its
negatives' sets. No distance is needed twice. A row's copies, itself included, never count.
"""

from dataclasses import dataclass
from functools import cache, partial
from typing import Literal, Self

import numpy as np

from rarebird.arrays import Floats, Floats32, Words
from rarebird.config.section import Budget, PopulationSize, Section, setting
from rarebird.data.training_set import TrainingSet
from rarebird.engine import Engine
from rarebird.kernels.evolution.chc import as_flags, sizes_of, unite
from rarebird.kernels.neighbours.scaling import as_points
from rarebird.kernels.neighbours.search import nearest, within_reach

_PENALTY = 0.2
_MOST_WINDOW_ROWS = 1024  # Of each class, in the global scheme.
_FINAL_WINDOWS = 10
_SHARD_WORDS = 1024


class EusSettings(Section):
    """The settings of `eus`."""

    scheme: Literal["broadcast", "per_block", "global"] = setting("broadcast", "Which positives a search sees.")
    population: PopulationSize = setting(50, "For each search.")
    evaluations: Budget = setting(10_000, "For each search.")
    windowing: bool = setting(True, "Judge each generation on a share of the rows.")
    penalty: Literal["linear", "inverse"] = setting("linear", "On a selection that is out of balance.")


def _reaches(rows: Floats32, positives: Floats32) -> Floats32:
    return nearest(rows, positives, 1, True)[1].ravel()


@dataclass(frozen=True)
class Balance:
    """The number of negatives to aim at, and the penalty for missing it."""

    n_wanted: float
    settings: EusSettings

    def fitness(self, selections: Words, tpr: Floats, tnr: Floats) -> Floats:
        ratio = sizes_of(selections) / self.n_wanted
        if self.settings.penalty == "inverse":
            ratio = np.divide(1, ratio, out=np.zeros_like(ratio), where=ratio > 0)
        return np.sqrt(tpr * tnr) - _PENALTY * np.abs(1 - ratio)


class BlockFitness:
    """A bit for each negative of a block. Generation t is scored on all positives and window t of the negatives."""

    def __init__(self, positives: Floats32, negatives: Floats32, balance: Balance) -> None:
        self.n_bits, self._n_positives, self._balance = len(negatives), len(positives), balance
        self._n_windows = max(1, len(negatives) // len(positives)) if balance.settings.windowing else 1

        def captures(rows: Floats32) -> tuple[Words, int]:
            return within_reach(rows, _reaches(rows, positives), negatives), len(rows)

        self._of_positives = captures(positives)[0]
        self._of_window = cache(lambda window: captures(negatives[window :: self._n_windows].copy()))

    def __call__(self, selections: Words, generation: int) -> Floats:
        return self._on(selections, [generation % self._n_windows])

    def final(self, selections: Words) -> Floats:
        return self._on(selections, list(range(self._n_windows)))

    def _on(self, selections: Words, windows: list[int]) -> Floats:
        scored = list(map(self._of_window, windows))
        n_right = sum(sizes_of(unite(captures, selections)) for captures, _ in scored)
        tpr = 1 - sizes_of(unite(self._of_positives, selections)) / self._n_positives
        return self._balance.fitness(selections, tpr, np.divide(n_right, sum(size for _, size in scored)))


def _capture_in_shard(
    data: TrainingSet, label: int, rows: Floats32, reaches: Floats32, shard: tuple[range, Words]
) -> Words:
    numbers, selections = shard
    in_use = np.flatnonzero(as_flags(np.bitwise_or.reduce(selections), len(numbers)))
    found = within_reach(rows, reaches, as_points(data.blocks.codes_in(numbers, label)[in_use], data.positions))
    captures = np.zeros((len(numbers), found.shape[1]), np.uint64)
    captures[in_use] = found
    return unite(captures, selections)


@dataclass(frozen=True)
class GlobalFitness:
    """A bit for each of a class's first rows, which stay with the tasks; a generation is one job."""

    data: TrainingSet
    label: int
    n_bits: int
    positives: Floats32
    balance: Balance
    engine: Engine

    @classmethod
    def of(cls, data: TrainingSet, label: int, rare: int, balance: Balance, engine: Engine) -> Self:
        totals = data.blocks.totals.tolist()
        # The first generation could not hold more different rows than this.
        n_bits = min(totals[label], round(balance.settings.population * balance.n_wanted))
        positives = as_points(data.blocks.codes_in(range(totals[rare]), rare), data.positions)
        return cls(data, label, n_bits, positives, balance, engine)

    def __call__(self, selections: Words, generation: int) -> Floats:
        return self._on(selections, generation, 1) if self.balance.settings.windowing else self.final(selections)

    def final(self, selections: Words) -> Floats:
        return self._on(selections, 0, _FINAL_WINDOWS)

    def _on(self, selections: Words, window: int, n_windows: int) -> Floats:
        size, n_negatives = min(len(self.positives), _MOST_WINDOW_ROWS), int(self.data.blocks.totals[self.label])
        start, n_rows = window * size, n_windows * size
        positives = self.positives.take(range(start, start + min(n_rows, len(self.positives))), axis=0, mode="wrap")
        numbers = range(start % n_negatives, start % n_negatives + min(n_rows, n_negatives))
        rows = np.vstack([positives, as_points(self.data.blocks.codes_in(numbers, self.label), self.data.positions)])
        task = partial(_capture_in_shard, self.data, self.label, rows, _reaches(rows, self.positives))
        captured = as_flags(self.engine.reduce(task, self._shards(selections), np.bitwise_or), len(rows))
        of_positives, of_negatives = (part.mean(axis=1) for part in np.hsplit(captured, [len(positives)]))
        return self.balance.fitness(selections, 1 - of_positives, of_negatives)

    def _shards(self, selections: Words) -> list[tuple[range, Words]]:
        step = min(_SHARD_WORDS, -(-selections.shape[1] // self.engine.n_slots))
        return [
            (range(64 * word, min(64 * (word + step), self.n_bits)), selections[:, word : word + step].copy())
            for word in range(0, selections.shape[1], step)
        ]
