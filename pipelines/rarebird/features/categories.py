"""Turn a nominal feature into one byte per cell: a category, or MISSING."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rarebird.arrays import MISSING, N_CODES, Codes, Floats
from rarebird.io.parsing.cells import entries_of, in_one_piece
from rarebird.io.parsing.spellings import Spellings, without_case

_MOST_CATEGORIES, _MOST_SPELLINGS = N_CODES - 1, 4 * N_CODES


def usual_spellings(category: str) -> set[str]:
    return {style(category) for style in (str, str.lower, str.upper, str.title, str.capitalize)}


def _only_once[Key](keys: Iterable[tuple[Key, int]]) -> dict[Key, int]:
    """Of keys with their codes, those that stand for one category."""
    pairs = set(keys)
    n_codes = Counter(key for key, _ in pairs)
    return {key: code for key, code in pairs if n_codes[key] == 1}


def _look_up(keys: pa.Array, codes: dict[str, int] | dict[float, int]) -> pa.Array:
    return pa.array(codes.values(), pa.uint8()).take(pc.index_in(keys, pa.array(codes.keys(), keys.type)))


@dataclass(frozen=True)
class Categories:
    """Code i is categories[i - 1], commonest first. Any other value is taken as missing."""

    name: str
    categories: tuple[str, ...]
    spellings: tuple[str, ...] = ()  # Other ways in which training wrote them. An export cannot tidy text itself.

    @classmethod
    def fit(cls, name: str, values: pa.Array, weights: Floats) -> Self:
        texts, places = entries_of(in_one_piece(values))
        meant, mass = without_case(Spellings.of(texts).texts).to_pylist(), dict[str, float]()
        for category, weight in zip(meant, np.bincount(places, weights, len(meant)).tolist(), strict=True):
            if category is not None and weight:
                mass[category] = mass.get(category, 0) + weight
        # Python's sort is stable: ties keep the sample's order, which is that of the keys.
        kept = {
            category: usual_spellings(category)
            for category in sorted(mass, key=lambda category: -mass[category])[:_MOST_CATEGORIES]
        }
        written = zip(texts.to_pylist(), meant, strict=False)
        others = [text for text, category in written if category in kept and text not in kept[category]]
        return cls(name, tuple(kept), tuple(sorted(others[:_MOST_SPELLINGS])))

    @property
    def n_codes(self) -> int:
        return len(self.categories) + 1

    @property
    def differ_only_in_case(self) -> bool:
        return len({category.lower() for category in self.categories}) < len(self.categories)

    @cached_property
    def _known(self) -> Spellings:
        return Spellings.of(pa.array(self.categories, pa.string()))

    @cached_property
    def _by_text(self) -> tuple[dict[str, int], dict[str, int]]:
        """By the text itself, and by its lower case where that is unambiguous."""
        codes = range(1, self.n_codes)
        folded = pc.utf8_lower(self._known.written).to_pylist()
        return dict(zip(self.categories, codes, strict=True)), _only_once(zip(folded, codes, strict=False))

    @cached_property
    def _numbers(self) -> list[tuple[float, int]]:
        """What the categories read as, with their codes. Digits past a float's would merge different ids."""
        with_point, with_comma = self._known.styled
        numbers = np.where(np.isnan(with_point), with_comma, with_point)
        is_exact = (np.abs(numbers) < 1e16) & ~self._known.is_bound
        return [(numbers[i].item(), i + 1) for i in np.flatnonzero(is_exact).tolist()]

    @cached_property
    def shared_numbers(self) -> list[float]:
        """Those that several categories read as."""
        return sorted({number for number, _ in self._numbers} - _only_once(self._numbers).keys())

    def _by_number(self, arrived: Spellings) -> pa.Array:
        """A number finds the one category that reads as it. Where zeros tell codes apart, it may add none."""
        codes = _only_once(self._numbers)
        codes = _only_once((float(np.float32(number)), code) for number, code in self._numbers) | codes
        numbers = np.where(arrived.is_padded & self._known.is_padded.any(), np.nan, arrived.numbers)
        # Of $5 and €5, neither is the other.
        plain = {number: code for number, code in codes.items() if self._known.is_number[code - 1]}
        styled = (_look_up(pa.array(np.where(arrived.is_padded, np.nan, reading)), plain) for reading in arrived.styled)
        return pc.coalesce(_look_up(pa.array(numbers), codes), *styled)

    def encode(self, values: pa.Array) -> tuple[Codes, int]:
        """Also counts the values that have no code."""
        texts, places = entries_of(in_one_piece(values))
        arrived, (exact, folded) = Spellings.of(texts), self._by_text
        found = pc.coalesce(_look_up(arrived.texts, exact), _look_up(pc.utf8_lower(arrived.texts), folded))
        if self._numbers and found.null_count > 1:
            found = pc.coalesce(found, self._by_number(arrived))
        codes = found.fill_null(MISSING).to_numpy()[places]
        return codes, int(np.count_nonzero(codes == MISSING)) - values.null_count
