"""The live view of a barn, and the counts of what waits for a person."""

from datetime import datetime, time
from functools import partial

from fastapi import APIRouter
from pydantic import BaseModel, Field

from trapnest import topics
from trapnest.messages import DeviceKind, Name, ServiceStatus
from trapnest.topics import Event
from trapnest_api import queries
from trapnest_api.barn.places import nests_of
from trapnest_api.context import AppContext, AppContextDep
from trapnest_api.database import Query, Row
from trapnest_api.filters import NestFilter
from trapnest_api.listing import local
from trapnest_api.rows import NestRow, VisitRow

router = APIRouter(tags=["barn"])

LATEST_VISITS = 10
MOST_COUNTED = 1000

_NESTS = """SELECT n.*, bird_of(tag, coalesce(since, time)) AS bird,
                (SELECT id FROM pictures WHERE barn = n.barn AND nest = n.nest ORDER BY time DESC LIMIT 1) AS picture
            FROM ({}) n"""
_TODAY = """SELECT count(*) AS visits, coalesce(sum(eggs) FILTER (WHERE basis = 'seen'), 0) AS seen,
                coalesce(sum(eggs) FILTER (WHERE basis = 'inferred'), 0) AS inferred,
                coalesce(sum(eggs) FILTER (WHERE basis = 'confirmed'), 0) AS confirmed
            FROM visits WHERE barn = %(barn)s AND start >= %(midnight)s AND NOT retracted"""
_LATEST = f"""SELECT v.*, bird_of(tag, start) AS bird FROM unnest(%(nests)s::text[]) p (nest), LATERAL (
                  SELECT * FROM visits WHERE barn = %(barn)s AND nest = p.nest AND NOT retracted
                  ORDER BY start DESC LIMIT {LATEST_VISITS}
              ) v ORDER BY start DESC LIMIT {LATEST_VISITS}"""
_DEVICES = (
    "SELECT kind, device, heard, CASE WHEN ok THEN '' ELSE detail END AS detail FROM devices WHERE barn = %(barn)s"
)
_WAITING = f"""SELECT
    (SELECT count(*) FROM (SELECT FROM visits WHERE review AND NOT retracted LIMIT {MOST_COUNTED}) v) AS review,
    (SELECT count(*) FROM alerts WHERE ended IS NULL AND acknowledged IS NULL) AS alerts,
    (SELECT count(*) FROM counter_post) AS unheard"""


class LiveNest(NestRow):
    bird: str | None
    picture: int | None = Field(description="The latest, at /pictures/{id}.jpg")


class NamedVisit(VisitRow):
    bird: str | None


class Today(BaseModel):
    visits: int
    seen: int
    inferred: int
    confirmed: int


class DeviceDown(BaseModel):
    kind: DeviceKind
    device: str
    heard: datetime
    detail: str = Field(description="Empty for one that has only gone silent")


class LiveBarn(BaseModel):
    nests: list[LiveNest]
    today: Today = Field(description="Visits, and eggs by how they are known")
    latest: list[NamedVisit]
    down: list[DeviceDown]
    stopped: list[str] = Field(
        description="Which of counter and recorder have stopped, so that all this is out of date"
    )


class Waiting(BaseModel):
    review: int = Field(description=f"Doubtful visits, counted up to {MOST_COUNTED}")
    alerts: int
    unheard: int = Field(description="Corrections and tallies that have not reached a counter yet")


def start(office: AppContext) -> None:
    office.listen(topics.STATUS, partial(_note_status, office))


def _note_status(office: AppContext, event: Event) -> None:
    if isinstance(event.message, ServiceStatus):
        office.online[event.device] = event.message.online


@router.get("/barns/{barn}/live", summary="Every nest of a barn as it is now", response_model=LiveBarn)
def live(barn: Name, office: AppContextDep) -> Row:
    site, order = office.site, list(nests_of(office.site, barn))
    midnight = datetime.combine(datetime.now(site.zone), time(), site.zone)
    states = queries.nests(NestFilter(barn=barn), site)
    asked = {"barn": barn, "midnight": midnight, "nests": order}
    with office.database.transaction() as connection:
        nests, today, latest, devices = (
            [local(row, site.zone) for row in connection.execute(*query)]
            for query in (
                Query(_NESTS.format(states.sql), states.parameters),
                *(Query(sql, asked) for sql in (_TODAY, _LATEST, _DEVICES)),
            )
        )
    down = {("camera", nest["camera"]) for nest in nests if nest["camera_health"] == "down"}
    down |= {("reader", nest["nest"]) for nest in nests if nest["reader_health"] == "down"}
    by_id = {nest["nest"]: nest for nest in nests}
    return {
        "nests": [by_id[nest] for nest in order],
        "today": today[0],
        "latest": latest,
        "down": [device for device in devices if (device["kind"], device["device"]) in down],
        "stopped": [service for service in ("counter", "recorder") if _has_stopped(office, service, barn)],
    }


def _has_stopped(office: AppContext, service: str, barn: str) -> bool:
    """Where several share the barns, each goes by the first of its own, and of the others nothing can be said."""
    return {office.online.get(service), office.online.get(f"{service}-{barn}")} - {None} == {False}


@router.get("/waiting", summary="How much waits for a person", response_model=Waiting)
def waiting(office: AppContextDep) -> Row | None:
    return office.database.one(Query(_WAITING, {}))
