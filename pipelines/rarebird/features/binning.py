"""Turn one feature into one byte per cell: a bin or a category, or MISSING."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rarebird.arrays import MISSING, N_CODES, Codes, Floats, Ints
from rarebird.io.parsing.cells import Cells, tell_apart
from rarebird.io.parsing.spellings import without_case
from rarebird.kernels.binning import bin_numbers, group_by_mass

_MOST_VALUES = N_CODES - 1
_LARGEST = np.finfo(np.float64).max


@dataclass(frozen=True)
class Bins:
    """Code i covers (edges[i - 2], edges[i - 1]]. Infinities fall in the outermost bins."""

    name: str
    edges: Floats

    @classmethod
    def fit(cls, name: str, cells: Cells, weights: Floats, rare_rows: Ints) -> Self:
        numbers = np.clip(cells.as_numbers(name), -_LARGEST, _LARGEST) + 0.0
        distinct, places = tell_apart(numbers)
        order = np.argsort(distinct)[: np.count_nonzero(~np.isnan(distinct))]
        values = distinct[order]
        is_cut = np.ones(max(0, values.size - 1), bool)
        if values.size > _MOST_VALUES:
            # By weight, so the rare class gets fine bins wherever it lies...
            is_cut = np.diff(group_by_mass(np.bincount(places, weights).astype(float)[order], _MOST_VALUES - 2)) > 0
            # ...and the ends of its range are edges.
            rare = numbers[rare_rows][~np.isnan(numbers[rare_rows])]
            for cut in np.searchsorted(values, [rare.min(), rare.max()]) - [1, 0] if rare.size else ():
                is_cut[np.clip(cut, 0, is_cut.size - 1)] = True
        below, above = values[:-1][is_cut], values[1:][is_cut]
        middles = below / 2 + above / 2
        return cls(name, np.where(middles < above, middles, below) + 0.0)

    @property
    def n_codes(self) -> int:
        return self.edges.size + 2

    def encode(self, cells: Cells) -> tuple[Codes, int]:
        """Also counts the infinite values."""
        return bin_numbers(cells.as_numbers(self.name), self.edges)


@dataclass(frozen=True)
class Categories:
    """Code i is categories[i - 1], commonest first. Any other value is taken as missing."""

    name: str
    categories: tuple[str, ...]

    @classmethod
    def fit(cls, name: str, cells: Cells, weights: Floats) -> Self:
        spellings, places = cells.as_categories()
        mass = dict[str, float]()
        masses = np.bincount(places, weights, len(spellings))
        for spelling, weight in zip(without_case(spellings).to_pylist(), masses.tolist(), strict=True):
            if spelling is not None and weight:
                mass[spelling] = mass.get(spelling, 0) + weight
        # Python's sort is stable: ties keep the sample's order, which is that of the keys.
        return cls(name, tuple(sorted(mass, key=lambda spelling: -mass[spelling])[:_MOST_VALUES]))

    @property
    def n_codes(self) -> int:
        return len(self.categories) + 1

    @cached_property
    def _known(self) -> tuple[pa.Array, pa.Array]:
        """The categories, and their lower case where that is unambiguous."""
        exact = pa.array(self.categories, pa.string())
        folded = pc.utf8_lower(exact).to_pylist()
        n_alike = Counter(folded)
        return exact, pa.array([fold if n_alike[fold] == 1 else "" for fold in folded], pa.string())

    @property
    def differ_only_in_case(self) -> bool:
        return len({category.lower() for category in self.categories}) < len(self.categories)

    def encode(self, cells: Cells) -> tuple[Codes, int]:
        """Also counts the values that have no code."""
        spellings, places = cells.as_categories()
        exact, folded = self._known
        found = pc.coalesce(pc.index_in(spellings, exact), pc.index_in(pc.utf8_lower(spellings), folded))
        codes = (found.fill_null(MISSING - 1).to_numpy() + 1).astype(np.uint8)
        is_unknown = np.asarray(pc.and_(spellings.is_valid(), found.is_null()))
        return codes[places], int(np.count_nonzero(is_unknown[places])) if is_unknown.any() else 0
