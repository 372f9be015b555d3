"""The routes for the queue of doubtful visits, and for corrections."""

from typing import Annotated

import fastapi
from fastapi import APIRouter

from trapnest.coded_text import CodedText
from trapnest.messages import Name
from trapnest_api.accounts.access import Worker
from trapnest_api.collection.tracing import retrace
from trapnest_api.context import AppContext, AppContextDep
from trapnest_api.database import Row, Serial
from trapnest_api.filters import NestFilter
from trapnest_api.listing import Listing, localize, localize_all
from trapnest_api.review import corrections, queries
from trapnest_api.review.schemas import BandMatch, CorrectionRow, NewCorrection, VisitReason, VisitReview
from trapnest_api.visits.queries import require_visit
from trapnest_api.visits.schemas import NamedVisit

router = APIRouter(tags=["review"])

Listing(
    name="review",
    summary="Doubtful visits, most useful first",
    row=NamedVisit,
    filter=NestFilter,
    query=queries.review_queue,
    key=("worth", "id"),
    newest_first=True,
    columns=("id", "barn", "nest", "tag", "bird", "start", "end", "eggs", "basis", "confidence"),
).add_to(router)

Listing(
    name="corrections",
    summary="Corrections",
    row=CorrectionRow,
    filter=NestFilter,
    query=queries.corrections,
    key=("id",),
    newest_first=True,
).add_to(router)


@router.get(
    "/review/{visit}",
    name="case",
    summary="Any visit, with its reasons, likely birds and corrections",
    response_model=VisitReview,
)
def visit_review(visit: Name, context: AppContextDep) -> Row:
    zone = context.site.zone
    with context.database.transaction() as connection:
        visit_row = require_visit(connection, visit)
        return {
            "visit": localize(visit_row, zone),
            "reasons": [VisitReason.from_coded(CodedText(**reason)) for reason in visit_row["reasons_coded"]],
            "birds": localize_all(queries.likely_birds(connection, visit_row), zone),
            "corrections": localize_all(queries.corrections_of_visit(connection, visit), zone),
        }


@router.get("/review/{visit}/bands", summary="Find a band worn at a visit's time", response_model=list[BandMatch])
def bands(
    visit: Name,
    like: Annotated[str, fastapi.Query(min_length=1, max_length=64, description="Part of a band or a bird's number")],
    context: AppContextDep,
) -> list[Row]:
    with context.database.transaction() as connection:
        return queries.search_bands(connection, like, worn_at=require_visit(connection, visit)["start"])


@router.post(
    "/visits/{id}/corrections", summary="Confirm or correct a visit", status_code=201, response_model=CorrectionRow
)
def correct(id: Name, new: NewCorrection, author: Worker, context: AppContextDep) -> Row:
    with context.database.transaction() as connection:
        correction_id = corrections.correct(connection, id, author, new.tag, new.eggs)
    return _retrace_and_return(context, correction_id)


@router.post("/corrections/{id}/undo", summary="Undo a correction", response_model=CorrectionRow)
def undo(id: Serial, author: Worker, context: AppContextDep) -> Row:
    with context.database.transaction() as connection:
        corrections.undo(connection, id, author)
    return _retrace_and_return(context, id)


def _retrace_and_return(context: AppContext, correction_id: int) -> Row:
    """Works out the dams of the nest's collected eggs again before answering, so that the next page shows them."""
    correction = queries.correction(context.database, correction_id)
    retrace(context, (correction["barn"], correction["nest"]))
    return localize(correction, context.site.zone)
