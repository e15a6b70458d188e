"""The contract that every registered sampler keeps, and what each promises besides."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from rarebird.config.methods import SAMPLERS
from rarebird.config.training import RebalanceSettings
from rarebird.data.blocks import SmallBlocks, count_blocks
from rarebird.engine import ThreadEngine
from rarebird.errors import InputError
from rarebird.io.location import Location
from rarebird.kernels.evolution.chc import as_flags, random_bitsets
from rarebird.kernels.neighbours.scaling import as_points
from rarebird.resampling.base import Destination
from rarebird.resampling.eus_fitness import Balance, BlockFitness, EusSettings, GlobalFitness
from tests.support import training_set

QUICK = {"eus": {"evaluations": 500}, "prototypes": {"balanced": True}, "cluster": {"clusters": 4, "iterations": 2}}
SCHEMES = ["broadcast", "per_block", "global"]


@pytest.fixture
def make(tmp_path):
    numbers = itertools.count()

    def data_with(*sizes, n_blocks=4):
        labels = np.repeat(np.arange(len(sizes), dtype=np.uint8), sizes)
        codes = np.random.default_rng(0).integers(1, 100, (labels.size, 3), np.uint8) + 30 * labels[:, None]
        return training_set(tmp_path / f"data-{next(numbers)}", codes, labels, n_blocks=n_blocks)

    return data_with


@pytest.fixture
def rebalance(tmp_path, spark):
    numbers = itertools.count()

    def run(name, data, n_cores=2, **settings):
        """Returns the codes and the weights, each by class."""
        out, settings = (
            Destination(Location.of(tmp_path / f"out-{next(numbers)}")),
            RebalanceSettings(**QUICK | settings),
        )
        blocks = SAMPLERS.load(name).resample(data, out, settings, ThreadEngine(n_cores, spark), 0).blocks
        return tuple(
            [read(range(total), label) for label, total in enumerate(blocks.totals)]
            for read in (blocks.codes_in, blocks.weights_in)
        )

    return run


@pytest.mark.parametrize("name", SAMPLERS)
@pytest.mark.parametrize("sizes", [(5000, 120), (120, 5000), (3000, 100, 900), (3000, 1, 100), (3, 3), (2, 1)], ids=str)
def test_it_balances_keeps_every_class_and_is_the_same_on_any_number_of_cores(name, sizes, make, rebalance):
    data = make(*sizes)
    (codes, weights), again = rebalance(name, data, 1), rebalance(name, data, 3)
    for item, same in zip([*codes, *weights], itertools.chain(*again), strict=True):
        assert_array_equal(item, same)
    assert list(map(len, codes)) == list(map(len, weights))
    totals = np.array([item.sum() for item in weights])
    assert totals.all()
    assert (np.vstack(codes) < data.n_codes).all()
    if (is_large := np.array(sizes) >= 100).any():
        assert totals[is_large].max() < 1.3 * totals[is_large].min()


@pytest.mark.parametrize("name", ["ros", "rus", "smote", "cluster", "eus"])
@pytest.mark.parametrize("ratio", [50, 100, "130 %"])
def test_it_reaches_the_ratio_and_keeps_every_positive(name, ratio, make, rebalance):
    data = make(9783, 217)
    (_, codes), (negatives, positives) = rebalance(name, data, ratio=ratio, eus={"evaluations": 3000})
    assert {*map(bytes, data.blocks.codes_in(range(217), 1))} <= {*map(bytes, codes[positives > 0])}
    assert 100 * positives.sum() / negatives.sum() == pytest.approx(float(str(ratio).strip("%")), rel=0.05)


def test_oversampling_keeps_the_fraction_of_its_rate_and_leaves_negatives(make, rebalance):
    negatives, positives = rebalance("ros", make(9783, 217), ratio=130)[1]
    assert set(negatives) == {1}
    assert set(positives) == {58, 59}  # 1.3 × 9783 / 217 = 58.6


def test_undersampling_only_drops_negatives(make, rebalance):
    negatives, positives = rebalance("rus", make(9783, 217))[1]
    assert (set(negatives), set(positives)) == ({0, 1}, {1})


def test_undersampling_by_cluster_keeps_each_cluster_s_share_exactly(tmp_path, rebalance):
    rng = np.random.default_rng(0)
    partitions = rng.permutation(np.repeat([0, 1, 2], [3000, 900, 100]))
    codes = np.vstack([(rng.integers(1, 9, (4000, 2)) + 100 * partitions[:, None]), np.full((40, 2), 50)]).astype(
        np.uint8
    )
    (negatives, _), (weights, _) = rebalance(
        "cluster", training_set(tmp_path, codes, (np.arange(4040) >= 4000).astype(np.uint8)), cluster={"clusters": 3}
    )
    assert np.bincount(negatives[:, 0] // 100, weights).tolist() == [30, 9, 1]


def test_smote_puts_each_new_row_between_a_positive_and_one_of_its_nearest(make, rebalance):
    data = make(2000, 40, n_blocks=1)
    positives, made = np.split(rebalance("smote", data, smote={"neighbours": 2})[0][1].astype(float), [40])
    neighbours = cdist(*[as_points(positives.astype(np.uint8), data.positions)] * 2).argsort(axis=1)[:, 1:3]
    shares = np.linspace(0, 1, 200)[:, None, None, None]
    lines = (positives[:, None] + shares * (positives[neighbours] - positives[:, None])).reshape(-1, 3)
    assert cdist(made, lines, "chebyshev").min(axis=1).max() < 0.7  # Rounded to whole values.
    assert len(np.unique(made, axis=0)) > 900


@pytest.mark.parametrize("is_nominal", [[True, False], [True, True]], ids=["mixed", "categories alone"])
def test_smote_invents_no_category_and_no_value_for_a_missing_one(is_nominal, tmp_path, rebalance):
    codes = np.vstack([np.random.default_rng(0).integers(1, 10, (500, 2)), [[1, 0], [9, 7], [9, 0]]]).astype(np.uint8)
    data = training_set(tmp_path, codes, (np.arange(503) >= 500).astype(np.uint8), is_nominal=np.array(is_nominal))
    assert set(map(tuple, rebalance("smote", data)[0][1].tolist())) == {(1, 0), (1, 7), (9, 0), (9, 7)}


def naive_fitness(positives, negatives, is_selected, scored, penalty):
    references = np.vstack([positives, negatives[is_selected]])

    def share_positive(rows):
        distances = cdist(rows, references, "sqeuclidean")
        return (np.where(distances > 0, distances, np.inf).argmin(axis=1) < len(positives)).mean()

    ratio = is_selected.sum() / len(positives)
    imbalance = abs(1 - (ratio if penalty == "linear" else 1 / ratio)) if ratio else 1
    return (share_positive(positives) * (1 - share_positive(scored))) ** 0.5 - 0.2 * imbalance


@pytest.mark.parametrize("penalty", ["linear", "inverse"])
@pytest.mark.parametrize("density", [0, 0.1, 0.6])
def test_both_fast_eus_fitnesses_equal_a_naive_twin(penalty, density, tmp_path, engine):
    rng = np.random.default_rng(0)
    labels = (np.arange(770) < 70).astype(np.uint8)
    codes = rng.integers(1, 6, (770, 4), np.uint8)  # With copies and equal distances.
    data = training_set(tmp_path, codes, labels, n_blocks=3)
    negatives, positives = (
        as_points(data.blocks.codes_in(range(n), y), data.positions) for y, n in enumerate((700, 70))
    )
    balance, selections = Balance(70, EusSettings(penalty=penalty)), random_bitsets(5, 700, density, rng)
    in_block, spread = BlockFitness(positives, negatives, balance), GlobalFitness.of(data, 0, 1, balance, engine)

    def expected(scored):
        return [naive_fitness(positives, negatives, flags, scored, penalty) for flags in as_flags(selections, 700)]

    assert_allclose(in_block(selections, 13), expected(negatives[3::10]))
    assert_allclose(spread(selections, 13), expected(negatives[210:280]))
    assert_allclose([in_block.final(selections), spread.final(selections)], [expected(negatives)] * 2)


@pytest.mark.parametrize("scheme", SCHEMES)
def test_eus_fits_the_training_rows_better_than_chance_does(scheme, make, rebalance):
    data = make(1500, 40)
    codes, (weights, _) = rebalance("eus", data, eus={"scheme": scheme})
    negatives, positives = (as_points(item, data.positions) for item in codes)
    chances = [np.random.default_rng(seed).permutation(1500) < 40 for seed in range(20)]
    evolved, *random = (
        naive_fitness(positives, negatives, each, negatives, "linear") for each in (weights > 0, *chances)
    )
    assert evolved > max(random)


def test_only_the_broadcast_scheme_uses_blocks_that_have_no_positive(make, rebalance):
    for scheme, n_used, lent_to in (("per_block", 5, 1), ("broadcast", 20, 20)):
        negatives, positives = rebalance("eus", make(4000, 5), blocks=20, eus={"scheme": scheme, "evaluations": 2000})[
            1
        ]
        assert np.count_nonzero(negatives.reshape(20, -1).any(axis=1)) == n_used
        assert set(positives) == {lent_to}


@pytest.mark.parametrize("least_share", [0, 0.5, 1])
@pytest.mark.parametrize("n_blocks", [1, 7, 200])
def test_small_blocks_hold_every_row_and_none_twice(least_share, n_blocks, make):
    blocks = make(1000, 130, 3).blocks
    small = SmallBlocks.of(blocks.totals, n_blocks, least_share)
    for label, total in enumerate(blocks.totals):
        spans, whole = [small.rows(block, label) for block in range(n_blocks)], blocks.codes_in(range(total), label)
        assert_array_equal(whole, np.vstack([blocks.codes(block, label) for block in range(4)]))
        assert {row % total for span in spans for row in span} == set(range(total))
        assert (
            min(total, int(least_share * (1000 // n_blocks))) <= min(map(len, spans)) <= max(map(len, spans)) <= total
        )
        assert_array_equal(blocks.codes_in(spans[-1], label), whole.take(np.array(spans[-1], int), axis=0, mode="wrap"))


def test_blocks_too_large_are_refused_with_the_number_needed():
    with pytest.raises(InputError, match=r"rebalance\.blocks is 2.*Raise it to 21"):
        count_blocks(np.array([1_000_000, 10]), 8000, 2, "rebalance.blocks")
