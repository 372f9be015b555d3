"""A bird's traits from her eggs, for the app and for `trapnest traits` alike. docs/reference/traits.md defines each."""

from cmath import phase, rect
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from datetime import date, datetime, timedelta, tzinfo
from itertools import pairwise
from math import tau
from typing import Any, NamedTuple

from pydantic import BaseModel, Field

from trapnest.messages import Basis
from trapnest_api.flock.bird import Bird
from trapnest_api.records.species import Biology
from trapnest_api.records.watch import ObservedTime

SETTLING_D = 7  # a bird who lays so soon after the nests are first watched was probably laying before


class Laying(NamedTuple):
    """A visit, or a row of an egg file."""

    day: date
    time: datetime | None
    """On the farm's clock."""
    eggs: int
    basis: Basis
    nest: str | None = None
    sat_s: float | None = None


class SetEgg(NamedTuple):
    day: date
    fertile: bool | None
    hatched: bool | None


class Season(NamedTuple):
    first_day: date = date.min
    last_day: date = date.max


WHOLE_RECORD = Season()


class Traits(BaseModel):
    """Null is unknown."""

    eggs: int | None = Field(None, description="Egg number. Null for a male, and for a bird who was not observed")
    seen: int = 0
    inferred: int = Field(0, description="Given even where they are left out of `eggs` and of the other traits")
    confirmed: int = 0
    first_day: date | None = Field(None, description="The start of her time on record as a layer")
    last_day: date | None = None
    days: int = Field(0, description="Her days on record")
    days_observed: float = Field(0, description="Those days, less blind time")
    laying_rate: float | None = Field(None, description="Eggs for each day observed")
    first_egg: date | None = None
    last_egg: date | None = None
    age_at_first_egg_d: int | None = None
    clutches: int | None = None
    mean_clutch: float | None = None
    longest_clutch: int | None = None
    pauses: int | None = None
    mean_pause_d: float | None = None
    longest_pause_d: float | None = None
    laying_interval_h: float | None = Field(None, description="From egg to egg within clutches")
    time_of_lay_h: float | None = Field(None, description="On the farm's clock: 6.5 is half past six")
    time_in_nest_min: float | None = Field(None, description="The mean length of her laying visits")
    favourite_nest: str | None = None
    nest_preference: float | None = Field(None, description="The share of her eggs that she laid there")
    eggs_set: int = 0
    fertility: float | None = Field(None, description="The fertile share of the set eggs that were checked")
    hatchability: float | None = Field(None, description="The hatched share of the fertile eggs whose end is known")


def visit_laying(
    start_s: float, end_s: float | None, eggs: int, basis: Basis, nest: str | None, zone: tzinfo
) -> Laying:
    """The egg belongs to the day on which she came. She hides the moment, so the middle of her stay stands for it."""
    came = datetime.fromtimestamp(start_s, zone)
    if end_s is None:
        return Laying(came.date(), came, eggs, basis, nest)
    return Laying(came.date(), datetime.fromtimestamp((start_s + end_s) / 2, zone), eggs, basis, nest, end_s - start_s)


def places_watching(bird: Bird, own: Collection[str], barns: Collection[str], files: Collection[str]) -> frozenset[str]:
    """Where her record comes from.

    Readers would have noticed a banded bird, so her absence from the nests is an observation. Her absence from a
    file is one only where her dates show that she was on the farm.
    """
    places = set(own)
    if not own and (bird.hatched or bird.arrived) and not bird.ancestor:
        places.update(files)
    if bird.band and places.isdisjoint(barns):
        places.update(barns)
    return frozenset(places)


def traits_of(
    bird: Bird,
    layings: Iterable[Laying],
    watch: ObservedTime,
    biology: Biology,
    *,
    set_eggs: Iterable[SetEgg] = (),
    season: Season = WHOLE_RECORD,
    with_inferred: bool = False,
) -> Traits:
    ever = sorted((laying for laying in layings if laying.eggs), key=_order)
    in_season = [laying for laying in ever if season.first_day <= laying.day <= season.last_day]
    values = _hatching([egg for egg in set_eggs if season.first_day <= egg.day <= season.last_day])
    if bird.sex != "female" and not ever:
        return Traits(**values)
    for laying in in_season:
        values[laying.basis] = values.get(laying.basis, 0) + laying.eggs
    values |= _time_on_record(bird, ever, watch, biology, season)
    counted = [laying for laying in in_season if with_inferred or laying.basis != "inferred"]
    eggs = sum(laying.eggs for laying in counted)
    if observed_d := values.get("days_observed"):
        values |= {"eggs": eggs, "laying_rate": eggs / observed_d, "clutches": 0}
    if counted:
        values |= {"eggs": eggs, "first_egg": counted[0].day, "last_egg": counted[-1].day}
        values |= _rhythm(counted, watch, biology) | _habits(counted)
        first_egg = next(laying for laying in ever if with_inferred or laying.basis != "inferred")
        values["age_at_first_egg_d"] = _age_at_first_egg(bird, first_egg, watch, biology)
    return Traits(**{name: round(value, 3) if isinstance(value, float) else value for name, value in values.items()})


