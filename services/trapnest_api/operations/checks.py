"""The check by hand: people watch some nests, note what they see, and learn how often the record is right."""

from contextlib import suppress
from datetime import datetime, timedelta
from typing import Annotated

from fastapi import APIRouter
from pydantic import AfterValidator, BaseModel, Field

from trapnest import tags
from trapnest.messages import Count, Name
from trapnest_api.accounts.access import Worker
from trapnest_api.context import AppContext, AppContextDep
from trapnest_api.database import Connection, Query, Row, Serial
from trapnest_api.flock.forms import Form, Who
from trapnest_api.listing import local
from trapnest_api.operations.accuracy import SLACK, Accuracy, Outcome, Recorded, Sighting, accuracy_of, compare
from trapnest_api.refusals import Refusal

router = APIRouter(prefix="/checks")

LONGEST_WATCH = timedelta(days=14)
MOST_WATCHES, MOST_SIGHTINGS = 200, 20_000
_SHORTEST_BAND = 9  # anything shorter that names no bird is a slip of the finger

_SIGHTINGS = """SELECT s.id, w.barn, s.nest, s.time, s.bird, s.eggs FROM sightings s JOIN watches w ON w.id = s.watch
    WHERE w.id = coalesce(%(watch)s::bigint, w.id) ORDER BY s.time, s.id"""
_VISITS = """
    SELECT DISTINCT ON (v.id) v.id, v.barn, v.nest, v.start, v."end", c.tag, bird_of(c.tag, v.start) AS bird, c.eggs,
        c.review, coalesce(v.start >= w.start AND v."end" <= w."end", false) AS watched
    FROM watches w, LATERAL (
        SELECT * FROM visits WHERE barn = w.barn AND nest = ANY(w.nests) AND NOT retracted
            AND start BETWEEN w.start - interval '40 days' AND w."end" + %(slack)s
            AND coalesce("end", 'infinity') >= w.start - %(slack)s
    ) v, jsonb_to_record(coalesce((SELECT word FROM overruled WHERE visit = v.id), to_jsonb(v)))
        AS c (tag text, eggs integer, review boolean, retracted boolean)
    WHERE w.id = coalesce(%(watch)s::bigint, w.id) AND NOT c.retracted ORDER BY v.id, watched DESC"""


def _plausible(time: datetime) -> datetime:
    if not 1971 <= time.year < 2200:
        raise ValueError("the year must lie between 1971 and 2199")
    return time


FarmTime = Annotated[datetime, AfterValidator(_plausible), Field(description="With no offset, the farm's own time")]


class NewWatch(Form):
    barn: Name
    nests: list[Name] = Field(min_length=1, max_length=500)
    start: FarmTime
    end: FarmTime


class NewSighting(Form):
    nest: Name
    time: FarmTime = Field(description="Any moment at which she was in the nest")
    bird: Who
    eggs: Count


class Numbered(BaseModel):
    id: int


class Watch(Numbered):
    barn: str
    nests: list[str]
    start: datetime
    end: datetime
    author: str
    sightings: int


class Line(BaseModel):
    outcome: Outcome
    nest: str
    time: datetime
    sighting: int | None
    bird: str | None
    eggs: int | None
    visit: str | None
    recorded_bird: str | None
    recorded_eggs: int | None


class Overview(BaseModel):
    accuracy: Accuracy
    watches: list[Watch]


class Sheet(BaseModel):
    watch: Watch
    accuracy: Accuracy
    lines: list[Line]


@router.get("", summary="This farm's accuracy, over every watch")
def overview(office: AppContextDep) -> Overview:
    return Overview(accuracy=accuracy_of(compare(*_evidence(office, None))), watches=_watches(office, None))


@router.post("", status_code=201, summary="Say which nests were watched, and when")
def add_watch(watch: NewWatch, name: Worker, office: AppContextDep) -> Numbered:
    start, end = _aware(watch.start, office), _aware(watch.end, office)
    known = {nest.id for barn in office.site.barns if barn.id == watch.barn for nest in barn.nests}
    if strange := sorted(set(watch.nests) - known):
        place = {"barn": watch.barn, "nest": strange[0]}
        raise Refusal(422, "unknown_nest", "Barn {barn} has no nest {nest}".format(**place), **place)
    if not timedelta() < end - start <= LONGEST_WATCH:
        raise Refusal(422, "watch_span", "A watch must end after it starts, and within 14 days")
    with office.database.transaction() as connection:
        _require_room(connection, "watches", MOST_WATCHES)
        insert = 'INSERT INTO watches (barn, nests, start, "end", author) VALUES (%s, %s, %s, %s, %s) RETURNING id'
        return Numbered(**next(connection.execute(insert, [watch.barn, sorted({*watch.nests}), start, end, name])))


