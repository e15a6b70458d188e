"""A linear score of a text's terms: logistic regression on their naive Bayes weights (Wang and Manning, 2012)."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from rarebird.arrays import Bools, Codes, Floats, Ints
from rarebird.features.binning import Bins
from rarebird.features.families.words import is_missing_text
from rarebird.features.tabulation import LabelledRows
from rarebird.features.values import GraphValues, Values
from rarebird.io.onnx_graph import Graph
from rarebird.io.packed import Packed
from rarebird.io.parsing.spellings import hash_strings, string_buffers
from rarebird.kernels.keys import KeyIndex, number_keys
from rarebird.kernels.terms import find_terms

_MOST_TERMS, _FEWEST_ROWS_WITH_TERM = 4000, 2
_LONGEST_TEXT = 100_000  # Characters past this are not read.
_FITTED_BYTES, _BATCH_BYTES = 4_000_000, 500_000
_INVERSE_PENALTY, _PRIOR_ROWS = 0.05, 2.0
_UNIT = 2.0**-20  # Weights are multiples of this, so that they add up exactly in any order.
_GAP = r"[\s\pZ]+"


def _normalised(texts: pa.Array) -> pa.Array:
    """In lower case, with every digit as 0, and one space around each word."""
    lower = pc.utf8_lower(pc.utf8_slice_codeunits(texts.fill_null(""), 0, _LONGEST_TEXT))
    padded = pc.binary_join_element_wise("", pc.replace_substring_regex(lower, "[1-9]", "0"), "", " ")
    return pc.replace_substring_regex(padded, _GAP, " ")


def _presence(places: Ints, bounds: Ints, n_terms: int) -> sparse.csr_array:
    """(n_texts, n_terms), from each text's terms in turn. A place past the last is left out."""
    is_known = places < n_terms
    bounds = np.append(0, np.cumsum(is_known))[bounds]
    present = sparse.csr_array((np.ones(bounds[-1]), places[is_known], bounds), (bounds.size - 1, n_terms))
    present.sum_duplicates()
    present.data[:] = 1
    return present


def _affordable_rows(lengths: Ints, outcomes: Codes) -> Ints:
    """Some rows of each outcome, evenly spread, up to an equal part of the bytes."""
    by_outcome = [np.flatnonzero(outcomes == outcome) for outcome in np.unique(outcomes)]
    n_bytes_left, kept = float(_FITTED_BYTES), []
    for n_done, rows in enumerate(sorted(by_outcome, key=lambda rows: lengths[rows].sum())):
        share = min(1.0, n_bytes_left / (len(by_outcome) - n_done) / lengths[rows].sum())
        kept.append(rows[(np.arange(max(1, int(share * rows.size))) / share).astype(np.int64)])
        n_bytes_left -= lengths[kept[-1]].sum()
    return np.unique(np.concatenate(kept))


def _fit_weights(present: sparse.csr_array, is_hit: Bools) -> Floats:
    """A weight for each term, most of them 0, and last the intercept over that of no text."""
    from sklearn.linear_model import LogisticRegression  # Slow to import, and scoring does not need it.

    weights, rate = np.zeros(present.shape[1] + 1), is_hit.mean() if is_hit.size else 0
    n_rows, n_hits = present.sum(axis=0), is_hit @ present
    evidence = (n_hits - rate * n_rows) ** 2 / (n_rows + _PRIOR_ROWS) * (n_rows >= _FEWEST_ROWS_WITH_TERM)
    terms = np.argsort(-evidence, kind="stable")[: min(_MOST_TERMS, np.count_nonzero(evidence))]
    if terms.size:
        n_hits, n_others = n_hits[terms], (n_rows - n_hits)[terms]
        log_ratios = np.log((n_hits / rate + _PRIOR_ROWS) / (n_others / (1 - rate) + _PRIOR_ROWS))
        scaled = sparse.csr_matrix(present[:, terms] * log_ratios)
        scaled.indices, scaled.indptr = scaled.indices.astype(np.int32), scaled.indptr.astype(np.int32)
        fitted = LogisticRegression(C=_INVERSE_PENALTY, solver="liblinear", intercept_scaling=10, random_state=0)
        fitted.fit(scaled, is_hit)
        weights[terms], weights[-1] = fitted.coef_[0] * log_ratios, fitted.intercept_[0] - np.log(rate / (1 - rate))
    return np.round(weights / _UNIT) * _UNIT


