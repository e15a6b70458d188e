import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from scipy.stats import chi2, chi2_contingency

from rarebird.kernels.differential_evolution import evolve
from rarebird.kernels.evidence import g_statistic, surprise, weighted_log_loss
from rarebird.kernels.neighbours import NO_NEIGHBOUR, nearest_other


def test_neither_a_row_nor_its_copies_are_its_neighbours():
    rng = np.random.default_rng(0)
    rows = np.tile(rng.random((60, 37), np.float32), (3, 1))
    weights = rng.random(37, np.float32)
    distances = cdist(rows, rows, "sqeuclidean", w=weights)
    assert_array_equal(nearest_other(rows, rows, weights), np.where(distances > 0, distances, np.inf).argmin(axis=1))
    assert (nearest_other(rows, rows, weights * 0) == NO_NEIGHBOUR).all()


def test_evolution_finds_an_optimum_and_zeroes_genes_below_the_floor():
    rng = np.random.default_rng(0)
    target = np.array([0.05, 0.5, 0.9, 1.4, 0.3])
    best = evolve(lambda genes: -((genes - target) ** 2).sum(), rng.uniform(0.3, 1, (20, 5)), 200, 0.2, rng)
    assert_allclose(best, [0, 0.5, 0.9, 1, 0.3], atol=0.01)


def test_g_statistic_equals_scipy():
    counts = np.random.default_rng(0).integers(1, 50, (2, 3, 4))
    expected = chi2_contingency(counts.reshape(2, -1), lambda_="log-likelihood")
    assert g_statistic(counts) == (pytest.approx(expected.statistic), expected.dof)


@pytest.mark.parametrize(("statistic", "freedom"), [(4, 1), (20, 1), (15, 7), (60, 9), (400, 250)])
def test_surprise_is_near_minus_log_p(statistic, freedom):
    assert surprise(statistic, freedom) == pytest.approx(-chi2.logsf(statistic, freedom), rel=0.12)


def test_surprise_still_ranks_where_p_underflows():
    assert surprise(1e4, 3) < surprise(1e5, 3) < surprise(1e6, 3) < np.inf


def test_weighted_log_loss_equals_its_definition():
    rng = np.random.default_rng(0)
    terms, row_weights = 30 * rng.standard_normal((3, 101), np.float32), rng.random(101, np.float32)
    margins = 0.5 * terms[0] + 0.8 * terms[1] + 0.4 * terms[2]
    loss = weighted_log_loss(np.array([0.5, 0.8]), terms, np.array([[0, 0], [1, 1], [0, 1]], np.int32), row_weights)
    assert loss == pytest.approx((row_weights * np.logaddexp(0, -margins)).sum(), rel=1e-5)
