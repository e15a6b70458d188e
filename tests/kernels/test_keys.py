import re
from collections import Counter

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from rarebird.io.parsing.spellings import hash_strings, string_buffers
from rarebird.kernels.keys import KeyIndex, merge_amounts, number_keys
from rarebird.kernels.residuals import held_out_steps
from rarebird.kernels.terms import find_terms

KEYS = st.lists(st.sampled_from([0, 1, 2**24, 2**63, 2**64 - 1]) | st.integers(0, 2**64 - 1), max_size=60)


@given(KEYS)
def test_keys_are_numbered_as_they_come(keys):
    distinct, places = number_keys(np.array(keys, np.uint64))
    assert distinct.tolist() == list(dict.fromkeys(keys))
    assert distinct[places].tolist() == keys


@given(KEYS, KEYS)
def test_a_key_is_found_in_its_place_or_past_the_last(known, wanted):
    known, wanted = sorted(set(known)), wanted + known
    found = KeyIndex(np.array(known, np.uint64)).find(np.array(wanted, np.uint64))
    assert found.tolist() == [known.index(key) if key in known else len(known) for key in wanted]


@pytest.mark.parametrize("n_keys", [0, 50, 5000])
@pytest.mark.parametrize("most_slots", [64, 2**19])
def test_amounts_add_up_by_key_and_tag_however_few_are_merged(n_keys, most_slots, monkeypatch):
    monkeypatch.setattr("rarebird.kernels.keys._MOST_SLOTS", most_slots)
    rng, naive, found = np.random.default_rng(0), Counter(), Counter()
    keys, amounts = rng.integers(300, size=(2, n_keys), dtype=np.uint64) << 16
    tags = rng.integers(1, 4, n_keys, np.uint16)
    for key, tag, amount in zip(keys.tolist(), tags.tolist(), amounts.tolist(), strict=True):
        naive[key + tag] += amount
    for address, amount in (merged := merge_amounts(keys, tags, amounts)).tolist():
        found[address] += amount
    assert found == naive
    assert len(merged) == len(naive) or most_slots < 2 * len(naive)


@pytest.mark.parametrize("is_forward", [False, True])
def test_a_row_s_step_comes_from_its_key_in_other_or_earlier_folds(is_forward):
    rng = np.random.default_rng(0)
    places, folds = rng.integers(40, size=200, dtype=np.int32), np.sort(rng.choice([0, 1, 3], 200))
    slopes, curvatures = rng.normal(size=200), rng.random(200)
    steps, counts = held_out_steps(places, 40, np.searchsorted(folds, range(5)), is_forward, slopes, curvatures)
    is_seen = (places[:, None] == places) & (folds[:, None] > folds if is_forward else folds[:, None] != folds)
    assert counts.tolist() == is_seen.sum(axis=1).tolist()
    assert_allclose(steps, is_seen @ slopes / (is_seen @ curvatures + 4), atol=1e-12)


@given(st.lists(st.lists(st.text("abé€😀0", min_size=1, max_size=6), max_size=5), max_size=4))
def test_the_terms_are_short_runs_words_and_pairs_of_words(texts):
    texts = ["".join(f" {word}" for word in words) + " " for words in texts]
    text, offsets = string_buffers(pa.array(texts, pa.string()))
    hashes, starts, stops, bounds = find_terms(text, offsets)
    terms = [text[start:stop].tobytes().decode() for start, stop in zip(starts, stops, strict=True)]
    assert hashes.tolist() == hash_strings(pa.array(terms, pa.string())).tolist()
    for i, whole in enumerate(texts):
        patterns = [*(f".{{{n}}}" for n in range(1, 5)), r" \S+ ", r" \S+ \S+ "]
        naive = {term for pattern in patterns for term in re.findall(f"(?=({pattern}))", whole)}
        assert set(terms[bounds[i] : bounds[i + 1]]) == naive
