"""The default fitness of feature weights: how well they combine the features' evidence.

A *term* is the log-likelihood ratio of one feature, or what a pair adds to its two features'.
Each row's terms are counted on other rows, so a feature that is noise earns no weight. From each
term is taken what stronger ones already say, so neither does a feature that repeats another.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from rarebird.arrays import Floats, Floats32, Ints, Ints32
from rarebird.features.sample import Sample
from rarebird.kernels.evidence import take_out_repeats, weighted_log_loss
from rarebird.selection.contrasts import Contrasts
from rarebird.selection.screening import Screening


def _divergences(terms: Floats32, owners: Ints32, row_weights: Floats32) -> Floats:
    """Per gene, how far its terms separate the classes."""
    by_term = np.maximum(0, [(term * row_weights).sum(dtype=np.float64) for term in terms])
    a, b = owners.T
    return (np.bincount(a, by_term) + np.bincount(b, by_term * (a != b))).astype(np.float64)


@dataclass(frozen=True)
class EvidenceFitness:
    """Minus the log-loss of the weighted sum of the terms."""

    terms: Floats32  # (n_terms, n_rows), signed so that larger is right.
    owners: Ints32  # (n_terms, 2): the genes that weigh each term.
    row_weights: Floats32
    novelties: Floats  # Per gene: the share of its evidence that no stronger feature gives.

    @classmethod
    def of(cls, sample: Sample, screening: Screening, features: Ints, salt: np.uint64) -> Self:
        """Gene i weighs features[i]."""
        contrasts = Contrasts.of(sample, salt)
        gene_of = {feature: gene for gene, feature in enumerate(features.tolist())}
        pairs = [(a, b) for a, b in screening.pairs if a in gene_of and b in gene_of]
        owners = [(gene, gene) for gene in gene_of.values()] + [(gene_of[a], gene_of[b]) for a, b in pairs]
        ratios, row_weights = contrasts.log_ratios, contrasts.weights.astype(np.float32)
        terms = np.empty((len(owners), sample.labels.size), np.float32)
        for feature, gene in gene_of.items():
            terms[gene] = ratios(screening.alone.levels_of(sample.by_feature, feature))
        for term, pair in enumerate(pairs, len(gene_of)):
            a, b = (screening.pairs[pair].levels_of(sample.by_feature, feature) for feature in pair)
            terms[term] = ratios(a * (b.max() + 1) + b) - ratios(a) - ratios(b)
        genes = np.array(owners, np.int32)
        whole = _divergences(terms, genes, row_weights)
        take_out_repeats(terms, row_weights)
        novelties = np.minimum(1, (_divergences(terms, genes, row_weights) + 1e-9) / (whole + 1e-9))
        return cls(terms, genes, row_weights, novelties)

    def of_genes(self, genes: Ints) -> Self:
        """With these genes alone, numbered in this order."""
        number_of = np.full(self.owners.max() + 1, -1, np.int32)
        number_of[genes] = np.arange(genes.size)
        is_kept = (number_of[self.owners] >= 0).all(axis=1)
        return type(self)(self.terms[is_kept], number_of[self.owners[is_kept]], self.row_weights, self.novelties[genes])

    def on(self, rows: Ints) -> Self:
        row_weights = self.row_weights[rows]
        terms = np.ascontiguousarray(self.terms[:, rows])
        return replace(self, terms=terms, row_weights=row_weights / row_weights.sum())

    def __call__(self, weights: Floats) -> float:
        return -weighted_log_loss(weights, self.terms, self.owners, self.row_weights)
