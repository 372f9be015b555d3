"""Tells a wrong clock from a backlog. A backlog catches up; a wrong clock stays wrong by the same amount."""

from dataclasses import dataclass, field
from datetime import UTC, datetime

WRONG_S = 300.0  # far more than any look is delayed, and far less than a time zone
STEADY_S = 45.0
ROUND_S = 60.0


def utc_datetime(time_s: float) -> datetime:
    """To the millisecond, as messages give it."""
    return datetime.fromtimestamp(round(time_s, 3), UTC)


@dataclass
class ClockSkewDetector:
    leads_s: dict[str, float] = field(default_factory=dict)
    """Put here how far ahead of us each clock was in its latest message."""
    _before_s: dict[str, float] = field(default_factory=dict)
    _steady_s: dict[str, float] = field(default_factory=dict)

    def steady(self) -> dict[str, float]:
        """Call it once a round. Gives the lead of each clock that has kept it over its last two rounds with news."""
        for name, lead_s in self.leads_s.items():
            if abs(lead_s - self._before_s.get(name, float("inf"))) < STEADY_S:
                self._steady_s[name] = lead_s
            else:
                self._steady_s.pop(name, None)
        self._before_s |= self.leads_s
        self.leads_s.clear()
        return dict(self._steady_s)

    def wrong(self) -> dict[str, float]:
        """One that is behind is wrong only beside a neighbour that is on time: last season's footage is valid."""
        steady = self.steady()
        live = any(abs(lead_s) < WRONG_S for lead_s in steady.values())
        return {name: lead_s for name, lead_s in steady.items() if lead_s > WRONG_S or (live and lead_s < -WRONG_S)}
