"""The whole site's health and metrics, as the office sees them."""

from collections.abc import Iterator
from datetime import UTC, datetime

from fastapi import APIRouter, Response
from pydantic import BaseModel, Field

from trapnest import metrics, topics
from trapnest.clocks import ROUND_S
from trapnest.disk import measure_disk
from trapnest.messages import ServiceStatus
from trapnest.metrics import Sample
from trapnest_api.context import AppContext, AppContextDep
from trapnest_api.database import Query
from trapnest_api.operations import checks
from trapnest_api.operations.steward import Steward
from trapnest_api.queries import SILENT_AFTER_S

router = APIRouter(tags=["operations"])

_SILENT_BARNS = f"SELECT barn FROM devices GROUP BY barn HAVING max(heard) < now() - interval '{SILENT_AFTER_S} s'"
_FIGURES = {
    ("devices_down", "Cameras and readers that are down or silent"): f"""SELECT barn, kind,
        count(*) FILTER (WHERE NOT ok OR heard < now() - interval '{SILENT_AFTER_S} s') AS value
        FROM devices GROUP BY barn, kind""",
    ("barn_silent_seconds", "Since the barn's last heartbeat arrived"): """SELECT barn,
        date_part('epoch', now() - max(heard)) AS value FROM devices GROUP BY barn""",
    ("gaps_open", "Devices that observe nothing now"): """SELECT barn, count(*) AS value FROM gaps
        WHERE "end" IS NULL AND NOT retracted GROUP BY barn""",
    ("eggs_last_day", "Eggs from visits that began in the last 24 hours"): """SELECT barn, sum(eggs) AS value
        FROM visits WHERE start > now() - interval '1 day' AND NOT retracted AND eggs >= 0 GROUP BY barn""",
    ("alerts_open", "Alerts whose cause is still there"): """SELECT kind, count(*) AS value FROM alerts
        WHERE ended IS NULL GROUP BY kind""",
    ("database_bytes", "The database's size"): "SELECT pg_database_size(current_database()) AS value",
}


class Health(BaseModel):
    ok: bool = Field(description="Whether the broker answers, no service or barn is down, and the disk has room")
    time: datetime = Field(description="By the office's clock")
    broker: bool
    down: list[str]
    silent_barns: list[str] = Field(description="Cut off or without power, so their services' statuses are old")
    disk_free_mb: int
    services: dict[str, ServiceStatus] = Field(description="What each last said, or its last will")


def start(office: AppContext) -> None:
    steward = office.keep(Steward(office))
    office.listen(topics.STATUS, steward.hear)
    office.every(ROUND_S, steward.make_round)


@router.get("/health", summary="Whether the site is well. It answers 503 while the database is away")
def health(office: AppContextDep) -> Health:
    silent = {row["barn"] for row in office.database.rows(Query(_SILENT_BARNS, {}))}
    steward, disk, broker = office.desk(Steward), measure_disk(office.data), bool(office.bus and office.bus.connected)
    down, silent_barns = steward.down(), [barn.id for barn in office.site.barns if barn.id in silent]
    return Health(
        ok=broker and not down and not silent_barns and not disk.filling,
        time=datetime.now(UTC),
        broker=broker,
        down=down,
        silent_barns=silent_barns,
        disk_free_mb=round(disk.free_mb),
        services=steward.statuses,
    )


@router.get(
    "/metrics", summary="For Prometheus", response_class=Response, responses={200: {"content": {"text/plain": {}}}}
)
def site_metrics(office: AppContextDep) -> Response:
    return Response(metrics.render(_readings(office)), media_type=metrics.CONTENT_TYPE)


def _readings(office: AppContext) -> Iterator[Sample]:
    for name, status in office.desk(Steward).statuses.items():
        yield Sample("service_online", "Whether it is connected to its broker", status.online, {"service": name})
        yield Sample("service_rejected_total", "Malformed messages set aside", status.rejected, {"service": name})
    yield Sample("disk_free_bytes", "On the office's disk", measure_disk(office.data).free_mb * 1e6)
    for (name, meaning), query in _FIGURES.items():
        for row in office.database.rows(Query(query, {})):
            yield Sample(name, meaning, float(row.pop("value")), row)


router.include_router(checks.router)
