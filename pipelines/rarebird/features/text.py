"""Features from a column of free text."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rarebird.arrays import Codes
from rarebird.data.columns import Column
from rarebird.io.parsing.cells import Cells
from rarebird.kernels.evidence import g_statistic

_BETWEEN_WORDS = r"[^\pL\pN]"
_MOST_WORDS, _FEWEST_ROWS_WITH_WORD = 40, 5


@dataclass(frozen=True)
class TextWords:
    """The text's length, and whether it has each of the words that say most about the class, by G-test."""

    column: str
    words: list[str]

    @classmethod
    def inputs(cls, columns: Sequence[Column]) -> list[list[Column]]:
        return [[column] for column in columns if column.kind == "text"]

    @classmethod
    def fit(cls, columns: Sequence[Column], sample: pa.Table, labels: Codes) -> Self:
        lists = pc.split_pattern_regex(pc.utf8_lower(sample[0].combine_chunks()), f"{_BETWEEN_WORDS}+")
        words = lists.flatten().dictionary_encode()
        n_words = len(words.dictionary)
        uses = np.unique(pc.list_parent_indices(lists).to_numpy() * n_words + words.indices.to_numpy())
        rows, numbers = np.divmod(uses, max(1, n_words))
        present = np.array([np.bincount(numbers[labels[rows] == y], minlength=n_words) for y in np.unique(labels)])
        counts = np.stack([present, np.bincount(labels)[:, None] - present], axis=-1)
        usual = np.flatnonzero(present.sum(axis=0) >= _FEWEST_ROWS_WITH_WORD).tolist()
        evidence = {words.dictionary[i].as_py(): g_statistic(counts[:, i : i + 1].copy())[0] for i in usual}
        best_first = sorted(filter(None, evidence), key=lambda word: (-evidence[word], word))
        return cls(columns[0].name, best_first[:_MOST_WORDS])

    @property
    def feature_names(self) -> list[str]:
        return [f"{self.column}: length", *(f"{self.column}: has {word}" for word in self.words)]

    def transform(self, table: pa.Table, names: Sequence[str]) -> list[pa.Array]:
        texts = pc.utf8_lower(Cells.of(table[self.column]).as_text())
        patterns = [f"(^|{_BETWEEN_WORDS}){word}($|{_BETWEEN_WORDS})" for word in self.words]
        pattern_of = dict(zip(self.feature_names[1:], patterns, strict=True))
        has_match = partial(pc.match_substring_regex, texts)
        return [has_match(pattern_of[name]) if name in pattern_of else pc.utf8_length(texts) for name in names]

    @property
    def public_names(self) -> list[str]:
        """A word may be someone's name, so it goes by its number."""
        return [self.feature_names[0], *(f"{self.column}: has word {i + 1}" for i in range(len(self.words)))]