@router.get("/{watch}", summary="What was seen in one watch, beside what was recorded")
def sheet(watch: Serial, office: AppContextDep) -> Sheet:
    found, findings = _watch(office, watch), compare(*_evidence(office, watch))
    lines = []
    for outcome, seen, visit in findings:
        row: Row = dict.fromkeys(Line.model_fields) | {"outcome": outcome}
        if visit:
            row |= {"nest": visit.nest, "time": visit.start, "visit": visit.id}
            row |= {"recorded_bird": visit.bird or visit.tag, "recorded_eggs": visit.eggs}
        if seen:
            row |= seen._asdict() | {"sighting": seen.id}
        lines.append(Line(**local(row, office.site.zone)))
    return Sheet(watch=found, accuracy=accuracy_of(findings), lines=sorted(lines, key=lambda line: line.time))


@router.delete("/{watch}", status_code=204, summary="Remove a watch, with its sightings")
def remove_watch(watch: Serial, office: AppContextDep) -> None:
    office.database.rows(Query("DELETE FROM watches WHERE id = %(id)s RETURNING id", {"id": watch}))


@router.post("/{watch}/sightings", status_code=201, summary="Note a bird who was seen in a nest")
def add_sighting(watch: Serial, seen: NewSighting, office: AppContextDep) -> Numbered:
    found, time = _watch(office, watch), _aware(seen.time, office)
    if seen.nest not in found.nests or not found.start <= time <= found.end:
        raise Refusal(422, "outside_watch", "That nest or time lies outside this watch")
    with office.database.transaction() as connection:
        _require_room(connection, "sightings", MOST_SIGHTINGS)
        rows = connection.execute(
            """INSERT INTO sightings (watch, nest, time, bird, eggs) VALUES (%s, %s, %s, %s, %s)
            ON CONFLICT (watch, nest, time, bird) DO UPDATE SET eggs = excluded.eggs RETURNING id""",
            [watch, seen.nest, time, _bird(connection, seen.bird), seen.eggs],
        )
        return Numbered(**next(rows))


@router.delete("/{watch}/sightings/{sighting}", status_code=204, summary="Remove a sighting")
def remove_sighting(watch: Serial, sighting: Serial, office: AppContextDep) -> None:
    removal = "DELETE FROM sightings WHERE watch = %(watch)s AND id = %(id)s RETURNING id"
    office.database.rows(Query(removal, {"watch": watch, "id": sighting}))


def _evidence(office: AppContext, watch: int | None) -> tuple[list[Sighting], list[Recorded]]:
    given = {"watch": watch, "slack": SLACK}
    sightings, visits = (office.database.rows(Query(query, given)) for query in (_SIGHTINGS, _VISITS))
    return [Sighting(**row) for row in sightings], [Recorded(**row) for row in visits]


def _watches(office: AppContext, watch: int | None) -> list[Watch]:
    query = """SELECT *, (SELECT count(*) FROM sightings WHERE watch = w.id) AS sightings FROM watches w
        WHERE id = coalesce(%(watch)s::bigint, id) ORDER BY start DESC"""
    return [Watch(**local(row, office.site.zone)) for row in office.database.rows(Query(query, {"watch": watch}))]


def _watch(office: AppContext, watch: int) -> Watch:
    if not (found := _watches(office, watch)):
        raise Refusal(404, "no_watch", "There is no such watch")
    return found[0]


def _aware(time: datetime, office: AppContext) -> datetime:
    return time if time.tzinfo else time.replace(tzinfo=office.site.zone)


def _bird(connection: Connection, typed: str) -> str:
    named = "SELECT id FROM birds WHERE lower(id) = lower(%s) ORDER BY id = %s DESC"
    if row := connection.execute(named, [typed, typed]).fetchone():
        return str(row["id"])
    if len(typed) >= _SHORTEST_BAND:
        with suppress(ValueError):
            return tags.normalise(typed)
    text = f"There is no bird {typed}. Give her id in the flock, or her band's whole number"
    raise Refusal(422, "unknown_sitter", text, bird=typed)


def _require_room(connection: Connection, table: str, most: int) -> None:
    if next(connection.execute(f"SELECT count(*) FROM {table}".encode()))["count"] >= most:
        raise Refusal(409, "checks_full", "There is no room for more. Remove an old watch first")
