"""The flock: its birds, their bands and pens, and the bands that wait to be enrolled."""

from dataclasses import replace

from fastapi import APIRouter, Depends

from trapnest.messages import Tag
from trapnest_api.accounts.access import admin
from trapnest_api.context import AppContext, AppContextDep
from trapnest_api.database import Connection, Row
from trapnest_api.flock import forms, imports, queries, register
from trapnest_api.flock.bird import Bird
from trapnest_api.listing import Listing, local
from trapnest_api.records.summaries import fresh
from trapnest_api.refusals import Refusal

router = APIRouter(prefix="/flock", tags=["flock"])
router.include_router(imports.router)
_summarised = APIRouter(dependencies=[Depends(fresh)])

Listing("birds", "The flock's birds", forms.FlockBird, forms.BirdFilter, queries.birds, ("id",)).add_to(router)
Listing(
    "unknown-bands", "Bands that no bird wears", forms.UnknownBand, forms.Form, queries.unknown_bands, ("tag",)
).add_to(_summarised)


@_summarised.get("/census", summary="The flock's size, pens and lines", response_model=forms.Census)
def census(office: AppContextDep) -> Row:
    return office.database.rows(queries.CENSUS)[0]


router.include_router(_summarised)


@router.get("/birds/{bird:path}", summary="One bird, by id or band, with her history")
def bird_history(bird: forms.Who, office: AppContextDep) -> forms.BirdHistory:
    with office.database.transaction() as connection:
        return history(connection, bird, office)


@router.post("/birds", summary="Enrol a bird", status_code=201)
def enrol_bird(new: forms.NewBird, office: AppContextDep) -> forms.BirdHistory:
    with register.changing(office) as connection:
        bird = _detailed(connection, Bird(new.id or new.band or "", new.band, pen=new.pen), new, office)
        register.enrol(connection, bird, office.site.zone)
        return history(connection, bird.id, office)


@router.patch("/birds/{bird:path}", summary="Change her details, or record her death, cull or sale")
def change_bird(bird: forms.Who, details: forms.Details, office: AppContextDep) -> forms.BirdHistory:
    with register.changing(office) as connection:
        changed = _detailed(connection, register.find(connection, bird), details, office)
        register.store_checked(connection, changed)
        return history(connection, changed.id, office)


@router.delete("/birds/{bird:path}", summary="Remove a bird enrolled in error", status_code=204, dependencies=[admin])
def remove_bird(bird: forms.Who, office: AppContextDep) -> None:
    """Her visits stay in the record, and her bands wait to be enrolled again."""
    with register.changing(office) as connection:
        name = register.find(connection, bird).id
        if connection.execute(
            """SELECT FROM birds WHERE %(id)s IN (sire, dam) UNION SELECT FROM matings WHERE sire = %(id)s
            UNION SELECT FROM earlier_eggs WHERE bird = %(id)s""",
            {"id": name},
        ).rowcount:
            reason = f"{name} has offspring, matings or imported eggs. Record a death, cull or sale instead"
            raise Refusal(409, "bird_in_use", reason, bird=name)
        connection.execute("DELETE FROM birds WHERE id = %s", [name])


@router.post("/moves", summary="Move birds to a pen", status_code=204)
def move_birds(move: forms.Move, office: AppContextDep) -> None:
    with register.changing(office) as connection:
        ids = [register.find(connection, bird).id for bird in move.birds]
        register.move(connection, ids, move.pen, move.day or register.today(office))


@router.post("/bands", summary="Give a bird a band, in place of the one she had")
def replace_band(new: forms.NewBand, office: AppContextDep) -> forms.BirdHistory:
    with register.changing(office) as connection:
        bird = register.find(connection, new.bird)
        register.store_birds(connection, [replace(bird, ancestor=False)])
        register.put_band(connection, bird.id, new.band, office.site.zone, new.since)
        return history(connection, bird.id, office)


@router.delete("/bands/{band}", summary="Take back a band that was given to the wrong bird", status_code=204)
def take_back_band(band: Tag, bird: forms.Who, office: AppContextDep) -> None:
    """Its visits are no longer hers. If it was her newest, the one before is hers again."""
    with register.changing(office) as connection:
        given = {"bird": register.find(connection, bird).id, "tag": band}
        taken = connection.execute(
            "DELETE FROM bands WHERE bird = %(bird)s AND tag = %(tag)s RETURNING until = 'infinity' AS newest", given
        )
        if any(row["newest"] for row in taken):
            connection.execute(
                """UPDATE bands w SET until = 'infinity' WHERE bird = %(bird)s
                AND until = (SELECT max(until) FROM bands WHERE bird = w.bird)
                AND NOT EXISTS (SELECT FROM bands WHERE tag = w.tag AND since > w.since)""",
                given,
            )


def history(connection: Connection, who: str, office: AppContext) -> forms.BirdHistory:
    bird = register.find(connection, who)
    bands, moves, offspring = (
        connection.execute(query.encode(), [bird.id]).fetchall()
        for query in (queries.BANDS, queries.MOVES, queries.OFFSPRING)
    )
    bands = [local(span, office.site.zone) for span in bands]
    lists = {"bands": bands, "moves": moves, "offspring": [row["id"] for row in offspring]}
    return forms.BirdHistory.model_validate(vars(bird) | lists)


def _detailed(connection: Connection, bird: Bird, details: forms.Details, office: AppContext) -> Bird:
    given = {name: getattr(details, name) for name in details.model_fields_set & forms.Details.model_fields.keys()}
    given |= {role: register.find(connection, given[role]).id for role in ("sire", "dam") if given.get(role)}
    bird = replace(bird, **given)
    if given.get("fate") and not bird.departed:
        return replace(bird, departed=register.today(office))
    return replace(bird, fate=None) if "departed" in given and not bird.departed else bird
