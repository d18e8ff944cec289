import numpy as np
import pytest

from lutui.traces import keys


@pytest.mark.parametrize("odd", ["007", "+7", "-0", "+07", " 7", "7 ", "7.0", "7e0", "9" * 19, ""])
def test_the_cache_of_whole_numbers_changes_no_key(monkeypatch, odd):
    monkeypatch.setattr(keys, "MANY_KEYS", 0)
    monkeypatch.setattr(keys, "CACHE_SLOTS", 13)
    rng, bulk = np.random.default_rng(0), keys.BulkNumbering(["reserved"])
    for extra in ([], ["00", "07", "007"], [odd], [], [odd, "00", "07", "007"]):
        batch = [*map(str, rng.integers(40, size=200)), *extra]
        assert bulk.names(bulk.number(batch)) == [key.strip() for key in batch]
