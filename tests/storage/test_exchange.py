import numpy as np
import pytest

from rarebird.storage import exchange
from rarebird.storage.exchange import Exchange
from rarebird.storage.location import Location


@pytest.mark.parametrize(("n_items", "n_homes", "spill_bytes"), [(1, 1, 10**6), (9, 300, 10**6), (40, 7, 500)])
def test_every_record_reaches_its_home_once(n_items, n_homes, spill_bytes, engine, tmp_path, monkeypatch):
    monkeypatch.setattr(exchange, "_SPILL_BYTES", spill_bytes)
    rng = np.random.default_rng(n_items)
    items = [rng.integers(10**6, size=rng.choice([0, 1, 90])) for _ in range(n_items)]
    numbers = np.concatenate(items)
    by_remainder = Exchange(numbers.dtype, numbers.size, n_homes, lambda own: (own, own % n_homes))
    found = by_remainder.run(items, lambda home, own: (home, sorted(own)), Location.of(tmp_path / "spills"), engine)
    assert found == [(home, sorted(numbers[numbers % n_homes == home])) for home in range(n_homes)]
    assert not any(tmp_path.iterdir())
