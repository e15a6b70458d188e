"""Each Bayesian classifier beside its definition. Code 0 is missing."""

import itertools
import math
from fractions import Fraction

import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from scipy.stats import entropy
from sklearn.metrics import mutual_info_score, roc_auc_score

from rarebird.config.methods import LEARNERS
from rarebird.engine import ThreadEngine
from rarebird.errors import InputError
from rarebird.features.discretiser import group_by_mdl
from rarebird.learners.bayes import counts
from tests.support import training_set

NAMES = ["nb", "tan", "kdb", "aode", "a2de"]


class Rows:
    """Three classes, dependent features, missing values, and a feature that is never known."""

    def __init__(self, most_weight):
        rng = np.random.default_rng(most_weight)
        self.labels = rng.choice(3, 400, p=[0.6, 0.3, 0.1]).astype(np.uint8)
        self.codes = rng.integers([3, 4, 5, 4, 3, 1], size=(400, 6)).astype(np.uint8)
        for child, source in (
            (1, self.labels + 1),
            (2, self.codes[:, 1]),
            (3, self.codes[:, 0]),
            (4, self.codes[:, 3] % 3),
        ):
            self.codes[:, child] = np.where(rng.random(400) < 0.4, source, self.codes[:, child])
        self.weights = np.where(self.labels, rng.integers(1, most_weight + 1, 400), 1)
        self.sizes = [len(set(column) - {0}) for column in self.codes.T]
        self.fresh = np.vstack([rng.integers(5, size=(25, 6)), np.zeros((1, 6)), np.eye(6)]).astype(np.uint8)

    def count(self, rows):
        return int(self.weights[rows].sum())

    def known(self, row):
        return [i for i, code in enumerate(row) if code and code in self.codes[:, i]]

    def having(self, row, features):
        return (self.codes[:, list(features)] == row[list(features)]).all(axis=1)

    def conditional(self, row, i, y, parents, pseudo_rows):
        given, copies = (
            (self.labels == y) & self.having(row, parents),
            Fraction(self.count(self.labels == y), int((self.labels == y).sum())),
        )
        known = self.count(given & (self.codes[:, i] > 0))
        return (self.count(given & self.having(row, [i])) + pseudo_rows * copies) / (
            known + pseudo_rows * copies * self.sizes[i]
        )

    def information(self, a, b, rows=True):
        rows = rows & (a > 0) & (b > 0)
        return mutual_info_score(*(np.repeat(each[rows], self.weights[rows]) for each in (a, b))) if rows.any() else 0

    def information_given_class(self, i, j):
        a, b = self.codes[:, i], self.codes[:, j]
        sizes = [self.count((self.labels == y) & (a > 0) & (b > 0)) for y in range(3)]
        return sum(n * self.information(a, b, self.labels == y) for y, n in enumerate(sizes)) / max(1, sum(sizes))


def fit(name, folder, rows, n_blocks=3, n_cores=2, **settings):
    data = training_set(
        folder, rows.codes, rows.labels, weights=rows.weights, n_blocks=n_blocks, is_nominal=np.ones(6, bool)
    )
    with ThreadEngine(n_cores) as engine:
        return LEARNERS.load(name).fit(data, LEARNERS.load(name).Settings(**settings), engine, 0)


def assert_scores(model, rows, naive_score):
    expected = np.array([[float(naive_score(row, y)) for y in range(3)] for row in rows.fresh])
    assert_allclose(softmax(model.score(rows.fresh), axis=1), expected / expected.sum(axis=1, keepdims=True), atol=1e-5)


