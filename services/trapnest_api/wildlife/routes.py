"""Sightings of wild birds, and the zones and deterrents as they are now."""

from datetime import UTC, datetime

from fastapi import APIRouter
from pydantic import BaseModel, Field

from trapnest import topics
from trapnest.geometry import Rect
from trapnest.messages import Name
from trapnest.site import Barn, Site
from trapnest.topics import Event
from trapnest.zone_messages import DeterrentState, DeterrentTest, Firing, Withheld, ZoneState
from trapnest_api.accounts.access import admin
from trapnest_api.barn.places import barn_named
from trapnest_api.context import AppContext, AppContextDep
from trapnest_api.database import Query
from trapnest_api.filters import Period
from trapnest_api.listing import Listing
from trapnest_api.queries import select
from trapnest_api.refusals import Refusal
from trapnest_api.wildlife.courier import ModelCourier
from trapnest_api.wildlife.standing import Guards

MODELS_EVERY_S = 1
ALERTS_EVERY_S = 30
SCARED_WITHIN_S = 30  # of the first pulse; a bird who leaves later may have left anyway

router = APIRouter(tags=["wild birds"])


class SightingFilter(Period):
    barn: Name | None = None
    zone: Name | None = None


class SightingPicture(BaseModel):
    url: str = Field(description="From the root of the app")
    region: Rect = Field(description="The part of the camera's picture that it shows")
    box: Rect = Field(description="The bird, in fractions of the camera's whole picture")


class SightingRow(BaseModel):
    id: str
    barn: str
    zone: str
    species: str
    start: datetime
    last_seen: datetime
    end: datetime | None
    left: bool | None = Field(description="False while she is there. Null where the zone was lost sight of")
    birds: int
    score: float
    fired: int = Field(description="How many pulses she was given")
    withheld: Withheld | None = Field(description="Why no deterrent fired")
    left_after_s: float | None = Field(description="From the first pulse until the zone was seen clear")
    model: str | None
    firings: list[Firing]
    picture: SightingPicture | None = Field(description="Null from another maker's camera, and once it is dropped")


class HourRow(BaseModel):
    """The counts are null for an hour in which nothing was watched."""

    hour: int = Field(description="Of the farm's clock")
    watched_h: float = Field(description="Summed over the days and the zones")
    sightings: int | None
    fired_at: int | None = Field(description="Those at which a deterrent fired")
    scared_off: int | None = Field(description=f"Those who left within {SCARED_WITHIN_S} s of the first pulse")
    stayed: int | None = Field(description="Those who were still seen later than that")


class ZoneRow(BaseModel):
    id: str
    species: list[str]
    hours: list[str]
    now: ZoneState | None = Field(description="Null while the guard is not heard")


class DeterrentRow(BaseModel):
    id: str
    daily_limit: int | None = Field(description="Null for one that is out of the site, and may still be on")
    quiet_hours: list[str]
    now: DeterrentState | None


class GuardNow(BaseModel):
    zones: list[ZoneRow]
    deterrents: list[DeterrentRow]


def start(office: AppContext) -> None:
    guards, courier = office.keep(Guards(office)), ModelCourier(office)
    office.listen(topics.GUARD_STATE, guards.hear)
    office.every(ALERTS_EVERY_S, guards.keep_alerts)
    office.listen(topics.TO_BARN.requests, courier.send_piece)
    office.every(MODELS_EVERY_S, courier.tend)


def _sightings(wanted: SightingFilter, site: Site) -> Query:
    return select("sightings_now", wanted, site.zone, since="start >= %(since)s")


def _hours(wanted: SightingFilter, site: Site) -> Query:
    (seen, given), (vigils, _) = _sightings(wanted, site), select("vigils", wanted, site.zone, "start >= %(since)s")
    hour = "date_part('hour', start AT TIME ZONE %(timezone)s)::int AS hour"
    known = ", ".join(
        f"coalesce({name}, CASE WHEN watched_h > 0 THEN 0 END) AS {name}" for name in list(HourRow.model_fields)[2:]
    )
    sql = f"""SELECT hour, coalesce(watched_h, 0) AS watched_h, {known} FROM generate_series(0, 23) hour
        LEFT JOIN (
            SELECT {hour}, sum(date_part('epoch', "end" - start)) / 3600 AS watched_h FROM ({vigils}) v GROUP BY 1
        ) watched USING (hour)
        LEFT JOIN (
            SELECT {hour}, count(*) AS sightings, count(*) FILTER (WHERE fired > 0) AS fired_at,
                count(*) FILTER (WHERE left_after_s <= {SCARED_WITHIN_S}) AS scared_off,
                count(*) FILTER (WHERE left_after_s > {SCARED_WITHIN_S}
                    OR last_seen > (firings -> 0 ->> 'time')::timestamptz + interval '{SCARED_WITHIN_S} s') AS stayed
            FROM ({seen}) s GROUP BY 1
        ) counted USING (hour)"""
    return Query(sql, {**given, "timezone": site.timezone})


_COLUMNS = [name for name in SightingRow.model_fields if name not in ("firings", "picture")]
for listing in (
    Listing("sightings", "Wild birds seen", SightingRow, SightingFilter, _sightings, ("start", "id"), True, _COLUMNS),
    Listing("sighting-hours", "Wild birds seen, by hour of the day", HourRow, SightingFilter, _hours, ("hour",)),
):
    listing.add_to(router)


@router.get("/barns/{barn}/guard", summary="A barn's zones and deterrents, as they are now")
def guard_now(barn: Name, office: AppContextDep) -> GuardNow:
    planned, state = barn_named(office.site, barn), office.desk(Guards).state_of(barn)
    zones = {zone.id: zone for zone in state.zones} if state else {}
    return GuardNow(
        zones=[ZoneRow(id=z.id, species=z.species, hours=z.hours, now=zones.get(z.id)) for z in planned.zones],
        deterrents=_deterrents(planned, state.deterrents if state else []),
    )


def _deterrents(barn: Barn, states: list[DeterrentState]) -> list[DeterrentRow]:
    left_over, rows = list(states), []
    for each in barn.deterrents:
        if now := next((state for state in left_over if state.id == each.id), None):
            left_over.remove(now)
        rows.append(DeterrentRow(id=each.id, daily_limit=each.daily_limit, quiet_hours=each.quiet_hours, now=now))
    return rows + [DeterrentRow(id=state.id, daily_limit=None, quiet_hours=[], now=state) for state in left_over]


@router.post("/barns/{barn}/deterrents/{deterrent}/test", status_code=202, dependencies=[admin])
def try_deterrent(barn: Name, deterrent: Name, office: AppContextDep) -> DeterrentTest:
    """One pulse now, whatever the hour and the limits. Its `tested` changes once it has been seen to go on."""
    rows = (row for row in guard_now(barn, office).deterrents if row.id == deterrent and row.daily_limit is not None)
    if not (row := next(rows, None)):
        raise Refusal(404, "no_deterrent", f"Barn {barn} has no deterrent {deterrent}", deterrent=deterrent)
    if not row.now or row.now.on is not False:
        raise Refusal(409, "deterrent_not_ready", "It is on, or cannot be reached. Try again once it is off")
    test = DeterrentTest(time=datetime.now(UTC))
    office.publish([Event(topics.DETERRENT_TEST, barn, deterrent, test)])
    return test
