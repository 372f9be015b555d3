"""Mating pens: which male was with a pen's females, and when."""

from datetime import date
from typing import Annotated

from fastapi import APIRouter
from pydantic import BaseModel, Field

from trapnest.site import Site
from trapnest_api.context import AppContextDep
from trapnest_api.database import Connection, Query, Row
from trapnest_api.flock import register
from trapnest_api.flock.forms import Day, Form, Label, Who
from trapnest_api.hatching.parents import settle_parents
from trapnest_api.listing import Listing
from trapnest_api.refusals import Refusal

router = APIRouter()
MatingId = Annotated[int, Field(ge=1, lt=1 << 62)]


class Ending(Form):
    last_day: Day | None = Field(None, description="Null while he is still there")


class NewMating(Ending):
    pen: Label
    sire: Who
    first_day: Day


class MatingFilter(Form):
    pen: Label | None = None


class MatingRow(BaseModel):
    id: int
    pen: str
    sire: str
    first_day: date
    last_day: date | None


def _matings(wanted: MatingFilter, _site: Site) -> Query:
    return Query("SELECT * FROM matings WHERE pen = coalesce(%(pen)s, pen)", {"pen": wanted.pen})


Listing("matings", "Mating pens", MatingRow, MatingFilter, _matings, ("first_day", "id"), True).add_to(router)


@router.post("/matings", summary="Put a male with a pen's females", status_code=201, response_model=MatingRow)
def add_mating(new: NewMating, office: AppContextDep) -> Row:
    with register.changing(office) as connection:
        sire = register.find(connection, new.sire)
        if sire.sex != "male":
            raise Refusal(409, "not_a_male", f"{sire.id} is not recorded as a male", bird=sire.id)
        added = connection.execute(
            """INSERT INTO matings (pen, sire, first_day, last_day)
            VALUES (%(pen)s, %(sire)s, %(first_day)s, %(last_day)s) RETURNING *""",
            vars(new) | {"sire": sire.id},
        )
        return _settled(connection, added.fetchone(), office.site)


@router.patch("/matings/{mating}", summary="Say when he left the pen", response_model=MatingRow)
def end_mating(mating: MatingId, ending: Ending, office: AppContextDep) -> Row:
    with register.changing(office) as connection:
        ended = connection.execute(
            "UPDATE matings SET last_day = %s WHERE id = %s RETURNING *", [ending.last_day, mating]
        )
        return _settled(connection, ended.fetchone(), office.site)


@router.delete("/matings/{mating}", summary="Remove a mating that was entered in error", status_code=204)
def remove_mating(mating: MatingId, office: AppContextDep) -> None:
    with register.changing(office) as connection:
        removed = connection.execute("DELETE FROM matings WHERE id = %s RETURNING *", [mating])
        _settled(connection, removed.fetchone(), office.site)


def _settled(connection: Connection, mating: Row | None, site: Site) -> Row:
    if mating is None:
        raise Refusal(404, "no_mating", "There is no such mating")
    if mating["last_day"] and mating["last_day"] < mating["first_day"]:
        raise Refusal(422, "ends_before_start", "The last day is before the first")
    penned = connection.execute("SELECT DISTINCT bird FROM moves WHERE pen = %s", [mating["pen"]])
    settle_parents(connection, site, dams=[row["bird"] for row in penned])
    return mating
