"""A learner's scores on held-out rows, in an order that depends on nothing but the scores."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from rarebird.arrays import Floats, Ints
from rarebird.kernels.hashing import add_column, hash_numbers


@dataclass(frozen=True)
class ScoredRows:
    scores: Floats  # (n_distinct, n_classes)
    counts: Floats  # (n_distinct, n_classes): the rows of each class with those scores, by sampling weight.

    @classmethod
    def of(cls, scores: Floats, labels: Ints, weights: Floats | float = 1.0) -> Self:
        counts = np.zeros(scores.shape)
        counts[np.arange(labels.size), labels] = weights
        return cls._grouped(scores, counts)

    @classmethod
    def merged(cls, parts: list[Self]) -> Self:
        return cls._grouped(np.vstack([part.scores for part in parts]), np.vstack([part.counts for part in parts]))

    @classmethod
    def _grouped(cls, scores: Floats, counts: Floats) -> Self:
        hashes = np.zeros(len(scores), np.uint64)
        for label, own in enumerate(scores.T):
            add_column(hashes, hash_numbers(own.copy()), np.uint64(label))
        _, firsts, places = np.unique(hashes, return_index=True, return_inverse=True)
        return cls(scores[firsts], np.column_stack([np.bincount(places, own, firsts.size) for own in counts.T]))