def averaged_score(rows, row, y, order, min_parent_rows=1, weighted=False):
    known = rows.known(row)
    sets = [
        each for each in itertools.combinations(known, order) if rows.count(rows.having(row, each)) >= min_parent_rows
    ]
    if not sets and order:
        return averaged_score(rows, row, y, order - 1, min_parent_rows, weighted)

    def joint(parents, values, y):
        n_cells, are_known = (
            3 * math.prod(rows.sizes[p] for p in parents),
            (rows.codes[:, list(parents)] > 0).all(axis=1),
        )
        return (rows.count((rows.labels == y) & rows.having(values, parents)) + Fraction(1, n_cells)) / (
            rows.count(are_known) + 1
        )

    def weight(parents):
        ranges = [range(1, size + 1) if i in parents else [0] for i, size in enumerate(rows.sizes)]
        table = np.array(
            [[float(joint(parents, np.array(each), y)) for y in range(3)] for each in itertools.product(*ranges)]
        )
        return entropy(table.sum(axis=0)) + entropy(table.sum(axis=1)) - entropy(table.ravel())

    return sum(
        joint(parents, row, y)
        * (weight(parents) if weighted and parents else 1)
        * math.prod(rows.conditional(row, i, y, parents, Fraction(1, rows.sizes[i])) for i in known if i not in parents)
        for parents in (sets or [()])
    )


@pytest.mark.parametrize(("name", "order"), [("aode", 1), ("a2de", 2)])
@pytest.mark.parametrize(
    ("most_weight", "settings"),
    [(1, {}), (6, {}), (1, {"min_parent_rows": 75}), (1, {"min_parent_rows": 10_000}), (3, {"weighted": True})],
    ids=str,
)
def test_an_averaged_estimator_equals_its_twin(name, order, most_weight, settings, tmp_path):
    rows = Rows(most_weight)
    assert_scores(
        fit(name, tmp_path, rows, **settings), rows, lambda row, y: averaged_score(rows, row, y, order, **settings)
    )


def test_subspaces_keep_the_budget_say_so_and_multiply_their_likelihoods(tmp_path):
    rows = Rows(1)
    model = fit("a2de", tmp_path, rows, megabytes=0.009)
    assert model.tables.nbytes <= 9000
    assert "2 random subspaces" in model.notes()[0]
    assert fit("a2de", tmp_path, rows).notes() == []

    def product(row, y):
        parts = [averaged_score(rows, row * (model.subspace_of == i), y, 2) for i in (0, 1)]
        return math.prod(parts) / averaged_score(rows, row * 0, y, 0)

    assert_scores(model, rows, product)


@pytest.mark.parametrize("name", ["aode", "a2de"])
def test_subsumption_drops_an_implied_value_and_one_of_two_equal_ones(name, tmp_path):
    rows = Rows(1)
    rows.codes[:, 4] = np.where(rows.codes[:, 0] == 1, 2, rows.codes[:, 4])
    rows.codes[:, 5] = rows.codes[:, 0]
    plain, resolving = (fit(name, tmp_path, rows, subsumption=flag) for flag in (False, True))
    fresh, resolved = np.array(
        [[[1, 2, 3, 1, 2, 1], [2, 2, 3, 1, 2, 1]], [[1, 2, 3, 1, 0, 0], [2, 2, 3, 1, 0, 1]]], np.uint8
    )
    assert_allclose(resolving.score(fresh), plain.score(resolved))


def naive_parents(name, rows, k):
    if name == "tan":
        graph = nx.Graph(
            [(i, j, {"weight": rows.information_given_class(i, j)}) for i, j in itertools.combinations(range(5), 2)]
        )
        return {child: [parent] for parent, child in nx.bfs_edges(nx.maximum_spanning_tree(graph), 0)}
    order = sorted(range(5), key=lambda i: -rows.information(rows.codes[:, i], rows.labels + 1))
    return {
        i: sorted(order[:rank], key=lambda j: -rows.information_given_class(i, j))[:k] for rank, i in enumerate(order)
    }


@pytest.mark.parametrize(("name", "k"), [("nb", 0), ("tan", 1), ("kdb", 1), ("kdb", 2), ("kdb", 3)])
@pytest.mark.parametrize("most_weight", [1, 6])
def test_a_network_equals_its_twin(name, k, most_weight, tmp_path):
    rows = Rows(most_weight)
    parents = naive_parents(name, rows, k)

    def score(row, y):
        known = rows.known(row)
        usable = {i: item for i, item in parents.items() if set(item) <= set(known)}
        return (rows.count(rows.labels == y) + 1) * math.prod(
            rows.conditional(row, i, y, usable.get(i, []), 1) for i in known
        )

    assert_scores(fit(name, tmp_path, rows, **({"parents": k} if name == "kdb" else {})), rows, score)


