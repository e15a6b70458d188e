import numpy as np
import pytest
from numpy.testing import assert_array_equal

from rarebird.methods import registry
from rarebird.methods.settings import RebalanceSettings
from tests.support import training_set


@pytest.fixture
def blocks(tmp_path):
    labels = (np.arange(10_000) < 217).astype(np.uint8)
    return training_set(tmp_path, np.ones((10_000, 1), np.uint8), labels, n_blocks=4).blocks


def weigh(name, blocks, ratio):
    sampler, settings = registry.load(registry.SAMPLERS, name), RebalanceSettings(ratio=ratio)
    by_block = [sampler(blocks, block, settings, np.random.default_rng(block)) for block in range(4)]
    return [np.concatenate(own) for own in zip(*by_block, strict=True)]


@pytest.mark.parametrize("name", registry.SAMPLERS)
@pytest.mark.parametrize("ratio", [50, 100, "130 %"])
def test_it_reaches_the_ratio_keeps_every_positive_and_repeats(name, ratio, blocks):
    negatives, positives = weigh(name, blocks, ratio)
    assert (negatives.size, positives.size) == (9783, 217)
    assert positives.min() >= 1
    assert 100 * positives.sum() / negatives.sum() == pytest.approx(float(str(ratio).strip("%")), rel=0.03)
    assert_array_equal(np.r_[negatives, positives], np.concatenate(weigh(name, blocks, ratio)))


def test_oversampling_keeps_the_fraction_of_its_rate_and_leaves_negatives(blocks):
    negatives, positives = weigh("ros", blocks, 130)
    assert set(negatives) == {1}
    assert set(positives) == {58, 59}  # 1.3 × 9783 / 217 = 58.6


def test_undersampling_only_drops_negatives(blocks):
    negatives, positives = weigh("rus", blocks, 100)
    assert (set(negatives), set(positives)) == ({0, 1}, {1})
