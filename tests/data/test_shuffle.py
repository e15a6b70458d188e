import numpy as np
import pytest

from rarebird.data import shuffle
from rarebird.data.shuffle import Shuffle
from rarebird.io.location import Location


@pytest.mark.parametrize(("n_items", "n_partitions", "spill_bytes"), [(1, 1, 10**6), (9, 300, 10**6), (40, 7, 500)])
def test_every_record_reaches_its_home_once(n_items, n_partitions, spill_bytes, engine, tmp_path, monkeypatch):
    monkeypatch.setattr(shuffle, "_SPILL_BYTES", spill_bytes)
    rng = np.random.default_rng(n_items)
    items = [rng.integers(10**6, size=rng.choice([0, 1, 90])) for _ in range(n_items)]
    numbers = np.concatenate(items)
    by_remainder = Shuffle(numbers.dtype, numbers.size, n_partitions, lambda each: (each, each % n_partitions))
    found = by_remainder.run(
        items, lambda partition, each: (partition, sorted(each)), Location.of(tmp_path / "spills"), engine
    )
    assert found == [
        (partition, sorted(numbers[numbers % n_partitions == partition])) for partition in range(n_partitions)
    ]
    assert not any(tmp_path.iterdir())
