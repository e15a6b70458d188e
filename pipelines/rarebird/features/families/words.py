"""A text's length, and its most telling words."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial, reduce
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.special import chdtri

from rarebird.arrays import Codes, Floats
from rarebird.data.columns import Column
from rarebird.features.binning import Bins
from rarebird.features.values import GraphValues, Values
from rarebird.io.onnx_graph import Graph
from rarebird.io.parsing.column_types import Text
from rarebird.io.parsing.spellings import MISSING_SPELLINGS
from rarebird.kernels.evidence import g_statistic

_BETWEEN_WORDS = r"[^\pL\pN]"
_MOST_WORDS, _FEWEST_ROWS_WITH_WORD = 40, 5
_FALSE_WORDS = 0.2  # How many to expect in a text that says nothing.


def _words_in(texts: pa.Array) -> pa.Array:
    return pc.split_pattern_regex(pc.utf8_lower(texts), f"{_BETWEEN_WORDS}+")


@dataclass(frozen=True)
class TextWords:
    """The text's length, and whether it has each of the words that say most about the class, by G-test."""

    column: str
    words: list[str]
    n_doubtful: int = 0  # The last so many words may say nothing.

    @classmethod
    def inputs(cls, columns: Sequence[Column]) -> list[list[Column]]:
        return [[column] for column in columns if isinstance(column.type, Text)]

    @classmethod
    def fit(cls, columns: Sequence[Column], sample: pa.Table, labels: Codes) -> Self:
        lists = _words_in(sample[0].combine_chunks())
        words = lists.flatten().dictionary_encode()
        n_words = len(words.dictionary)
        uses = np.unique(pc.list_parent_indices(lists).to_numpy() * n_words + words.indices.to_numpy())
        rows, numbers = np.divmod(uses, max(1, n_words))
        present = np.array([np.bincount(numbers[labels[rows] == y], minlength=n_words) for y in np.unique(labels)])
        counts = np.stack([present, np.bincount(labels)[:, None] - present], axis=-1)
        usual = np.flatnonzero(present.sum(axis=0) >= _FEWEST_ROWS_WITH_WORD).tolist()
        evidence = {words.dictionary[i].as_py(): g_statistic(counts[:, i : i + 1].copy())[0] for i in usual}
        by_chance = chdtri(len(present) - 1, _FALSE_WORDS / max(1, len(usual)))
        best = sorted(filter(None, evidence), key=lambda word: (-evidence[word], word))[:_MOST_WORDS]
        return cls(columns[0].name, best, sum(bool(evidence[word] <= by_chance) for word in best))

    @property
    def feature_names(self) -> list[str]:
        return [f"{self.column}: length", *(f"{self.column}: has {word}" for word in self.words)]

    @property
    def doubtful_names(self) -> list[str]:
        """Among thousands of words some look telling by chance, and go on looking so in any test on the sample."""
        return self.feature_names[1 + len(self.words) - self.n_doubtful :]

    @property
    def _patterns(self) -> dict[str, str]:
        patterns = [f"(^|{_BETWEEN_WORDS}){word}($|{_BETWEEN_WORDS})" for word in self.words]
        return dict(zip(self.feature_names[1:], patterns, strict=True))

    def transform(self, values: Values, names: Sequence[str]) -> list[pa.Array]:
        texts, length = values[self.column], self.feature_names[0]
        has_word = np.zeros((len(self.words) + 1, len(texts)), bool)
        if set(names) != {length}:
            lists = _words_in(texts)
            numbers = pc.index_in(lists.flatten(), pa.array(self.words, pa.string())).fill_null(len(self.words))
            has_word[numbers.to_numpy(), pc.list_parent_indices(lists).to_numpy()] = True
        by_name, is_missing = dict(zip(self.feature_names[1:], has_word, strict=False)), np.asarray(texts.is_null())
        return [
            pc.utf8_length(pc.utf8_lower(texts)) if name == length else pa.array(by_name[name], mask=is_missing)
            for name in names
        ]

    @property
    def public_names(self) -> list[str]:
        """A word may be someone's name, so it goes by its number."""
        return [self.feature_names[0], *(f"{self.column}: has word {i + 1}" for i in range(len(self.words)))]

    def to_onnx(self, g: Graph, values: GraphValues, features: Sequence[Bins]) -> list[str]:
        def matches(pattern: str) -> str:
            return g("RegexFullMatch", values[self.column], pattern=f"(?is){pattern}")

        def length(edges: Floats) -> str:
            """ONNX cannot count letters. The least length of the text's bin serves as well."""
            leasts = np.unique(np.floor(edges).astype(int) + 1).tolist()
            steps = zip(leasts, np.diff([0, *leasts]).astype(float), strict=True)
            passed = (g("Mul", g.as_doubles(matches(_at_least(least))), step) for least, step in steps)
            return reduce(partial(g, "Add"), passed, g.name_of(0.0))

        is_missing, patterns = is_missing_text(g, values[self.column]), self._patterns
        found = (
            g.as_doubles(matches(f".*{patterns[each.name]}.*")) if each.name in patterns else length(each.edges)
            for each in features
        )
        return [g("Where", is_missing, np.nan, each) for each in found]


def is_missing_text(g: Graph, texts: str) -> str:
    return g("RegexFullMatch", texts, pattern=rf"(?is)\s*({'|'.join(map(re.escape, MISSING_SPELLINGS))})\s*")


def _at_least(n_letters: int) -> str:
    """A pattern for text that is so long once it is trimmed. RE2 repeats no more than 1,000 times."""
    n_thousands, rest = divmod(max(0, n_letters - 2), 1000)
    return rf"\s*\S{'.{1000}' * n_thousands}.{{{rest}}}.*\S\s*" if n_letters > 1 else r"\s*\S.*"
