"""The routes that read the record."""

from fastapi import APIRouter

from trapnest.messages import Name
from trapnest.visit_table import COLUMNS
from trapnest_api import queries, rows
from trapnest_api.context import AppContextDep
from trapnest_api.database import Query, Row
from trapnest_api.filters import GapFilter, NestFilter, VisitFilter
from trapnest_api.listing import Listing, local
from trapnest_api.refusals import Refusal

router = APIRouter(tags=["record"])

for listing in (
    Listing("visits", "Visits", rows.VisitRow, VisitFilter, queries.visits, ("start", "id"), True, COLUMNS),
    Listing("eggs", "Eggs", rows.EggRow, VisitFilter, queries.eggs, ("start", "visit", "number"), True),
    Listing("birds", "Each band's visits and eggs", rows.BirdRow, VisitFilter, queries.birds, ("tag",)),
    Listing("nests", "Each nest as it is now", rows.NestRow, NestFilter, queries.nests, ("barn", "nest")),
    Listing(
        "gaps", "Times when a camera or reader was blind", rows.GapRow, GapFilter, queries.gaps, ("start", "id"), True
    ),
):
    listing.add_to(router)


@router.get("/visits/{id}", summary="One visit", response_model=rows.VisitRow)
def visit(id: Name, office: AppContextDep) -> Row:
    found = office.database.one(Query("SELECT * FROM visits WHERE id = %(id)s", {"id": id}))
    if not found:
        raise Refusal(404, "no_visit", "There is no such visit")
    if found["retracted"]:
        raise Refusal(410, "visit_retracted", "This visit was retracted")
    return local(found, office.site.zone)
