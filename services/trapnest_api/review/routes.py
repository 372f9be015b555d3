"""The queue of doubtful visits, and corrections."""

from datetime import datetime
from typing import Annotated

import fastapi
from fastapi import APIRouter
from pydantic import BaseModel, ConfigDict, Field

from trapnest.messages import Count, Name, Tag
from trapnest.site import Site
from trapnest_api.accounts.access import Worker
from trapnest_api.barn.routes import NamedVisit
from trapnest_api.collection.coding import retrace
from trapnest_api.context import AppContext, AppContextDep
from trapnest_api.database import Query, Row, Serial
from trapnest_api.filters import NestFilter
from trapnest_api.listing import Listing, local
from trapnest_api.review import corrections
from trapnest_api.review.reasons import Reason, read_reason
from trapnest_api.review.suspects import Suspect, suspects
from trapnest_api.rows import VisitRow

router = APIRouter(tags=["review"])

MOST_MATCHES = 8
_CORRECTIONS = """
    SELECT c.*, barn, nest, start, bird_of(c.tag, start) AS bird, bird_of(former_tag, start) AS former_bird
    FROM corrections c JOIN visits v ON v.id = c.visit"""


class CorrectionRow(BaseModel):
    id: int
    visit: str
    barn: str
    nest: str
    start: datetime
    time: datetime
    author: str
    tag: str | None
    bird: str | None
    eggs: int
    former_tag: str | None
    former_bird: str | None
    former_eggs: int | None
    undone: datetime | None
    undone_by: str | None


class Case(BaseModel):
    visit: VisitRow
    reasons: list[Reason]
    birds: list[Suspect]
    corrections: list[CorrectionRow] = Field(description="Newest first")


class Ruling(BaseModel):
    model_config = ConfigDict(extra="forbid")

    tag: Tag | None = Field(description="The band that she wore; null if nobody can tell")
    eggs: Count


class BandMatch(BaseModel):
    tag: str
    bird: str | None


def _in_nests(wanted: NestFilter) -> str:
    return "".join(f" AND {name} = %({name})s" for name in NestFilter.model_fields if getattr(wanted, name))


def _queue(wanted: NestFilter, _: Site) -> Query:
    sql = """SELECT *, review_worth(confidence, eggs, start) AS worth, bird_of(tag, start) AS bird
             FROM visits WHERE review AND NOT retracted"""
    return Query(sql + _in_nests(wanted), vars(wanted))


def _corrections(wanted: NestFilter, _: Site) -> Query:
    return Query(f"{_CORRECTIONS} WHERE true{_in_nests(wanted)}", vars(wanted))


_QUEUE_COLUMNS = ("id", "barn", "nest", "tag", "bird", "start", "end", "eggs", "basis", "confidence")
Listing(
    "review",
    "Doubtful visits, most useful first",
    NamedVisit,
    NestFilter,
    _queue,
    ("worth", "id"),
    True,
    _QUEUE_COLUMNS,
).add_to(router)
Listing("corrections", "Corrections", CorrectionRow, NestFilter, _corrections, ("id",), True).add_to(router)


@router.get("/review/{visit}", summary="Any visit, with its reasons, likely birds and corrections", response_model=Case)
def case(visit: Name, office: AppContextDep) -> Row:
    zone = office.site.zone
    with office.database.transaction() as connection:
        found = corrections.standing_visit(connection, visit)
        made = connection.execute(f"{_CORRECTIONS} WHERE visit = %s ORDER BY c.id DESC LIMIT 100", [visit])
        return {
            "visit": local(found, zone),
            "reasons": [read_reason(text) for text in found["reasons"]],
            "birds": [local(row, zone) for row in suspects(connection, found)],
            "corrections": [local(row, zone) for row in made],
        }


@router.get("/review/{visit}/bands", summary="Find a band worn at a visit's time", response_model=list[BandMatch])
def bands(
    visit: Name,
    like: Annotated[str, fastapi.Query(min_length=1, max_length=64, description="Part of a band or a bird's number")],
    office: AppContextDep,
) -> list[Row]:
    with office.database.transaction() as connection:
        return connection.execute(
            f"""SELECT * FROM (
                    SELECT tag, bird FROM bands WHERE since <= %(start)s AND %(start)s < until
                    UNION SELECT tag, NULL FROM unknown_bands
                ) worn WHERE strpos(tag, %(like)s) > 0 OR strpos(upper(bird), %(like)s) > 0
                ORDER BY upper(bird) IS DISTINCT FROM %(like)s, right(tag, length(%(like)s)) <> %(like)s, tag
                LIMIT {MOST_MATCHES}""",
            {"start": corrections.standing_visit(connection, visit)["start"], "like": like.strip().upper()},
        ).fetchall()


@router.post(
    "/visits/{id}/corrections", summary="Confirm or correct a visit", status_code=201, response_model=CorrectionRow
)
def correct(id: Name, ruling: Ruling, author: Worker, office: AppContextDep) -> Row:
    with office.database.transaction() as connection:
        made = corrections.correct(connection, id, author, ruling.tag, ruling.eggs)
    return _settled(office, made)


@router.post("/corrections/{id}/undo", summary="Undo a correction", response_model=CorrectionRow)
def undo(id: Serial, author: Worker, office: AppContextDep) -> Row:
    with office.database.transaction() as connection:
        corrections.undo(connection, id, author)
    return _settled(office, id)


def _settled(office: AppContext, correction: int) -> Row:
    (row,) = office.database.rows(Query(f"{_CORRECTIONS} WHERE c.id = %(id)s", {"id": correction}))
    retrace(office, (row["barn"], row["nest"]))
    return local(row, office.site.zone)
