"""Readings, the sensors in the site, and what was rejected."""

from datetime import datetime
from functools import partial
from typing import Annotated, Literal

import fastapi
from fastapi import APIRouter
from pydantic import BaseModel, Field

from trapnest import topics
from trapnest.messages import Name, Rejection, ServiceStatus
from trapnest.site import Site
from trapnest.topics import Event
from trapnest_api.accounts.access import admin
from trapnest_api.context import AppContext, AppContextDep
from trapnest_api.database import Query, Row
from trapnest_api.filters import NestFilter, Period
from trapnest_api.listing import Listing, local
from trapnest_api.sensors import placing
from trapnest_api.sensors.limits import LimitWatch

LIMITS_EVERY_S = 5
KEPT_REJECTIONS = 100
MAX_SERIES, MAX_POINTS = 50, 2000

router = APIRouter(tags=["sensors"])
router.include_router(placing.router)


class SeriesFilter(NestFilter):
    sensor: Name | None = None
    name: Name | None = Field(None, description="What is measured")


class ReadingFilter(SeriesFilter, Period):
    pass


class SummaryFilter(Period):
    series: list[Annotated[int, Field(ge=1, lt=1 << 31)]] = Field(min_length=1, max_length=MAX_SERIES)
    by: Literal["quarter_hour", "hour", "day"] = "day"


class ReadingRow(BaseModel):
    series: int
    barn: str
    nest: str | None
    sensor: str
    name: str
    unit: str
    time: datetime
    value: float


class SeriesRow(ReadingRow):
    """One value of one sensor at one place, with its latest reading."""

    low: float | None = None
    high: float | None = None


class Unheard(BaseModel):
    barn: str
    nest: str | None
    sensor: str


class Sensors(BaseModel):
    series: list[SeriesRow]
    unheard: list[Unheard] = Field(description="Those in the site that have given no reading. A band reader gives none")


class Span(BaseModel):
    series: int
    start: datetime
    readings: int
    mean: float
    lowest: float
    highest: float


class RejectionRow(Rejection):
    service: str


def start(office: AppContext) -> None:
    office.every(LIMITS_EVERY_S, LimitWatch(office))
    office.listen(topics.STATUS, partial(_keep_rejections, office))


def _keep_rejections(office: AppContext, event: Event) -> None:
    if isinstance(event.message, ServiceStatus) and event.message.rejections:
        with office.database.transaction() as connection, connection.cursor() as cursor:
            cursor.executemany(
                """INSERT INTO rejections AS old VALUES (%(topic)s, %(time)s, %(service)s, %(reason)s, %(excerpt)s)
                ON CONFLICT (topic) DO UPDATE SET time = excluded.time, service = excluded.service,
                    reason = excluded.reason, excerpt = excluded.excerpt WHERE excluded.time > old.time""",
                [vars(rejection) | {"service": event.device} for rejection in event.message.rejections],
            )
            older = "DELETE FROM rejections WHERE topic IN (SELECT topic FROM rejections ORDER BY time DESC OFFSET %s)"
            cursor.execute(older, [KEPT_REJECTIONS])


def _series(wanted: SeriesFilter) -> Query:
    given = {name: value for name in SeriesFilter.model_fields if (value := getattr(wanted, name))}
    tests = "".join(f" AND {name} = %({name})s" for name in given)
    columns = "id AS series, barn, nullif(nest, '') AS nest, sensor, name, unit, time, value"
    return Query(f"SELECT {columns} FROM series WHERE time IS NOT NULL{tests}", given)


def _within(column: str) -> str:
    return f"""{column} >= coalesce(%(since)s::timestamptz, '-infinity')
        AND {column} < coalesce(%(until)s::timestamptz, 'infinity')"""


def _readings(wanted: ReadingFilter, site: Site) -> Query:
    series, given = _series(wanted)
    return Query(
        f"""SELECT r.series, barn, nest, sensor, name, unit, r.time, r.value
        FROM ({series}) s JOIN readings r USING (series) WHERE {_within("r.time")}""",
        {**given, **wanted.bounds(site.zone)},
    )


Listing(
    "readings", "Readings, series by series", ReadingRow, ReadingFilter, _readings, ("series", "time"), True
).add_to(router)


@router.get("/sensors", summary="Every sensor's latest readings, with their limits", response_model=Sensors)
def sensors(wanted: Annotated[SeriesFilter, fastapi.Query()], office: AppContextDep) -> Row:
    site, (sql, given) = office.site, _series(wanted)
    rows = office.database.rows(Query(f"{sql} ORDER BY barn, nest NULLS FIRST, sensor, name", given))
    placed = {(barn.id, sensor.id): sensor for barn in site.barns for sensor in barn.sensors}
    for row in rows:
        for value in sensor.values if (sensor := placed.get((row["barn"], row["sensor"]))) else []:
            if value.name == row["name"]:
                row.update(low=value.low, high=value.high, unit=value.unit)
    heard = {(row["barn"], row["sensor"]) for row in rows}
    unheard = [
        {"barn": barn, "nest": sensor.nest, "sensor": name}
        for (barn, name), sensor in placed.items()
        if (barn, name) not in heard
        and wanted.name is None
        and all(
            asked in (None, has)
            for asked, has in ((wanted.barn, barn), (wanted.nest, sensor.nest), (wanted.sensor, name))
        )
    ]
    return {"series": [local(row, site.zone) for row in rows], "unheard": unheard}


@router.get("/readings/summary", summary="Means and extremes, by the farm's clock", response_model=list[Span])
def summary(wanted: Annotated[SummaryFilter, fastapi.Query()], office: AppContextDep) -> list[Row]:
    """The latest 2,000 spans of each series. One with no readings is left out."""
    start = "start" if wanted.by == "quarter_hour" else "date_trunc(%(by)s, start, %(zone)s)"
    sql = f"""SELECT s AS series, spans.* FROM unnest(%(series)s::int[]) s, LATERAL (
        SELECT {start} AS start, sum(readings) AS readings, sum(total) / sum(readings) AS mean,
            min(lowest) AS lowest, max(highest) AS highest
        FROM reading_quarters WHERE series = s AND {_within("start")} GROUP BY 1 ORDER BY 1 DESC LIMIT {MAX_POINTS}
    ) spans ORDER BY series, start"""
    zone = office.site.zone
    given = vars(wanted) | wanted.bounds(zone) | {"zone": zone.key}
    return [local(row, zone) for row in office.database.rows(Query(sql, given))]


@router.get("/site/rejections", response_model=list[RejectionRow], dependencies=[admin])
def rejections(office: AppContextDep) -> list[Row]:
    """The latest message that was set aside on each topic in the last week, and why."""
    sql = "SELECT * FROM rejections WHERE time > now() - interval '7 days' ORDER BY time DESC"
    return [local(row, office.site.zone) for row in office.database.rows(Query(sql, {}))]
