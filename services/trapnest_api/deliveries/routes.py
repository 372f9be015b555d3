"""The connector's outbox, as an admin sees it."""

from datetime import datetime
from typing import Annotated, Literal

from fastapi import APIRouter
from pydantic import BaseModel, ConfigDict, Field

from trapnest.site import Site
from trapnest.site.destinations import Kind
from trapnest_api.accounts.access import admin
from trapnest_api.context import AppContext, AppContextDep
from trapnest_api.database import Query, Row
from trapnest_api.listing import Listing, local
from trapnest_api.refusals import Refusal

MOST_COUNTED = 100_000

router = APIRouter(tags=["deliveries"], dependencies=[admin])

DestinationId = Annotated[str, Field(pattern=r"^[0-9a-f]{16}$")]
State = Literal["waiting", "retrying", "delivered"]

_DESTINATIONS = f"""SELECT d.*,
    (SELECT count(*) FROM deliveries WHERE destination = d.id AND state = 'retrying') AS retrying,
    (SELECT count(*) FROM deliveries WHERE destination = d.id AND state = 'waiting') + (SELECT count(*) FROM (
        SELECT kind, key FROM changes WHERE position > d.position AND d.kinds <> '{{}}'
        ORDER BY position LIMIT {MOST_COUNTED}
    ) c WHERE kind = ANY(d.kinds) AND NOT EXISTS (
        SELECT FROM deliveries WHERE (destination, kind, key) = (d.id, c.kind, c.key) AND state <> 'delivered'
    )) AS waiting
    FROM destinations d ORDER BY system DESC, name, id"""


class Destination(BaseModel):
    id: str
    system: Literal["webhook", "farmos", "home_assistant"]
    name: str = Field(description="Its host")
    kinds: list[Kind]
    stopped: bool = Field(description="It answered 410, and gets nothing until it is tried again")
    fault: str = Field(description="Why the latest attempt failed, in English; empty if it did not")
    waiting: int = Field(description=f"Counted up to about {MOST_COUNTED}")
    retrying: int
    delivered: int
    last_delivered: datetime | None


class Destinations(BaseModel):
    items: list[Destination]
    connector_online: bool | None = Field(description="Null if it has never been heard")


class DeliveryFilter(BaseModel):
    model_config = ConfigDict(extra="forbid")

    destination: DestinationId | None = None
    state: State | None = None


class Delivery(BaseModel):
    destination: str
    position: int
    kind: Kind
    key: str = Field(description="The id of the visit, bird or other thing")
    changed: datetime
    state: State
    attempts: int
    tried: datetime | None
    due: datetime | None = Field(description="When it will be tried again")
    fault: str


def _deliveries(wanted: DeliveryFilter, _site: Site) -> Query:
    tests = "".join(f" AND {name} = %({name})s" for name in DeliveryFilter.model_fields if getattr(wanted, name))
    return Query(f"SELECT * FROM deliveries WHERE true{tests}", vars(wanted))


Listing("deliveries", "Deliveries", Delivery, DeliveryFilter, _deliveries, ("position", "destination"), True).add_to(
    router
)


@router.get("/destinations", summary="The systems that the connector feeds", response_model=Destinations)
def destinations(office: AppContextDep) -> Row:
    rows = office.database.rows(Query(_DESTINATIONS, {}))
    return {"items": [local(row, office.site.zone) for row in rows], "connector_online": office.online.get("connector")}


@router.post("/destinations/{destination}/retry", summary="Try now all that has failed", status_code=204)
def retry(destination: DestinationId, office: AppContextDep) -> None:
    _resume(office, destination, from_the_start=False)


@router.post("/destinations/{destination}/resend", summary="Send the whole record again", status_code=204)
def resend(destination: DestinationId, office: AppContextDep) -> None:
    _resume(office, destination, from_the_start=True)


def _resume(office: AppContext, destination: str, *, from_the_start: bool) -> None:
    with office.database.transaction() as connection:
        connection.execute(
            "UPDATE deliveries SET due = now() WHERE destination = %s AND state = 'retrying'", [destination]
        )
        resumed = connection.execute(
            """UPDATE destinations SET stopped = false, resting_until = NULL,
            position = CASE WHEN %s THEN 0 ELSE position END WHERE id = %s""",
            [from_the_start, destination],
        )
        if not resumed.rowcount:
            raise Refusal(404, "no_destination", "The site has no such destination")
        connection.execute("NOTIFY changes")
