"""The flock's laying curve."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import date
from typing import NamedTuple

from pydantic import BaseModel, Field

from trapnest_api.records.watch import MOSTLY, ObservedTime, days_from


class Cohort(NamedTuple):
    """Layers who are watched in the same places, and whose time on record is the same."""

    watch: ObservedTime
    first_day: date
    last_day: date
    birds: int


class FlockDay(BaseModel):
    day: date
    seen: int = 0
    inferred: int = 0
    confirmed: int = 0
    unread: int = Field(0, description="Eggs, among those three, whose layer's band was not read")
    floor: int = Field(0, description="Eggs found on the floor. They count in both rates")
    hens: int = Field(0, description="Layers alive")
    housed: int = Field(0, description="Layers alive, and those who have departed since they came on record")
    observed: float | None = Field(None, description="The share of the day that was observed")
    hen_day: float | None = Field(None, description="Eggs for each layer alive. Null on a day that was mostly blind")
    hen_housed: float | None = Field(None, description="Eggs for each layer housed")


def laying_curve(days: Iterable[FlockDay], cohorts: Iterable[Cohort], with_inferred: bool) -> list[FlockDay]:
    """Fills in the layers and the rates. Both rates are for the time that was observed."""
    curve = {day.day: day for day in days}
    watched: dict[date, float] = defaultdict(float)
    hens: Counter[date] = Counter()
    housed: Counter[date] = Counter()
    for watch, changes in _changes(cohorts).items():
        alive = came = 0
        for day in days_from(watch.first, watch.last):
            arrivals, departures = changes.get(day, (0, 0))
            alive, came = alive + arrivals, came + arrivals
            if day in curve and day in watch.shares:
                hens[day] += alive
                housed[day] += came
                watched[day] += alive * watch.shares[day]
            alive -= departures
    for day, row in curve.items():
        row.hens, row.housed = hens[day], housed[day]
        if row.hens:
            row.observed = round(share := watched[day] / row.hens, 3)
            if share >= MOSTLY:
                eggs = (row.seen + row.confirmed + row.inferred * with_inferred) / share + row.floor
                row.hen_day, row.hen_housed = round(eggs / row.hens, 4), round(eggs / row.housed, 4)
    return list(curve.values())


def _changes(cohorts: Iterable[Cohort]) -> dict[ObservedTime, dict[date, list[int]]]:
    """For each watch and day, the layers whose first day it is, and those whose last."""
    changes: dict[ObservedTime, dict[date, list[int]]] = {}
    for watch, first_day, last_day, birds in cohorts:
        for side, day in enumerate((first_day, last_day)):
            changes.setdefault(watch, {}).setdefault(day, [0, 0])[side] += birds
    return changes
