"""The collection round: each nest's sheet, collections, coded eggs and their labels."""

import io
from datetime import datetime
from functools import partial

import segno
from fastapi import APIRouter, Response

from trapnest.messages import Name
from trapnest.site import Site
from trapnest_api.accounts.access import Worker
from trapnest_api.barn.places import is_blind, nests_of
from trapnest_api.collection import coding, models
from trapnest_api.collection.codes import EggCode
from trapnest_api.collection.evidence import LOOK_BACK, Occasion, heap_at
from trapnest_api.collection.heap import Origins, parentage
from trapnest_api.context import AppContext, AppContextDep
from trapnest_api.database import Connection, Query, Row, Serial
from trapnest_api.listing import Listing, local
from trapnest_api.pictures.queries import latest_clear
from trapnest_api.refusals import Refusal

router = APIRouter(tags=["collection"])

RETRACE_EVERY_S = 2
_NAMED = """coalesce((SELECT jsonb_agg(jsonb_build_object('tag', band, 'bird', bird_of(band, laid)) ORDER BY place)
                      FROM unnest(candidates) WITH ORDINALITY c (band, place)), '[]') AS candidates"""
_EGGS = f"""SELECT code, barn, nest, floor, collection, number, collected, collected_by, tag, bird_of(tag, laid) AS dam,
                fit, doubt, visits, laid, cracked, weight_g, {_NAMED} FROM eggs"""


def start(office: AppContext) -> None:
    office.every(RETRACE_EVERY_S, partial(coding.retrace, office))


def _filtered(select: str, time: str, wanted: models.CollectionFilter, site: Site) -> Query:
    values = {name: getattr(wanted, name, None) for name in models.EggFilter.model_fields} | wanted.bounds(site.zone)
    tests = {"since": f"{time} >= %(since)s", "until": f"{time} < %(until)s"}
    conditions = [tests.get(name, f"{name} = %({name})s") for name, value in values.items() if value is not None]
    return Query(f"{select} WHERE {' AND '.join(conditions) or 'true'}", values)


_EGG_COLUMNS = [name for name in models.CodedEgg.model_fields if name not in ("candidates", "visits")]
_collections, _eggs = partial(_filtered, "SELECT * FROM collections", "time"), partial(_filtered, _EGGS, "collected")
for listing in (
    Listing(
        "collections", "Collections", models.Collection, models.CollectionFilter, _collections, ("time", "id"), True
    ),
    Listing(
        "collected-eggs",
        "Coded eggs",
        models.CodedEgg,
        models.EggFilter,
        _eggs,
        ("collected", "code"),
        True,
        sorted(_EGG_COLUMNS, key="code".__ne__),
    ),
):
    listing.add_to(router)


@router.get("/barns/{barn}/round", summary="A barn's nests, in walking order", response_model=list[models.RoundNest])
def round_of(barn: Name, office: AppContextDep) -> list[Row]:
    sql = """SELECT p.nest, s.occupied, s.eggs, c.time AS collected, c.taken
             FROM unnest(%(nests)s::text[]) WITH ORDINALITY p (nest, place)
             LEFT JOIN nest_states s ON s.barn = %(barn)s AND s.nest = p.nest
             LEFT JOIN LATERAL (
                 SELECT * FROM collections WHERE barn = %(barn)s AND nest = p.nest ORDER BY time DESC LIMIT 1
             ) c ON true ORDER BY place"""
    found = office.database.rows(Query(sql, {"barn": barn, "nests": list(nests_of(office.site, barn))}))
    return [local(row, office.site.zone) for row in found]


