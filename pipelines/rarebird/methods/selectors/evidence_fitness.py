"""The default fitness of feature weights: how well they combine the features' evidence.

A *term* is the log-likelihood ratio of one feature, or what a pair adds to its two features'.
Each row's terms are counted on other rows, so a feature that is noise earns no weight, and
features that repeat each other have to share one.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from rarebird.arrays import Codes, Floats, Floats32, Ints, Ints32
from rarebird.kernels.evidence import weighted_log_loss
from rarebird.methods.classes import N_CLASSES, NEGATIVE, POSITIVE
from rarebird.methods.encoding import balanced_weights
from rarebird.methods.selectors.base import Sample
from rarebird.methods.selectors.screening import Screening

N_FOLDS = 10
_PRIOR_ROWS = 2  # Pulls a thinly filled level's ratio toward 1.


def log_ratios(levels: Ints, labels: Codes, folds: Ints) -> Floats:
    """Each row's log P(level | positive) / P(level | negative), counted on the other folds."""
    n_levels = int(levels.max()) + 1
    cells = (labels.astype(np.int64) * N_FOLDS + folds) * n_levels + levels
    own = np.bincount(cells, minlength=N_CLASSES * N_FOLDS * n_levels).reshape(N_CLASSES, N_FOLDS, -1)
    others = own.sum(axis=1, keepdims=True) - own
    totals = np.maximum(1, others.sum(axis=2, keepdims=True))
    shares = others / totals + _PRIOR_ROWS / totals.min(axis=0)
    ratios: Floats = np.log(shares[POSITIVE] / shares[NEGATIVE])[folds, levels]
    return ratios


@dataclass(frozen=True)
class EvidenceFitness:
    terms: Floats32  # (n_terms, n_rows), signed so that larger is right.
    owners: Ints32  # (n_terms, 2): the genes that weigh each term.
    row_weights: Floats32

    @classmethod
    def of(cls, sample: Sample, screening: Screening, features: Ints, salt: np.uint64) -> Self:
        """Gene i weighs features[i]."""
        folds = sample.deal(N_FOLDS, salt)
        gene_of = {feature: gene for gene, feature in enumerate(features.tolist())}
        pairs = [(a, b) for a, b in screening.pairs if a in gene_of and b in gene_of]
        owners = [(gene, gene) for gene in gene_of.values()] + [(gene_of[a], gene_of[b]) for a, b in pairs]

        def ratios(levels: Ints) -> Floats:
            return log_ratios(levels, sample.labels, folds)

        terms = np.empty((len(owners), sample.labels.size), np.float32)
        for feature, gene in gene_of.items():
            terms[gene] = ratios(screening.alone.levels_of(sample.codes, feature))
        for term, pair in enumerate(pairs, len(gene_of)):
            a, b = (screening.pairs[pair].levels_of(sample.codes, feature) for feature in pair)
            terms[term] = ratios(a * (b.max() + 1) + b) - ratios(a) - ratios(b)
        terms[:, sample.labels == NEGATIVE] *= -1
        return cls(terms, np.array(owners, np.int32), balanced_weights(sample.labels).astype(np.float32))

    def on(self, rows: Ints) -> Self:
        row_weights = self.row_weights[rows]
        return type(self)(np.ascontiguousarray(self.terms[:, rows]), self.owners, row_weights / row_weights.sum())

    def __call__(self, weights: Floats) -> float:
        return -weighted_log_loss(weights, self.terms, self.owners, self.row_weights)

    def strengths(self) -> Floats:
        """Per gene, how far its terms separate the classes: the root of their divergence."""
        divergences = np.maximum(0, (self.terms * self.row_weights).sum(axis=1, dtype=np.float64))
        a, b = self.owners.T
        return np.sqrt(np.bincount(a, divergences) + np.bincount(b, divergences * (a != b)))
