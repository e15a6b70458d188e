import numpy as np
import pytest
from scipy.stats import chi2, chi2_contingency

from rarebird.kernels.evidence import g_statistic, neg_log_p, take_out_repeats, weighted_log_loss


@pytest.mark.parametrize("n_classes", [2, 5])
def test_g_statistic_equals_scipy(n_classes):
    counts = np.random.default_rng(0).integers(1, 50, (n_classes, 3, 4))
    expected = chi2_contingency(counts.reshape(n_classes, -1), lambda_="log-likelihood")
    assert g_statistic(counts) == (pytest.approx(expected.statistic), expected.dof)


@pytest.mark.parametrize(("statistic", "freedom"), [(4, 1), (20, 1), (15, 7), (60, 9), (400, 250)])
def test_surprise_is_near_minus_log_p(statistic, freedom):
    assert neg_log_p(statistic, freedom) == pytest.approx(-chi2.logsf(statistic, freedom), rel=0.12)


def test_surprise_still_ranks_where_p_underflows():
    assert neg_log_p(1e4, 3) < neg_log_p(1e5, 3) < neg_log_p(1e6, 3) < np.inf


def test_weighted_log_loss_equals_its_definition():
    rng = np.random.default_rng(0)
    terms, row_weights = 30 * rng.standard_normal((3, 101), np.float32), rng.random(101, np.float32)
    margins = 0.5 * terms[0] + 0.8 * terms[1] + 0.4 * terms[2]
    loss = weighted_log_loss(np.array([0.5, 0.8]), terms, np.array([[0, 0], [1, 1], [0, 1]], np.int32), row_weights)
    assert loss == pytest.approx((row_weights * np.logaddexp(0, -margins)).sum(), rel=1e-5)


def test_a_repeat_loses_its_evidence_and_an_independent_term_keeps_it():
    strong, weak, noise = np.random.default_rng(0).standard_normal((3, 20_000))
    # A unit normal whose mean is d apart between the classes has a log-likelihood ratio of d·x + d²/2.
    echo = 0.9 * (0.9 * strong + 0.19**0.5 * noise) + 0.9**2 / 2
    terms = np.array([echo, strong + 0.5, 0.3 * weak + 0.045], np.float32)
    before = terms.copy()
    take_out_repeats(terms, np.full(20_000, 1 / 20_000, np.float32))
    assert (terms[1:] == before[1:]).all()
    assert abs(terms[0].mean()) < 0.001


@pytest.mark.parametrize("seed", range(5))
def test_a_repeat_that_shows_in_a_few_rare_rows_is_taken_out(seed):
    row_weights = np.repeat(np.float32([0.5 / 20_000, 0.5 / 40]), [20_000, 40])
    terms = np.zeros((2, row_weights.size), np.float32)
    terms[:, 20_000 + np.random.default_rng(seed).choice(40, 2, replace=False)] = 3
    take_out_repeats(terms, row_weights)
    assert abs(terms).max(axis=1) == pytest.approx([3, 0], abs=1e-3)
