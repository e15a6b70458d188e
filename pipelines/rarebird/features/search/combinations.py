"""Three ways to search the sets of columns that could make a key: evolution, greedy growth and random draws."""

import math
from collections.abc import Callable, Iterable, Sequence
from itertools import combinations

import numpy as np

from rarebird.arrays import Floats, Words
from rarebird.kernels.evolution.chc import Variation, as_flags, evolve_bits

Combination = tuple[int, ...]  # Ascending.
MOST_COLUMNS = 6
_POPULATION, _EVALUATIONS_A_START = 24, 120
_N_DRAWN = 100  # New sets before each start.
_CLEARED, _RAISED_BITS = 0.2, 1.0  # In a restart: the chance that a column goes, and how many come.
_EVENNESS = 4  # The column of rank r is drawn in proportion to 1 / (r + this).
_BEAM, _FEW_COLUMNS = 3, 10


class Archive:
    """Scores sets of columns, each once, until its budget is spent."""

    def __init__(
        self, fitness: Callable[[Sequence[Combination]], Iterable[float]], n_levels: Floats, n_rows: int, budget: int
    ) -> None:
        """n_levels: how many values each column has, the most important column first."""
        self._fitness, self._budget = fitness, budget
        self.n_columns = n_levels.size
        # So many typical columns still leave a key some rows. A set that holds the right ones shows it, if faintly.
        self.usual_size = float(np.clip(math.log(n_rows / 20) / np.log(n_levels + 0.5).mean(), 2, MOST_COLUMNS - 1))
        self.scores: dict[Combination, float] = {}

    @property
    def n_possible(self) -> int:
        return sum(math.comb(self.n_columns, size) for size in range(1, MOST_COLUMNS + 1))

    @property
    def is_spent(self) -> bool:
        return len(self.scores) >= min(self._budget, self.n_possible)

    def score(self, sets: Sequence[Combination]) -> Floats:
        """Minus infinity for one that is empty, too large, or past the budget."""
        new = [each for each in dict.fromkeys(sets) if 0 < len(each) <= MOST_COLUMNS and each not in self.scores]
        new = new[: self._budget - len(self.scores)]
        self.scores.update(zip(new, self._fitness(new), strict=True))
        return np.array([self.scores.get(each, -np.inf) for each in sets])

    def best(self, n_sets: int) -> list[Combination]:
        return sorted(self.scores, key=lambda each: -self.scores[each])[:n_sets]


Strategy = Callable[[Archive, np.random.Generator], None]


def _as_sets(bitsets: Words, n_bits: int) -> list[Combination]:
    return [tuple(np.flatnonzero(flags).tolist()) for flags in as_flags(bitsets, n_bits)]


def _as_bitsets(sets: Sequence[Combination], n_bits: int) -> Words:
    flags = np.zeros((len(sets), -(-n_bits // 64) * 64), bool)
    for member, columns in zip(flags, sets, strict=True):
        member[list(columns)] = True
    return np.packbits(flags, axis=1, bitorder="little").view(np.uint64)


def _draw(archive: Archive, n_sets: int, rng: np.random.Generator) -> list[Combination]:
    """Of two columns up to the usual size. A column that matters alone is likelier to matter with others."""
    order = np.argsort(np.log(np.arange(archive.n_columns) + _EVENNESS) - rng.gumbel(size=(n_sets, archive.n_columns)))
    sizes = rng.integers(2, round(archive.usual_size), n_sets, endpoint=True)
    return [tuple(sorted(columns[:size])) for columns, size in zip(order.tolist(), sizes, strict=True)]


def _until_spent(archive: Archive, attempt: Callable[[], object]) -> None:
    """Or until an attempt meets nothing new."""
    n_scored = -1
    while not archive.is_spent and len(archive.scores) > n_scored:
        n_scored = len(archive.scores)
        attempt()


def evolution(archive: Archive, rng: np.random.Generator) -> None:
    """CHC over a bit for each column. It starts again and again, from the best sets that have not yet been parents."""
    n_bits, retired = archive.n_columns, set[Combination]()

    def fitness(bitsets: Words, generation: int) -> Floats:
        return archive.score(_as_sets(bitsets, n_bits))

    def start() -> None:
        archive.score(_draw(archive, _N_DRAWN, rng))
        parents = [each for each in archive.best(len(archive.scores)) if each not in retired and len(each) > 1]
        retired.update(parents := parents[:_POPULATION])
        if len(parents) > 1:
            variation = Variation(cleared=_CLEARED, raised=_RAISED_BITS / n_bits)
            evolve_bits(fitness, _as_bitsets(parents, n_bits), n_bits, _EVALUATIONS_A_START, variation, rng)

    _until_spent(archive, start)


def greedy(archive: Archive, rng: np.random.Generator) -> None:
    """Add each column in turn to the best sets that have not been grown yet."""
    grown: set[Combination] = set()

    def grow() -> None:
        ranked = archive.best(len(archive.scores))
        parents = [each for each in ranked if each not in grown and len(each) < MOST_COLUMNS][:_BEAM]
        grown.update(parents)
        archive.score([tuple(sorted({*each, column})) for each in parents for column in range(archive.n_columns)])

    _until_spent(archive, grow)


def at_random(archive: Archive, rng: np.random.Generator) -> None:
    _until_spent(archive, lambda: archive.score(_draw(archive, _N_DRAWN, rng)))


STRATEGIES: dict[str, Strategy] = {"evolution": evolution, "greedy": greedy, "random": at_random}


def search_combinations(archive: Archive, strategy: str, rng: np.random.Generator) -> None:
    """Single columns are always scored, and so are pairs if they are few."""
    archive.score([(column,) for column in range(archive.n_columns)])
    if archive.n_columns <= _FEW_COLUMNS:
        archive.score(list(combinations(range(archive.n_columns), 2)))
    STRATEGIES[strategy](archive, rng)