@router.get(
    "/barns/{barn}/round/{nest}", summary="A nest's eggs, numbered, with their dams", response_model=models.Sheet
)
def sheet(barn: Name, nest: Name, office: AppContextDep) -> Row:
    blind = is_blind(office, barn, nest)
    picture = latest_clear(office.database, barn, nest)
    with office.database.transaction() as connection:
        (clock,) = connection.execute("SELECT clock_timestamp() AS now")
        now: datetime = clock["now"].astimezone(office.site.zone)
        picture = picture if picture and picture.time > now - LOOK_BACK else None
        heap, _ = heap_at(connection, office.site, Occasion(barn, nest, now, picture.id if picture else None, blind))
        unnumbered = max(heap.loose.likely - heap.hidden, 0)
        if not picture:  # then a collection that nobody recorded shows only in the counter's count
            sql = "SELECT least(min(eggs), %s) AS eggs FROM nest_states WHERE barn = %s AND nest = %s"
            (counted,) = connection.execute(sql, [unnumbered, barn, nest])
            unnumbered = counted["eggs"]
        dam = partial(_dam, connection, office.site)
        return {
            "barn": barn,
            "nest": nest,
            "as_of": now,
            "picture": picture,
            "outdated": heap.outdated,
            "blind": blind,
            "eggs": [dam(egg.origins) | {"number": n, "box": egg.box} for n, egg in enumerate(heap.placed, 1)],
            "unnumbered": unnumbered,
            "hidden": heap.loose.likely - unnumbered,
            "unnumbered_dam": dam(heap.loose.origins_of(1)),
        }


def _dam(connection: Connection, site: Site, origins: Origins) -> Row:
    told = parentage(origins)._asdict()
    sql = f"SELECT {_NAMED} FROM (SELECT %(candidates)s::text[] AS candidates, %(laid)s::timestamptz AS laid) told"
    (named,) = connection.execute(sql, told)
    return local(told | named | {"fit": told["tag"] is not None}, site.zone)


@router.post(
    "/collections",
    summary="Record a collection, and code its eggs",
    status_code=201,
    response_model=models.CollectionWithEggs,
)
def collect(new: models.NewCollection, author: Worker, office: AppContextDep) -> Row:
    nests_of(office.site, new.barn)
    blind = new.nest is not None and is_blind(office, new.barn, new.nest)
    with office.database.transaction() as connection:
        made = coding.collect(connection, office, new, author, blind=blind)
    return collection(made, office)


@router.get("/collections/{id}", summary="One collection, with its eggs", response_model=models.CollectionWithEggs)
def collection(id: Serial, office: AppContextDep) -> Row:
    if not (found := office.database.one(Query("SELECT * FROM collections WHERE id = %(id)s", {"id": id}))):
        raise Refusal(404, "no_collection", "There is no such collection")
    eggs = office.database.rows(Query(f"{_EGGS} WHERE collection = %(id)s ORDER BY number, code", {"id": id}))
    return local(found, office.site.zone) | {"eggs": [local(row, office.site.zone) for row in eggs]}


@router.get("/collected-eggs/{code}", summary="One coded egg", response_model=models.CodedEgg)
def egg(code: EggCode, office: AppContextDep) -> Row:
    if not (found := office.database.one(Query(f"{_EGGS} WHERE code = %(code)s", {"code": code}))):
        raise Refusal(404, "no_coded_egg", f"No egg has the code {code}", code=code)
    return local(found, office.site.zone)


@router.patch("/collected-eggs/{code}", summary="Enter a crack or a weight", response_model=models.CodedEgg)
def describe_egg(code: EggCode, details: models.EggDetails, office: AppContextDep) -> Row:
    with office.database.transaction() as connection:
        for name in details.model_fields_set:
            connection.execute(f"UPDATE eggs SET {name} = %s WHERE code = %s", [getattr(details, name), code])
    return egg(code, office)


@router.get(
    "/collected-eggs/{code}/qr.svg",
    summary="The egg's code as a QR code",
    response_class=Response,
    responses={200: {"content": {"image/svg+xml": {}}}},
)
def qr_code(code: EggCode, office: AppContextDep) -> Response:
    drawing = io.BytesIO()
    # An egg's code fits the smallest QR code even with the most error correction, which a smudged label needs.
    segno.make_qr(egg(code, office)["code"], error="h").save(drawing, kind="svg", omitsize=True, light="white")
    return Response(drawing.getvalue(), media_type="image/svg+xml", headers={"Cache-Control": "private, max-age=86400"})
