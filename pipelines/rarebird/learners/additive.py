"""A logistic model that adds up a curve for each feature and a table for each telling pair.

Each term is a sum of basis functions with a Gaussian prior, whose width is estimated from the
evidence (MacKay). So a feature that is noise shrinks to nothing, and a straight effect stays straight.
"""

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
from scipy.special import ndtri

from rarebird.arrays import MISSING, N_CODES, Bools, Codes, Floats, Floats32, Ints
from rarebird.config.section import Section, setting
from rarebird.data.training_set import TrainingSet
from rarebird.engine import Engine, ThreadEngine
from rarebird.features.sample import CodedRows
from rarebird.io.onnx_graph import Graph
from rarebird.kernels.additive import multiply_odds, sum_terms, tally_slopes
from rarebird.learners.base import Learner
from rarebird.selection.screening import screen_features

_MOST_CELLS = 40_000_000
_COMMON_PER_RARE, _FEWEST_COMMON_ROWS = 10, 20_000
_N_RAMPS = 8
_FEWEST_FOR_PAIRS = 80  # Rare rows. A G-test wants five in each of a pair's sixteen cells.
_STRAIGHT, _CURVED, _BY_LEVEL = range(3)  # The kinds of basis function; each kind in a term shares a prior.
_FIRST_VARIANCE, _MOST_VARIANCE = 0.5, 4.0
_POOLING = 2.0  # How many coefficients' worth of weight the other terms have in a term's prior.
_LONGEST_STEP = 2.0  # In log-odds. Newton's method overshoots where a probability is near 0.


class AdditiveSettings(Section):
    """The settings of `additive`."""

    pairs: bool = setting(True, "Look for pairs of features that tell more together.")
    sweeps: int = setting(12, "Rounds of backfitting.", ge=1, le=1000)


@dataclass
class _Term:
    codes: Codes
    basis: Floats  # (256, n_functions)
    kinds: Ints
    coefficients: Floats
    variances: Floats  # By kind.

    @classmethod
    def of(cls, codes: Codes, functions: dict[int, Floats]) -> Self:
        kinds = np.concatenate([np.full(basis.shape[1], kind) for kind, basis in functions.items()])
        basis = np.hstack(list(functions.values()))
        return cls(np.ascontiguousarray(codes), basis, kinds, np.zeros(kinds.size), np.full(3, _FIRST_VARIANCE))

    @classmethod
    def by_level(cls, codes: Codes) -> Self:
        return cls.of(codes, {_BY_LEVEL: np.eye(N_CODES)[:, np.unique(codes)]})

    @classmethod
    def curve(cls, codes: Codes, counts: Ints, positions: Floats32) -> Self:
        """counts: (n_classes, 256). A line may be straight in the values or in their normal scores."""
        is_known = np.arange(N_CODES) != MISSING
        mass = counts.sum(axis=0) * is_known + 1e-9
        ranks = np.clip((np.cumsum(mass) - mass / 2) / mass.sum(), 0.5 / codes.size, 1 - 0.5 / codes.size)
        # The ramps are as fine where the rare class lies as where the common one does.
        balanced = (counts / counts.sum(axis=1, keepdims=True)).sum(axis=0) * is_known + 1e-9
        knots = _N_RAMPS * (np.cumsum(balanced) - balanced / 2) / balanced.sum()
        lines = np.column_stack([ndtri(ranks), positions])
        lines -= np.average(lines, axis=0, weights=balanced)
        lines /= np.sqrt(np.average(lines**2, axis=0, weights=balanced)) + 1e-3
        ramps = np.clip(knots[:, None] - np.arange(_N_RAMPS), 0, 1)
        ramps -= np.average(ramps, axis=0, weights=balanced)
        functions = {_STRAIGHT: lines * is_known[:, None], _CURVED: ramps * is_known[:, None]}
        return cls.of(codes, functions | ({_BY_LEVEL: 1.0 - is_known[:, None]} if counts[:, MISSING].any() else {}))

    def step(self, slopes: Floats, curvatures: Floats) -> tuple[Floats, float, Floats]:
        """One Newton step, the intercept with it. Returns the table's change, the intercept's, and
        per kind the sum of squared coefficients and how many of them the data determine.
        """
        total = curvatures.sum() + 1e-9
        means = curvatures @ self.basis / total
        centred, precisions = self.basis - means, 1 / self.variances[self.kinds]
        covariance = np.linalg.inv(centred.T @ (centred * curvatures[:, None]) + np.diag(precisions))
        change = covariance @ (slopes @ centred - precisions * self.coefficients)
        shift = slopes.sum() / total - means @ change
        damping = min(1.0, _LONGEST_STEP / (np.abs(self.basis @ change + shift)[curvatures > 0].max(initial=0) + 1e-9))
        self.coefficients += damping * change
        determined = 1 - precisions * covariance.diagonal()
        by_kind = [np.bincount(self.kinds, values, 3) for values in (self.coefficients**2, determined)]
        evidence = np.array(by_kind, np.float64)
        return damping * self.basis @ change, float(damping * shift), evidence


