"""Rate-limits the strong network, so that a cobweb or a windy day cannot take the whole processor."""

from dataclasses import dataclass, field
from enum import IntEnum


class LookPriority(IntEnum):
    """How much a look needs the strong network."""

    NONE = 0
    ROUTINE = 1
    """It gets the strong network while the bucket is more than half full."""
    DECISIVE = 2
    """A visit's egg count or a warning rests on it, so it may empty the bucket."""
    MANDATORY = 3
    """It is counted at once, whatever that costs."""


@dataclass
class TokenBucket:
    """A token bucket that goes by the time of the looks. Half of its tokens are reserved for decisive ones."""

    capacity: int
    refill_s: float
    """The time in which one token comes back."""
    _spent: float = field(default=0, init=False)
    _last_spend_s: float = field(default=0, init=False)

    def allows(self, priority: LookPriority, time_s: float) -> bool:
        if priority is LookPriority.NONE:
            return False
        reserved = 0 if priority is LookPriority.DECISIVE else self.capacity / 2
        return self.capacity - self._spent_at(time_s) >= reserved + 1

    def take(self, priority: LookPriority, time_s: float) -> bool:
        """Spends a token if it is allowed, and returns whether it was."""
        if allowed := self.allows(priority, time_s):
            self.spend(time_s)
        return allowed

    def spend(self, time_s: float) -> None:
        self._spent = min(self._spent_at(time_s) + 1, self.capacity)
        self._last_spend_s = time_s

    def _spent_at(self, time_s: float) -> float:
        refilled = abs(time_s - self._last_spend_s) / self.refill_s
        return max(self._spent - refilled, 0)
