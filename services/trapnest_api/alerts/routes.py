"""Alerts, whoever raised them."""

from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Depends
from pydantic import BaseModel, Field, JsonValue

from trapnest.site import Site
from trapnest_api.accounts.access import Worker
from trapnest_api.alerts.devices import DeviceWatch
from trapnest_api.context import AppContext, AppContextDep
from trapnest_api.database import Query, Row
from trapnest_api.flock.forms import Form, Label
from trapnest_api.listing import Listing, local
from trapnest_api.records.summaries import fresh
from trapnest_api.refusals import Refusal

DEVICES_EVERY_S = 10

router = APIRouter(tags=["alerts"], dependencies=[Depends(fresh)])


class AlertFilter(Form):
    open: bool | None = Field(None, description="Whether its cause is still there")
    acknowledged: bool | None = None
    kind: Label | None = None
    subject: Annotated[str, Field(max_length=200)] | None = None


class AlertRow(BaseModel):
    id: int
    revision: int
    kind: str
    subject: str = Field(description="A bird's id, BARN/DEVICE, or BARN/ZONE/SIGHTING")
    text: str = Field(description="In English")
    facts: dict[str, JsonValue]
    raised: datetime
    ended: datetime | None
    acknowledged: datetime | None
    acknowledged_by: str | None


def start(office: AppContext) -> None:
    office.every(DEVICES_EVERY_S, DeviceWatch(office))


def _alerts(wanted: AlertFilter, _site: Site) -> Query:
    tests = {
        "open": "(ended IS NULL)",
        "acknowledged": "(acknowledged IS NOT NULL)",
        "kind": "kind",
        "subject": "subject",
    }
    given = [f"{test} = %({name})s" for name, test in tests.items() if getattr(wanted, name) is not None]
    return Query(f"SELECT * FROM alerts WHERE {' AND '.join(['true', *given])}", vars(wanted))


_COLUMNS = [name for name in AlertRow.model_fields if name != "facts"]
Listing("alerts", "Alerts", AlertRow, AlertFilter, _alerts, ("raised", "id"), True, _COLUMNS).add_to(router)


@router.post("/alerts/{alert}/acknowledge", summary="Say that it is in hand", response_model=AlertRow)
def acknowledge(alert: Annotated[int, Field(ge=1, lt=1 << 62)], name: Worker, office: AppContextDep) -> Row:
    """It stays open until its cause has gone."""
    found = office.database.one(
        Query(
            """UPDATE alerts SET acknowledged = coalesce(acknowledged, now()),
            acknowledged_by = coalesce(acknowledged_by, %(name)s), revision = revision + (acknowledged IS NULL)::int
            WHERE id = %(id)s RETURNING *""",
            {"id": alert, "name": name},
        )
    )
    if found is None:
        raise Refusal(404, "no_alert", "There is no such alert")
    return local(found, office.site.zone)