def _order(laying: Laying) -> tuple[date, float]:
    return laying.day, laying.time.timestamp() if laying.time else 0


def _time_on_record(
    bird: Bird, ever: list[Laying], watch: ObservedTime, biology: Biology, season: Season
) -> dict[str, Any]:
    first = max(bird.hatched + timedelta(biology.grown_d) if bird.hatched else date.min, bird.arrived or date.min)
    last = bird.departed or date.max
    if ever:
        first, last = min(first, ever[0].day), max(last, ever[-1].day)
    first, last = max(first, watch.first, season.first_day), min(last, watch.last, season.last_day)
    if first > last:
        return {}
    days, observed_d = watch.recorded_d(first, last), watch.observed_d(first, last)
    return {"first_day": first, "last_day": last, "days": days, "days_observed": observed_d}


def _age_at_first_egg(bird: Bird, first_egg: Laying, watch: ObservedTime, biology: Biology) -> int | None:
    """Unknown where her record began too late: a season after she was grown, or with the nests finding her in lay."""
    if bird.hatched is None:
        return None
    missed_d = (watch.first - bird.hatched).days - biology.grown_d
    in_lay = first_egg.sat_s is not None and (first_egg.day - watch.first).days < SETTLING_D
    return None if missed_d > (0 if in_lay else 365) else (first_egg.day - bird.hatched).days


def _rhythm(layings: Sequence[Laying], watch: ObservedTime, biology: Biology) -> dict[str, Any]:
    clutches, pauses_d, intervals_h = [layings[0].eggs], [], []
    for before, laying in pairwise(layings):
        apart_d = (laying.day - before.day).days
        if apart_d <= biology.egg_every_d:
            timed = laying.time and before.time
            if hours := (_order(laying)[1] - _order(before)[1]) / 3600 if timed else apart_d * 24:
                intervals_h.append(hours)
        elif watch.saw_run(biology.egg_every_d, before.day, laying.day):
            clutches.append(0)
            pauses_d.append(watch.observed_d(before.day + timedelta(1), laying.day - timedelta(1)))
        clutches[-1] += laying.eggs
    return {
        "clutches": len(clutches),
        "mean_clutch": _mean(clutches),
        "longest_clutch": max(clutches),
        "pauses": len(pauses_d),
        "mean_pause_d": _mean(pauses_d),
        "longest_pause_d": max(pauses_d, default=None),
        "laying_interval_h": _mean(intervals_h),
    }


def _habits(layings: Sequence[Laying]) -> dict[str, Any]:
    nests: Counter[str] = Counter()
    for laying in layings:
        if laying.nest:
            nests[laying.nest] += laying.eggs
    favourite = min(nests, key=lambda nest: (-nests[nest], nest), default=None)
    return {
        "time_of_lay_h": _mean_hour([laying.time for laying in layings if laying.time]),
        "time_in_nest_min": _mean([laying.sat_s / 60 for laying in layings if laying.sat_s is not None]),
        "favourite_nest": favourite,
        "nest_preference": favourite and nests[favourite] / nests.total(),
    }


def _mean_hour(times: Sequence[datetime]) -> float | None:
    """Around the clock's face, so that 23:00 and 01:00 give midnight and not noon."""
    pull = sum(rect(1, (time.hour + time.minute / 60 + time.second / 3600) / 24 * tau) for time in times)
    return round(phase(pull) / tau * 24, 3) % 24 if abs(pull) > 1e-9 else None


def _hatching(eggs: Sequence[SetEgg]) -> dict[str, Any]:
    return {
        "eggs_set": len(eggs),
        "fertility": _mean([egg.fertile for egg in eggs if egg.fertile is not None]),
        "hatchability": _mean([egg.hatched for egg in eggs if egg.fertile and egg.hatched is not None]),
    }


def _mean(values: Sequence[float]) -> float | None:
    return sum(values) / len(values) if values else None
