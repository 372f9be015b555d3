"""The same observation, at the same time and on the same topic, counts once however often it is delivered."""

from collections import deque
from collections.abc import Iterable

MEMORY = 100_000  # messages: all that one core can carry between two of the broker's saves


class Deduplicator:
    def __init__(self, marks: Iterable[int] = ()) -> None:
        self._order = deque(marks)
        self._known = set(self._order)

    def is_new(self, mark: int) -> bool:
        """`mark` is a 64-bit hash of the message."""
        if mark in self._known:
            return False
        self._known.add(mark)
        self._order.append(mark)
        if len(self._order) > MEMORY:
            self._known.discard(self._order.popleft())
        return True