def _backfit(terms: list[_Term], is_positive: Bools, weights: Floats, n_sweeps: int) -> Floats:
    """Returns (n_terms, 256), the intercept in the first."""
    intercept = np.log(weights[is_positive].sum() / weights[~is_positive].sum())
    odds = np.full(weights.size, np.exp(intercept))
    for _ in range(n_sweeps):
        evidence = np.empty((len(terms), 2, 3))
        for term, term_evidence in zip(terms, evidence, strict=True):
            change, shift, term_evidence[:] = term.step(*tally_slopes(term.codes, odds, is_positive, weights).T)
            multiply_odds(term.codes, np.exp(change + shift), odds)
            intercept += shift
        pooled = (evidence[:, 0].sum(axis=0) + _POOLING * _FIRST_VARIANCE) / (evidence[:, 1].sum(axis=0) + _POOLING)
        for term, (squares, determined) in zip(terms, evidence, strict=True):
            term.variances = np.minimum(_MOST_VARIANCE, (squares + _POOLING * pooled) / (determined + _POOLING))
    tables = np.array([term.basis @ term.coefficients for term in terms])
    tables[0] += intercept
    return tables


def _draw_rows(data: TrainingSet) -> tuple[Codes, Codes, Floats]:
    """As many rows as fit one task. A class's weights average 1, since a copy is no new evidence."""
    most = _MOST_CELLS // data.n_codes.size // data.class_rows.size
    n_rare = min(most, int(data.class_rows.sum() - data.class_rows.max()))
    n_wanted = np.minimum(data.class_rows, min(most, max(_FEWEST_COMMON_ROWS, _COMMON_PER_RARE * n_rare)))
    codes, labels, weights = data.gather(range(1), n_wanted.tolist())
    rows = np.concatenate([np.flatnonzero((labels == y) & (weights > 0))[:n] for y, n in enumerate(n_wanted)])
    labels, weights = labels[rows], weights[rows]
    return codes[rows], labels, weights * (np.bincount(labels) / np.bincount(labels, weights))[labels]


@dataclass(frozen=True)
class Additive(Learner):
    """The terms as tables of log-odds: by each feature's code, and by each pair's cell."""

    Settings = AdditiveSettings
    singles: Floats32
    pairs: Ints
    cells: Codes
    joint: Floats32

    @classmethod
    def fit(cls, data: TrainingSet, settings: AdditiveSettings, engine: Engine, seed: int) -> Self:
        return engine.map(partial(cls._fit, data), [settings])[0]

    @classmethod
    def _fit(cls, data: TrainingSet, settings: AdditiveSettings) -> Self:
        codes, labels, weights = _draw_rows(data)
        coded = CodedRows(codes, labels, data.is_nominal)
        counts = coded.code_counts
        has_rows_for_pairs = labels.size - np.bincount(labels).max() >= _FEWEST_FOR_PAIRS
        with ThreadEngine(1) as engine:
            pairs = screen_features(coded, engine).pairs if settings.pairs and has_rows_for_pairs else {}
        cells = np.zeros((len(pairs), 2, N_CODES), np.uint8)
        for pair_cells, (pair, levels) in zip(cells, pairs.items(), strict=True):
            # A code that no level holds gets a cell of its own, which stays 0.
            first, second = (np.maximum(0, levels.value_of[each] - levels.starts[each] + 1) for each in pair)
            pair_cells[:] = first * (second.max() + 1), second

        def tables_of(label: int) -> Floats:
            terms = [
                _Term.by_level(column) if data.is_nominal[i] else _Term.curve(column, counts[i], data.positions[i])
                for i, column in enumerate(codes.T)
            ]
            paired = (a[codes[:, i]] + b[codes[:, j]] for (a, b), (i, j) in zip(cells, pairs, strict=True))
            terms += map(_Term.by_level, paired)
            return _backfit(terms, labels == label, weights, settings.sweeps)

        n_classes, n_features = data.class_rows.size, data.n_codes.size
        tables = np.zeros((n_classes, n_features + len(pairs), N_CODES), np.float32)
        priors = np.log(data.class_weights / np.bincount(labels))  # Undoes the drawing.
        for label in [1] if n_classes == 2 else range(n_classes):
            tables[label] = tables_of(label)
            tables[label, 0] += priors[label] - priors[0]
        paired = np.array(list(pairs), np.int64).reshape(-1, 2)
        return cls(tables[:, :n_features].copy(), paired, cells, tables[:, n_features:].copy())

    def score(self, codes: Codes) -> Floats:
        return sum_terms(codes, self.singles, self.pairs, self.cells, self.joint)

    def scores_without_each(self, codes: Codes, typical: Codes, columns: Ints) -> Floats:
        scores = np.repeat(self.score(codes)[:, None], columns.max() + 1, axis=1)
        for column in range(scores.shape[1]):
            in_pair = (columns[self.pairs] == column).any(axis=1)
            # Only the terms that read the column change.
            features = np.union1d(np.flatnonzero(columns == column), self.pairs[in_pair])
            pairs = np.searchsorted(features, self.pairs[in_pair])
            singles, joint = self.singles.take(features, 1), self.joint.compress(in_pair, 1)
            terms = Additive(singles, pairs, self.cells[in_pair], joint)
            given = codes.take(features, 1)
            changed = np.where(columns[features] == column, typical[features], given)
            scores[:, column] += terms.score(changed) - terms.score(given)
        return scores

    def to_onnx(self, g: Graph, codes: str) -> str:
        alone = g.total(g.look_up(np.moveaxis(self.singles, 0, -1), codes))
        if not self.pairs.size:
            return alone
        members = [g("Gather", codes, features, axis=1) for features in self.pairs.T]
        cells = g("Add", *(g.look_up(self.cells[:, i].astype(np.int64), members[i]) for i in (0, 1)))
        return g("Add", alone, g.total(g.look_up(np.moveaxis(self.joint, 0, -1), cells)))
