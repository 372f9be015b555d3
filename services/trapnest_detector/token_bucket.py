"""Limits how often the strong network runs, so that a cobweb or a windy day cannot take the whole processor."""

from dataclasses import dataclass, field
from enum import IntEnum


class Need(IntEnum):
    """How much a look needs the strong network."""

    NONE = 0
    ROUTINE = 1
    DECISIVE = 2
    CERTAIN = 3
    """It is counted at once, whatever that costs."""


@dataclass
class TokenBucket:
    """It goes by the time of the looks. Half of its tokens are kept for decisive ones."""

    capacity: int
    refill_s: float
    _spent: float = field(default=0, init=False)
    _time_s: float = field(default=0, init=False)

    def allows(self, need: Need, time_s: float) -> bool:
        kept = 0 if need is Need.DECISIVE else self.capacity / 2
        return need is not Need.NONE and self.capacity - self._spent_at(time_s) >= kept + 1

    def take(self, need: Need, time_s: float) -> bool:
        """Spends a token if it is allowed, and returns whether it was."""
        if allowed := self.allows(need, time_s):
            self.spend(time_s)
        return allowed

    def spend(self, time_s: float) -> None:
        self._spent = min(self._spent_at(time_s) + 1, self.capacity)
        self._time_s = time_s

    def _spent_at(self, time_s: float) -> float:
        return max(self._spent - abs(time_s - self._time_s) / self.refill_s, 0)
