"""What a generator of prototypes is given, and what it returns."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, NamedTuple, Self

import numpy as np

from rarebird.arrays import Bools, Codes, Floats, Floats32, Ints, Ints32
from rarebird.config.methods import GENERATORS, REDUCERS
from rarebird.config.section import Budget, Section, one_of, setting
from rarebird.kernels.neighbours.prototypes import share_right
from rarebird.kernels.neighbours.scaling import snapped
from rarebird.kernels.neighbours.search import as_tiles, search_tiles


class PrototypeSettings(Section):
    """The settings of `prototypes`."""

    generator: Annotated[str, one_of(list(GENERATORS))] = setting("lvq3", "Reduces each block.")
    reducer: Annotated[str, one_of(list(REDUCERS))] = setting("join", "Joins the blocks' prototypes.")
    balanced: bool | None = setting(None, "Weigh the classes alike. By default yes, unless the goal is accuracy.")
    windows: int = setting(1, "Shares of a block that take turns as the judge.", ge=1, le=100)
    evaluations: Budget = setting(10_000, "For SSMA, and for each round of IPADE.")
    generations: Budget = setting(500, "For SFLSDE.")


@dataclass(frozen=True)
class Points:
    """Rows or prototypes as positions, with their classes."""

    points: Floats32
    labels: Codes

    def __len__(self) -> int:
        return self.labels.size

    def __getitem__(self, rows: Ints | Bools | slice) -> Points:
        return Points(np.ascontiguousarray(self.points[rows]), np.ascontiguousarray(self.labels[rows]))

    def __add__(self, other: Points) -> Points:
        return Points(np.vstack([self.points, other.points]), np.concatenate([self.labels, other.labels]))

    @cached_property
    def by_class(self) -> dict[int, Ints]:
        return {label: np.flatnonzero(self.labels == label) for label in np.unique(self.labels).tolist()}


class Generated(NamedTuple):
    """What a generator made of a block."""

    prototypes: Points
    curve: Floats | None = None  # Of the accuracy, if the method iterates.


@dataclass(frozen=True)
class Block:
    """The rows that a generator reduces, and judges its prototypes on."""

    rows: Points  # In random order within each class.
    weights: Floats  # What each row counts for in the accuracy; 1 on average.
    positions: Floats32
    n_windows: int = 1

    @classmethod
    def of(cls, rows: Points, positions: Floats32, settings: PrototypeSettings) -> Self:
        weights = 1 / np.bincount(rows.labels)[rows.labels] if settings.balanced else np.ones(len(rows))
        return cls(rows, weights / weights.mean(), positions, min(settings.windows, len(rows)))

    @cached_property
    def windows(self) -> list[Block]:
        """Each has every n-th row, and so its share of each class."""
        slices = (slice(window, None, self.n_windows) for window in range(self.n_windows))
        return [Block(self.rows[rows], self.weights[rows].copy(), self.positions) for rows in slices]

    @cached_property
    def tiles(self) -> Floats32:
        return as_tiles(self.rows.points)

    def share_right(self, found: Ints32, labels: Codes) -> float:
        return share_right(found, labels, self.rows.labels, self.weights)

    def accuracy(self, labels: Codes, points: Floats32) -> float:
        """Of 1-NN with these prototypes, snapped to real values as they will be when they are stored."""
        found, _ = search_tiles(self.tiles, snapped(points, self.positions), np.arange(points.shape[1]), 1, False)
        return self.share_right(found.ravel(), labels)

    def stratified_sample(self, share: float, rng: np.random.Generator) -> Points:
        """One row of each class at least."""
        by_class = self.rows.by_class.values()
        drawn = [rng.choice(rows, max(1, round(share * rows.size)), False) for rows in by_class]
        return self.rows[np.concatenate(drawn)]
