import numpy as np
import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from rarebird.features.encoding import Encoding
from rarebird.io.records import adapter


def fit(values, labels=None):
    labels = np.arange(len(values)) % 2 if labels is None else labels
    return Encoding.fit(pa.table({"x": values}), labels.astype(np.uint8))


def encode(encoding, values):
    codes, notices = encoding.encode(pa.table({"x": values}))
    return codes[:, 0], notices.total()


def test_positives_in_the_top_half_percent_stay_separable():
    values = np.random.default_rng(0).lognormal(size=50_000)
    labels = values > np.quantile(values, 0.995)
    codes, _ = encode(fit(values, labels), values)
    assert codes[labels].min() > codes[~labels].max()


@given(st.lists(st.floats(), min_size=2, max_size=600))
def test_bins_keep_order_and_survive_json(values):
    values = np.array(values)
    encoding = adapter(Encoding).validate_json(adapter(Encoding).dump_json(fit(values)))
    assert_array_equal(encoding.features[0].edges, fit(values).features[0].edges)
    codes, n_infinite = encode(encoding, values)
    assert_array_equal(codes == 0, np.isnan(values))
    assert (np.diff(codes[codes > 0][np.argsort(values[codes > 0])].astype(int)) >= 0).all()
    assert codes.max() < encoding.n_codes[0] <= 256
    assert n_infinite == np.isinf(values).sum()


def test_zero_and_missing_are_distinct():
    codes, _ = encode(fit([0.0, 1.0, None, 0.0]), [0.0, None, float("nan")])
    assert codes.tolist() == [1, 0, 0]


def test_categories_keep_their_codes_and_unseen_ones_are_counted():
    encoding = fit(["b", "b", "a", "1", "true", "b"])
    codes, n_unknown = encode(encoding, [" a", "new", "b", "1.0", "TRUE", "B", "?", "new"])
    assert (codes.tolist(), n_unknown) == ([2, 0, 1, 3, 4, 1, 0, 0], 2)
    assert encode(encoding, [1, 2])[0].tolist() == [3, 0]
    assert encode(encoding, [True])[0].tolist() == [4]


def test_short_codes_that_differ_only_in_case_stay_distinct():
    assert len(set(encode(fit(["AA", "Aa", "aa", "AA"]), ["AA", "Aa", "aa", "aA"])[0])) == 4


def test_of_too_many_categories_the_rare_class_s_are_kept():
    values = [f"common {i % 1000}" for i in range(10_000)] + ["telling"] * 5
    assert encode(fit(values, np.arange(10_005) >= 10_000), ["telling"])[0] == 1
