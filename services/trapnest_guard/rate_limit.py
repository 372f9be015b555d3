"""Limits how often a deterrent fires. Birds soon ignore one that is always going off, and neighbours do not."""

from dataclasses import dataclass
from datetime import date, datetime, tzinfo

from trapnest.site import Deterrent
from trapnest.site.zones import within_hours
from trapnest.zone_messages import Withheld

MINUTE_S = 60  # quiet hours are whole minutes, so one check in each minute of a pulse finds any that it meets


@dataclass
class RateLimit:
    """The cool-down and daily limit of one deterrent, shared by all zones that fire it. It is saved in Redis."""

    fired_s: float | None = None
    day: date | None = None
    count: int = 0
    """The pulses on `day`."""

    def fired_today(self, now_s: float, timezone: tzinfo) -> int:
        today = datetime.fromtimestamp(now_s, timezone).date()
        return self.count if self.day == today else 0

    def reason_to_withhold(self, deterrent: Deterrent, now_s: float, timezone: tzinfo) -> Withheld | None:
        """Returns why the deterrent may not fire now, or None if it may."""
        if _pulse_meets_quiet_hours(deterrent, now_s, timezone):
            return "quiet_hours"
        if self.fired_today(now_s, timezone) >= deterrent.daily_limit:
            return "daily_limit"
        if self._is_cooling_down(deterrent, now_s):
            return "cooling_down"
        return None

    def record_pulse(self, now_s: float, timezone: tzinfo) -> None:
        self.count = self.fired_today(now_s, timezone) + 1
        self.fired_s = now_s
        self.day = datetime.fromtimestamp(now_s, timezone).date()

    def _is_cooling_down(self, deterrent: Deterrent, now_s: float) -> bool:
        if self.fired_s is None:
            return False
        since_s = abs(now_s - self.fired_s)  # either way round, since a clock may be set back
        return since_s < deterrent.pulse_s + deterrent.cooldown_s


def _pulse_meets_quiet_hours(deterrent: Deterrent, start_s: float, timezone: tzinfo) -> bool:
    offsets_s = [0, *range(MINUTE_S, int(deterrent.pulse_s), MINUTE_S), deterrent.pulse_s]
    moments = (datetime.fromtimestamp(start_s + offset_s, timezone) for offset_s in offsets_s)
    return any(within_hours(deterrent.quiet_hours, moment) for moment in moments)