@pytest.mark.parametrize("name", NAMES)
def test_cutting_the_work_by_rows_or_by_tables_changes_no_byte(name, tmp_path, monkeypatch):
    settings = {"parents": 2} if name == "kdb" else {}
    whole = fit(name, tmp_path / "a", Rows(4), 1, 1, **settings)
    monkeypatch.setattr(counts, "_JOB_CELLS", 200)
    for n_blocks, n_cores in ((7, 2), (1, 5)):
        cut = fit(name, tmp_path / str(n_blocks), Rows(4), n_blocks, n_cores, **settings)
        assert [array.tobytes() for array in cut.arrays().values()] == [
            array.tobytes() for array in whole.arrays().values()
        ]


def learn(name, codes, labels, folder, engine, **settings):
    learner = LEARNERS.load(name)
    return learner.fit(
        training_set(folder, codes, labels.astype(np.uint8)), LEARNERS.load(name).Settings(**settings), engine, 0
    )


@pytest.mark.parametrize("name", NAMES[1:])
def test_a_pair_that_matters_only_together_survives_the_default_levels_but_not_mdl(name, tmp_path, engine):
    codes = np.random.default_rng(0).integers(1, 201, (4000, 4), np.uint8)
    labels = (codes[:, 1] > 100) ^ (codes[:, 3] > 100)

    def auc(**settings):
        return roc_auc_score(labels, np.diff(learn(name, codes, labels, tmp_path, engine, **settings).score(codes)))

    assert auc() > 0.95 > 0.6 > auc(discretise="mdl")


def naive_cuts(values, labels):
    def bits(item):
        return entropy(np.bincount(item), base=2)

    splits = {cut: (labels[values <= cut], labels[values > cut]) for cut in np.unique(values)[:-1]}
    remaining = {cut: sum(side.size * bits(side) for side in both) / labels.size for cut, both in splits.items()}
    if not splits:
        return []
    cut, k = min(remaining, key=remaining.get), len(set(labels))
    saving = k * bits(labels) - sum(len(set(side)) * bits(side) for side in splits[cut])
    if bits(labels) - remaining[cut] <= (math.log2(labels.size - 1) + math.log2(3**k - 2) - saving) / labels.size:
        return []
    return [*naive_cuts(values[values <= cut], splits[cut][0]), cut, *naive_cuts(values[values > cut], splits[cut][1])]


@pytest.mark.parametrize("noise", [0.1, 0.5, 30])
def test_fayyad_and_irani_s_cuts_equal_a_twin_that_works_on_rows(noise):
    rng = np.random.default_rng(0)
    values = rng.integers(40, size=1500)
    labels = np.digitize(np.sin(values / 5) + rng.normal(0, noise, 1500), [-0.3, 0.6])
    levels = group_by_mdl(np.array([np.bincount(values[labels == y], minlength=40) for y in range(3)]))
    assert_array_equal(np.flatnonzero(np.diff(levels)), naive_cuts(values, labels))


@pytest.mark.parametrize("name", NAMES)
def test_it_does_not_underflow_on_631_features(name, tmp_path, engine):
    labels = np.arange(2200) % 4 == 0
    codes = np.clip(np.random.default_rng(0).integers(1, 7, (2200, 631)) + labels[:, None], 1, 6).astype(np.uint8)
    model = learn(name, codes[:2000], labels[:2000], tmp_path, engine, **({"megabytes": 10} if name == "a2de" else {}))
    assert (1 / 6) ** 631 == 0  # A plain product would vanish.
    assert (model.score(codes[2000:]).argmax(axis=1) == labels[2000:]).all()


@pytest.mark.parametrize(
    ("name", "n_features", "settings", "message"),
    [("aode", 2000, {}, r"16,000 feature values.*select\.keep"), ("kdb", 90, {"parents": 6}, r"train\.kdb\.parents")],
)
def test_a_model_too_large_to_hold_is_refused_before_counting(name, n_features, settings, message, tmp_path, engine):
    codes = np.random.default_rng(0).integers(1, 9, (200, n_features), np.uint8)
    with pytest.raises(InputError, match=message):
        learn(name, codes, np.arange(200) % 2, tmp_path, engine, **settings)
