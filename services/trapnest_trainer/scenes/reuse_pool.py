"""Reuses things that are slow to make, from a bounded pool that is renewed little by little."""

from collections import deque
from collections.abc import Callable
from typing import Generic, TypeVar

from trapnest_trainer.randomness import Rng

ItemT = TypeVar("ItemT")

WARM_UP_ATTEMPTS = 8  # the first takes all make something new, so that there is some variety to reuse


class ReusePool(Generic[ItemT]):
    """The latest items from `make`, which may fail by returning None. Each is taken about `mean_uses` times."""

    def __init__(self, make: Callable[[], ItemT | None], rng: Rng, *, mean_uses: float, capacity: int) -> None:
        self._make = make
        self._rng = rng
        self._mean_uses = mean_uses
        self._items: deque[ItemT] = deque(maxlen=capacity)
        self._attempts = 0

    def take(self) -> ItemT | None:
        """Returns a new item or a random earlier one. It is None only while `make` has given nothing."""
        if self._is_time_for_new():
            self._attempts += 1
            item = self._make()
            if item is not None:
                self._items.append(item)
                return item
        if not self._items:
            return None
        return self._items[self._rng.integers(len(self._items))]

    def _is_time_for_new(self) -> bool:
        return self._attempts < WARM_UP_ATTEMPTS or self._rng.random() * self._mean_uses < 1