@dataclass(frozen=True)
class TextScore:
    """For each outcome, the sum of the weights of the terms that a text has."""

    column: str
    feature_names: list[str]
    terms: list[str]  # In the order of their hashes.
    weights: Packed  # (n_features, n_views, n_terms + 1). The last is the intercept.

    @classmethod
    def of(cls, column: str, sample: LabelledRows, visible: Bools, outcomes: Sequence[str]) -> Self:
        texts = _normalised(sample.values[column])
        rows = _affordable_rows(pc.binary_length(texts).to_numpy(), sample.outcomes)
        text, offsets = string_buffers(texts.take(rows))
        hashes, starts, stops, bounds = find_terms(text, offsets)
        distinct, places = number_keys(hashes)
        is_repeated = np.bincount(places, minlength=distinct.size) >= _FEWEST_ROWS_WITH_TERM
        known = np.sort(distinct[is_repeated])
        present = _presence(KeyIndex(known).find(distinct)[places], bounds, known.size)
        weights = np.empty((len(outcomes), len(visible), known.size + 1))
        for outcome, view in np.ndindex(weights.shape[:2]):
            seen = np.flatnonzero(visible[view][sample.folds[rows]])
            weights[outcome, view] = _fit_weights(present[seen], sample.outcomes[rows[seen]] == outcome + 1)
        uses = np.empty(distinct.size, np.int64)
        uses[places] = np.arange(places.size)
        uses = uses[is_repeated][np.argsort(distinct[is_repeated])]
        is_used = np.append(weights[:, :, :-1].any(axis=(0, 1)), True)
        terms = [text[starts[use] : stops[use]].tobytes().decode() for use in uses[is_used[:-1]]]
        return cls(column, [f"{column}: score for {outcome}" for outcome in outcomes], terms, weights[:, :, is_used])

    @cached_property
    def _index(self) -> KeyIndex:
        return KeyIndex(hash_strings(pa.array(self.terms, pa.string())))

    def for_scoring(self) -> Self:
        is_used = np.append(self.weights[:, -1, :-1].any(axis=0), True)
        terms = [term for term, used in zip(self.terms, is_used, strict=False) if used]
        return replace(self, terms=terms, weights=self.weights[:, -1:, is_used])

    def _presences(self, texts: pa.Array) -> Iterator[sparse.csr_array]:
        """A few texts at a time, since their terms take many times their room."""
        text, offsets = string_buffers(_normalised(texts))
        firsts = np.unique(np.searchsorted(offsets, np.arange(offsets[0], offsets[-1], _BATCH_BYTES)))
        for first, last in pairwise([0, *firsts[1:], len(texts)]):
            hashes, _, _, bounds = find_terms(text[offsets[first] :], offsets[first : last + 1] - offsets[first])
            yield _presence(self._index.find(hashes), bounds, len(self.terms))

    def transform(self, values: Values, names: Sequence[str]) -> list[Floats]:
        texts = values[self.column]
        weights = self.weights[[self.feature_names.index(name) for name in names]]
        flat = weights.reshape(-1, weights.shape[2])
        sums = np.vstack([present @ flat[:, :-1].T for present in self._presences(texts)]) + flat[:, -1]
        by_view = sums.reshape(len(texts), *weights.shape[:2])
        scores = by_view[np.arange(len(texts)), :, -1 if values.views is None else values.views]
        return list(np.where(np.asarray(texts.is_null()), np.nan, scores.T))

    def to_onnx(self, g: Graph, values: GraphValues, features: Sequence[Bins]) -> list[str]:
        space, text = np.array(" ", object), values[self.column]
        padded = g("StringConcat", g("StringConcat", space, text), space)
        spelt = {" ": _GAP, "0": "[0-9]"}
        patterns = ("".join(spelt.get(each) or re.escape(each) for each in term) for term in self.terms)
        found = [g("RegexFullMatch", padded, pattern=f"(?is).*{pattern}.*") for pattern in (*patterns, "")]
        present, is_missing = g.as_doubles(g("Concat", *found, axis=1)), is_missing_text(g, text)
        weights = [self.weights[self.feature_names.index(each.name), -1, :, None] for each in features]
        return [g("Where", is_missing, np.nan, g("MatMul", present, each)) for each in weights]
