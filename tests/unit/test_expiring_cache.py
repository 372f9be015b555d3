from types import SimpleNamespace

from trapnest_api import expiring_cache


def test_what_a_barn_reported_is_forgotten_after_its_lifetime(monkeypatch):
    clock = SimpleNamespace(monotonic=lambda: 100)
    monkeypatch.setattr(expiring_cache, "time", clock)
    cache = expiring_cache.ExpiringCache(lifetime_s=15)
    cache.put("cam1", "a preview")
    assert (cache.get("cam1"), cache.get("cam2")) == ("a preview", None)
    clock.monotonic = lambda: 115
    assert cache.get("cam1") is None
