"""How often a deterrent may fire. Birds soon ignore one that is always going off, and neighbours do not."""

from dataclasses import dataclass
from datetime import date, datetime, tzinfo

from trapnest.site import Deterrent
from trapnest.site.zones import within_hours
from trapnest.zone_messages import Withheld


@dataclass
class Ration:
    """One deterrent's, whichever zones fire it."""

    fired_s: float | None = None
    day: date | None = None
    count: int = 0

    def fired_today(self, now_s: float, timezone: tzinfo) -> int:
        return self.count if self.day == datetime.fromtimestamp(now_s, timezone).date() else 0

    def refusal(self, deterrent: Deterrent, now_s: float, timezone: tzinfo) -> Withheld | None:
        pulse = (now_s + after_s for after_s in (*range(0, int(deterrent.pulse_s), 60), 0, deterrent.pulse_s))
        if any(within_hours(deterrent.quiet_hours, datetime.fromtimestamp(at_s, timezone)) for at_s in pulse):
            return "quiet_hours"
        if self.fired_today(now_s, timezone) >= deterrent.daily_limit:
            return "daily_limit"
        if self.fired_s is not None and abs(now_s - self.fired_s) < deterrent.pulse_s + deterrent.cooldown_s:
            return "cooling_down"  # either way round, since a clock may be set back
        return None

    def spend(self, now_s: float, timezone: tzinfo) -> None:
        self.count = self.fired_today(now_s, timezone) + 1
        self.fired_s, self.day = now_s, datetime.fromtimestamp(now_s, timezone).date()
