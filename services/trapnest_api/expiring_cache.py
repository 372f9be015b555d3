"""A time-to-live cache for what barns report, so that an old report is not taken for a live one."""

import time
from typing import Generic, TypeVar

KeyT = TypeVar("KeyT")
ValueT = TypeVar("ValueT")


class ExpiringCache(Generic[KeyT, ValueT]):
    """The latest value under each key, for a limited time. One thread may write while any others read."""

    def __init__(self, lifetime_s: float) -> None:
        self._lifetime_s = lifetime_s
        self._entries: dict[KeyT, tuple[float, ValueT]] = {}
        """The time at which each value expires, and the value."""

    def put(self, key: KeyT, value: ValueT) -> None:
        """Stores a value, and lets go of the expired ones, which may hold pictures."""
        now_s = time.monotonic()
        self._entries[key] = (now_s + self._lifetime_s, value)
        for expired in [each for each, (expires_s, _) in self._entries.items() if expires_s <= now_s]:
            del self._entries[expired]

    def get(self, key: KeyT) -> ValueT | None:
        expires_s, value = self._entries.get(key, (0.0, None))
        return value if time.monotonic() < expires_s else None
