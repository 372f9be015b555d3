"""Puts sensors and their limits into the site."""

from fastapi import APIRouter
from pydantic import Field

from trapnest.site.section import Id, Section
from trapnest.site.sensors import Limits, ValueName
from trapnest.site.writing import Document
from trapnest_api.accounts.access import Admin
from trapnest_api.context import AppContextDep
from trapnest_api.setup.edits import find
from trapnest_api.setup.owner import Owner

router = APIRouter(prefix="/site/barns/{barn}/sensors/{sensor}")


class Placing(Section):
    nest: Id | None = Field(None, description="Left out for the barn as a whole")


def _entry(section: Document, kind: str, key: str, name: str) -> Document:
    """It is added if it is not there."""
    entries: list[Document] = section.setdefault(kind, [])
    if not (found := next((entry for entry in entries if entry[key] == name), None)):
        entries.append(found := {key: name})
    return found


def _sensor(site: Document, barn: str, sensor: str) -> Document:
    return _entry(find(site, "barn", barn), "sensors", "id", sensor)


@router.put("", summary="Add a sensor, or move it. Its other settings stay", status_code=204)
def place_sensor(barn: Id, sensor: Id, placing: Placing, office: AppContextDep, by: Admin) -> None:
    office.desk(Owner).change(by, lambda site: _sensor(site, barn, sensor).update(placing))


@router.put("/values/{name}", summary="Set a value's unit and alert limits", status_code=204)
def set_limits(barn: Id, sensor: Id, name: ValueName, limits: Limits, office: AppContextDep, by: Admin) -> None:
    office.desk(Owner).change(
        by, lambda site: _entry(_sensor(site, barn, sensor), "values", "name", name).update(limits)
    )


@router.delete("", summary="Remove a sensor from the site; its readings and its login stay", status_code=204)
def remove_sensor(barn: Id, sensor: Id, office: AppContextDep, by: Admin) -> None:
    def remove(site: Document) -> None:
        entry = _sensor(site, barn, sensor)
        find(site, "barn", barn)["sensors"].remove(entry)

    office.desk(Owner).change(by, remove)
