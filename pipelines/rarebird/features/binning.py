"""Turn a numeric feature into one byte per cell: a bin, or MISSING."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa

from rarebird.arrays import N_CODES, Codes, Floats, Ints
from rarebird.io.parsing.cells import in_one_piece, tell_apart
from rarebird.io.parsing.spellings import as_floats
from rarebird.kernels.binning import bin_numbers, group_by_mass

_MOST_VALUES = N_CODES - 1
_LARGEST = np.finfo(np.float64).max


def _floats(values: pa.Array | Floats) -> Floats:
    if isinstance(values, np.ndarray):
        values = pa.array(values)
    values = in_one_piece(values)
    return as_floats(values.cast(pa.int64()) if pa.types.is_timestamp(values.type) else values)


@dataclass(frozen=True)
class Bins:
    """Code i covers (edges[i - 2], edges[i - 1]]. Infinities fall in the outermost bins."""

    name: str
    edges: Floats

    @classmethod
    def fit(cls, name: str, column: pa.Array | Floats, weights: Floats, rare_rows: Ints) -> Self:
        numbers = np.clip(_floats(column), -_LARGEST, _LARGEST) + 0.0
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

    def encode(self, values: pa.Array | Floats) -> tuple[Codes, int]:
        """Also counts the infinite values."""
        return bin_numbers(_floats(values), self.edges)
