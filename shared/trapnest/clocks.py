"""Tells a wrong clock from a backlog. A backlog catches up; a wrong clock stays wrong by the same amount."""

from dataclasses import dataclass, field
from datetime import UTC, datetime

MAX_CLOCK_SKEW_S = 300.0  # far more than any look is delayed, and far less than a time zone
STEADY_S = 45.0  # a lead that moves by less than this in a round is not a backlog that is catching up
CLOCK_CHECK_S = 60.0  # between two checks of the clocks


def utc_datetime(time_s: float) -> datetime:
    """Returns seconds since 1970 as a datetime, to the millisecond, as messages give it."""
    return datetime.fromtimestamp(round(time_s, 3), UTC)


@dataclass
class ClockSkewDetector:
    """Finds the clocks whose offset from ours stays the same from one check to the next."""

    leads_s: dict[str, float] = field(default_factory=dict)
    """How far ahead of us each clock was in its latest message. The caller fills it in between checks."""
    _previous_leads_s: dict[str, float] = field(default_factory=dict)
    _steady_leads_s: dict[str, float] = field(default_factory=dict)

    def steady(self) -> dict[str, float]:
        """Returns the lead of each clock that kept it over the last two checks that it had. Call it once a round."""
        for name, lead_s in self.leads_s.items():
            previous_s = self._previous_leads_s.get(name)
            if previous_s is not None and abs(lead_s - previous_s) < STEADY_S:
                self._steady_leads_s[name] = lead_s
            else:
                self._steady_leads_s.pop(name, None)
        self._previous_leads_s |= self.leads_s
        self.leads_s.clear()
        return dict(self._steady_leads_s)

    def wrong(self) -> dict[str, float]:
        """Works as `steady` does, but returns only the wrong clocks.

        One that is behind is wrong only beside a neighbour that is on time, since last season's footage is valid.
        """
        steady = self.steady()
        one_is_on_time = any(abs(lead_s) < MAX_CLOCK_SKEW_S for lead_s in steady.values())
        if one_is_on_time:
            return {name: lead_s for name, lead_s in steady.items() if abs(lead_s) > MAX_CLOCK_SKEW_S}
        return {name: lead_s for name, lead_s in steady.items() if lead_s > MAX_CLOCK_SKEW_S}
