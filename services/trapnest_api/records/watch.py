"""How much of each farm day was observed. An outage is not a day with no eggs."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from datetime import date, datetime, time, timedelta, tzinfo
from itertools import accumulate, pairwise
from typing import NamedTuple

from trapnest.site import Barn

LONGEST_QUIET_D = 14  # with no visit to any nest of a barn that is in use
MOSTLY = 0.5  # a day that was observed less than this shows nothing about a bird who did not lay


class Outage(NamedTuple):
    kind: str
    device: str
    start_s: float
    end_s: float
    nest: str | None = None
    """The one nest that a camera was blind to, if it saw the others."""


class ObservedTime:
    """The observed share of each day, where a bird lives."""

    def __init__(self, places: Iterable[Mapping[date, float]]) -> None:
        self.shares: dict[date, float] = {}
        for place in places:
            self.shares |= {day: max(share, self.shares.get(day, 0)) for day, share in place.items()}
        self.first, self.last = min(self.shares, default=date.max), max(self.shares, default=date.min)
        days = list(days_from(self.first, self.last))
        self._observed = [0.0, *accumulate(self.shares.get(day, 0) for day in days)]
        self._recorded = [0, *accumulate(day in self.shares for day in days)]

    def observed_d(self, first: date, last: date) -> float:
        start, end = self._span(first, last)
        return self._observed[end] - self._observed[start]

    def recorded_d(self, first: date, last: date) -> int:
        """The days on which a record was being kept at all."""
        start, end = self._span(first, last)
        return self._recorded[end] - self._recorded[start]

    def saw_run(self, length_d: int, after: date, before: date) -> bool:
        """Whether so many days in a row were mostly observed, strictly between these two."""
        run = 0
        for offset in range(1, (before - after).days):
            run = run + 1 if self.shares.get(after + timedelta(offset), 0) >= MOSTLY else 0
            if run >= length_d:
                return True
        return False

    def _span(self, first: date, last: date) -> tuple[int, int]:
        first, last = max(first, self.first), min(last, self.last)
        return ((first - self.first).days, (last - self.first).days + 1) if first <= last else (0, 0)


def days_from(first: date, last: date) -> Iterator[date]:
    return (first + timedelta(offset) for offset in range((last - first).days + 1))


def days_on_record(visited: Iterable[date]) -> set[date]:
    """From a barn's first visit to its last, without the times when it stood empty or switched off."""
    days = set(visited)
    for before, after in pairwise(sorted(days)):
        if (after - before).days <= LONGEST_QUIET_D:
            days.update(days_from(before, after))
    return days


def midnight(day: date, zone: tzinfo) -> datetime:
    return datetime.combine(day, time(), zone)


def observed_shares(
    barn: Barn | None, outages: Iterable[Outage], days: Iterable[date], zone: tzinfo
) -> dict[date, float]:
    """A nest is observed while both its camera and its reader work. A day may be 23 or 25 hours long."""
    shares = dict.fromkeys(days, 1.0)
    if not shares or barn is None:
        return shares
    first, last, nests = min(shares), max(shares), len(barn.nests)
    for start_s, end_s in _blind_spans(barn, outages):
        began, ended = (datetime.fromtimestamp(moment, zone).date() for moment in (start_s, end_s))
        for day in days_from(max(began, first), min(ended, last)):
            dawn_s, dusk_s = (midnight(day + timedelta(offset), zone).timestamp() for offset in (0, 1))
            if day in shares:
                shares[day] -= (min(end_s, dusk_s) - max(start_s, dawn_s)) / (dusk_s - dawn_s) / nests
    return {day: max(0.0, round(share, 2)) for day, share in shares.items()}


def _blind_spans(barn: Barn, outages: Iterable[Outage]) -> Iterator[tuple[float, float]]:
    """For each nest, the times when either of its devices was out, with no moment given twice."""
    served = {("camera", camera.id): [nest.id for nest in camera.nests] for camera in barn.cameras}
    served |= {("reader", nest.id): [nest.id] for nest in barn.nests}
    reached_s: dict[str, float] = defaultdict(float)
    for outage in sorted(outages, key=lambda outage: outage.start_s):
        for nest in served.get((outage.kind, outage.device), ()):
            if outage.nest in (None, nest) and outage.end_s > (start_s := max(outage.start_s, reached_s[nest])):
                reached_s[nest] = outage.end_s
                yield start_s, outage.end_s
