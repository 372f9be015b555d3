"""The collection round's routes: each nest's sheet, collections, coded eggs and their labels."""

import io
from functools import partial

import segno
from fastapi import APIRouter, Response

from trapnest.breeding.egg_codes import EggCode
from trapnest.messages import Name
from trapnest_api.accounts.access import Worker
from trapnest_api.barn.lookup import cameras_by_nest, is_blind
from trapnest_api.collection import queries, schemas
from trapnest_api.collection.collecting import record_collection
from trapnest_api.collection.schemas import CodedEgg, CollectionWithEggs
from trapnest_api.collection.sheets import collection_sheet
from trapnest_api.collection.tracing import retrace
from trapnest_api.context import AppContext, AppContextDep
from trapnest_api.database import Row, Serial
from trapnest_api.listing import Listing, localize
from trapnest_api.refusals import Refusal

RETRACE_EVERY_S = 2  # trades how soon an egg's dam follows a revised visit against polling an empty queue
_EGG_CSV_COLUMNS = ["code", *(name for name in CodedEgg.model_fields if name not in ("code", "candidates", "visits"))]

router = APIRouter(tags=["collection"])


def start(context: AppContext) -> None:
    context.every(RETRACE_EVERY_S, partial(retrace, context))


Listing(
    "collections",
    "Collections",
    schemas.CollectionRow,
    schemas.CollectionFilter,
    queries.collections,
    key=("time", "id"),
    newest_first=True,
).add_to(router)
Listing(
    "collected-eggs",
    "Coded eggs",
    CodedEgg,
    schemas.CodedEggFilter,
    queries.coded_eggs,
    key=("collected", "code"),
    newest_first=True,
    columns=_EGG_CSV_COLUMNS,
).add_to(router)


@router.get("/barns/{barn}/round", summary="A barn's nests, in walking order", response_model=list[schemas.RoundNest])
def round_of(barn: Name, context: AppContextDep) -> list[Row]:
    nests = list(cameras_by_nest(context.site, barn))
    return [localize(row, context.site.zone) for row in context.database.rows(queries.round_nests(barn, nests))]


@router.get(
    "/barns/{barn}/round/{nest}",
    summary="A nest's eggs, numbered, with their dams",
    response_model=schemas.CollectionSheet,
)
def sheet(barn: Name, nest: Name, context: AppContextDep) -> Row:
    return collection_sheet(context, barn, nest)


@router.post(
    "/collections", summary="Record a collection, and code its eggs", status_code=201, response_model=CollectionWithEggs
)
def collect(new: schemas.NewCollection, author: Worker, context: AppContextDep) -> Row:
    cameras_by_nest(context.site, new.barn)  # refuses an unknown barn, even for eggs from the floor
    blind = new.nest is not None and is_blind(context, new.barn, new.nest)
    with context.database.transaction() as connection:
        collection_id = record_collection(connection, context.site, new, author, blind=blind)
    return collection(collection_id, context)


@router.get("/collections/{id}", summary="One collection, with its eggs", response_model=CollectionWithEggs)
def collection(id: Serial, context: AppContextDep) -> Row:
    found = context.database.one(queries.collection(id))
    if not found:
        raise Refusal(404, "no_collection", "There is no such collection")
    eggs = [localize(row, context.site.zone) for row in context.database.rows(queries.coded_eggs_of(id))]
    return localize(found, context.site.zone) | {"eggs": eggs}


@router.get("/collected-eggs/{code}", summary="One coded egg", response_model=CodedEgg)
def egg(code: EggCode, context: AppContextDep) -> Row:
    found = context.database.one(queries.coded_egg(code))
    if not found:
        raise Refusal(404, "no_coded_egg", f"No egg has the code {code}", code=code)
    return localize(found, context.site.zone)


@router.patch("/collected-eggs/{code}", summary="Enter a crack or a weight", response_model=CodedEgg)
def describe_egg(code: EggCode, details: schemas.EggDetails, context: AppContextDep) -> Row:
    with context.database.transaction() as connection:
        queries.update_egg_details(connection, code, details)
    return egg(code, context)


@router.get(
    "/collected-eggs/{code}/qr.svg",
    summary="The egg's code as a QR code",
    response_class=Response,
    responses={200: {"content": {"image/svg+xml": {}}}},
)
def qr_code(code: EggCode, context: AppContextDep) -> Response:
    known_code = egg(code, context)["code"]
    # An egg's code fits the smallest QR code even with the most error correction, which a smudged label needs.
    symbol = segno.make_qr(known_code, error="h")
    svg = io.BytesIO()
    symbol.save(svg, kind="svg", omitsize=True, light="white")
    return Response(svg.getvalue(), media_type="image/svg+xml", headers={"Cache-Control": "private, max-age=86400"})
