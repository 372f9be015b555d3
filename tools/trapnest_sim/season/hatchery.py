"""Makes up the season's daily collections, its weekly settings, and the goslings who have been enrolled."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta
from random import Random
from typing import Any, NamedTuple

from trapnest.breeding.bird import Bird
from trapnest.breeding.egg_codes import new_code
from trapnest.messages import Visit
from trapnest_sim.season.laying import SIMULATED

_COLLECTED_AT_H = 17
_LAST_SET_AGO_D = 2
_CANDLED_D = 7  # after setting
_HATCH_D = 30
_EGG_MEAN_G = 152
_EGG_SD_G = 11
_GOSLINGS_ENROLLED = 40

# Chances, for each egg.
_FLOOR_EGG_CHANCE = 0.02
_MIXED_CHANCE = 0.2  # that it cannot be told from the eggs of other geese in its nest
_CRACKED_CHANCE = 0.03
_FERTILE_CHANCE = 0.86
_HATCH_CHANCE = 0.8  # if it is fertile

Row = dict[str, Any]
EggOrigins = list[Visit | None]
"""For each egg of one collection, the visit in which it was laid, or None for an egg on the floor."""


class HatcheryRows(NamedTuple):
    """Rows for the tables of these names, and the goslings to enrol."""

    collections: list[Row]
    eggs: list[Row]
    incubations: list[Row]
    goslings: list[Bird]


def make_hatchery_rows(visits: Sequence[Visit], end: datetime, rng: Random) -> HatcheryRows:
    """Returns what becomes of the eggs of these visits, up to `end`."""
    collections = []
    eggs = []
    for number, ((time, nest), origins) in enumerate(_eggs_by_collection(visits, end, rng).items(), 1):
        place = {"barn": visits[0].barn, "nest": nest}
        tally = {"taken": len(origins), "left": 0, "blind": False}
        collections.append({"id": number, "time": time, "author": SIMULATED, **place, **tally})
        for origin in origins:
            eggs.append(_egg(number, time, rng) | place | _parentage(origin, origins, rng))
    incubations = [_incubation(egg, end, rng) for egg in eggs if _is_set(egg, end)]
    return HatcheryRows(collections, eggs, incubations, _enrol_goslings(incubations))


def _eggs_by_collection(
    visits: Sequence[Visit], end: datetime, rng: Random
) -> dict[tuple[datetime, str | None], EggOrigins]:
    """Groups the eggs by the time and nest of their collection. The floor is the nest None."""
    origins: dict[tuple[datetime, str | None], EggOrigins] = defaultdict(list)
    for visit in visits:
        if visit.eggs and visit.end:
            time = min(end, _next_collection(visit.end))
            origins[time, visit.nest].append(visit)
            if rng.random() < _FLOOR_EGG_CHANCE:
                origins[time, None].append(None)
    return origins


def _next_collection(after: datetime) -> datetime:
    same_day = after.replace(hour=_COLLECTED_AT_H, minute=0, second=0, microsecond=0)
    if same_day < after:
        return same_day + timedelta(days=1)
    return same_day


def _egg(collection: int, time: datetime, rng: Random) -> Row:
    return {
        "code": new_code(rng),
        "collected": time,
        "collected_by": SIMULATED,
        "collection": collection,
        "cracked": rng.random() < _CRACKED_CHANCE,
        "weight_g": round(rng.gauss(_EGG_MEAN_G, _EGG_SD_G)),
    }


def _parentage(visit: Visit | None, collected_with: EggOrigins, rng: Random) -> Row:
    """Returns the columns that say who laid an egg, or why that is in doubt."""
    if visit is None:
        return {"tag": None, "doubt": "floor", "candidates": [], "visits": [], "laid": None}
    possible = _possible_visits(visit, collected_with, rng)
    evidence = {
        "laid": min(each.start for each in possible),
        "candidates": [each.tag for each in possible if each.tag],
        "visits": [each.id for each in possible],
    }
    if len(possible) > 1:
        return {"tag": None, "doubt": "mixed", **evidence}
    if not visit.tag:
        return {"tag": None, "doubt": "unread", **evidence}
    return {"tag": visit.tag, "doubt": None, **evidence}


def _possible_visits(visit: Visit, collected_with: EggOrigins, rng: Random) -> list[Visit]:
    """Returns the visit in which an egg was laid and, if it got mixed up, those of up to two other geese."""
    if rng.random() >= _MIXED_CHANCE:
        return [visit]
    of_other_geese = [other for other in collected_with if other and other.tag != visit.tag]
    return [visit, *of_other_geese[:2]]


def _set_ago_d(egg: Row, end: datetime) -> int:
    """Returns the days since the first weekly setting after the egg's collection. It is negative for one to come."""
    collected_ago_d: int = (end.date() - egg["collected"].date()).days
    weeks_before_last_setting = (collected_ago_d - _LAST_SET_AGO_D - 1) // 7
    return 7 * weeks_before_last_setting + _LAST_SET_AGO_D


def _is_set(egg: Row, end: datetime) -> bool:
    return bool(egg["tag"]) and not egg["cracked"] and _set_ago_d(egg, end) > 0


def _incubation(egg: Row, end: datetime, rng: Random) -> Row:
    """Returns an egg's row in `incubations`, with None for each outcome that is not known yet."""
    set_ago_d = _set_ago_d(egg, end)
    set_on = end.date() - timedelta(set_ago_d)
    row = {"code": egg["code"], "set_on": set_on} | dict.fromkeys(("offspring", "fertile", "hatched", "hatched_on"))
    if set_ago_d < _CANDLED_D:
        return row
    row["fertile"] = rng.random() < _FERTILE_CHANCE
    if not row["fertile"]:
        row["hatched"] = False
    elif set_ago_d >= _HATCH_D:
        row["hatched"] = rng.random() < _HATCH_CHANCE
    if row["hatched"]:
        row["hatched_on"] = set_on + timedelta(_HATCH_D)
    return row


def _enrol_goslings(incubations: Sequence[Row]) -> list[Bird]:
    """Names the offspring of the first eggs that hatched, in their rows. The office fills in their parents."""
    hatched = [incubation for incubation in incubations if incubation["hatched"]]
    goslings = []
    for number, incubation in enumerate(hatched[:_GOSLINGS_ENROLLED], 1):
        gosling = Bird(f"SIM-G{number:03d}", hatched=incubation["hatched_on"], pen="Brooder")
        incubation["offspring"] = gosling.id
        goslings.append(gosling)
    return goslings
