"""The hatching routes: mating pens, set eggs, and the birds who hatch."""

from fastapi import APIRouter, Depends

from trapnest.breeding.egg_codes import EggCode
from trapnest_api.context import AppContextDep
from trapnest_api.database import Row
from trapnest_api.flock.register import bird_history, farm_today, flock_transaction
from trapnest_api.flock.schemas import BirdHistory, Form
from trapnest_api.hatching import incubator, matings, queries, schemas
from trapnest_api.hatching.schemas import MatingId, MatingRow, SetEggRow
from trapnest_api.listing import Listing
from trapnest_api.records.summaries import refresh_summaries

router = APIRouter(prefix="/hatching", tags=["hatching"], dependencies=[Depends(refresh_summaries)])

Listing(
    "matings",
    "Mating pens",
    MatingRow,
    schemas.MatingFilter,
    queries.matings,
    key=("first_day", "id"),
    newest_first=True,
).add_to(router)


@router.post("/matings", summary="Put a male with a pen's females", status_code=201, response_model=MatingRow)
def add_mating(new: schemas.NewMating, context: AppContextDep) -> Row:
    with flock_transaction(context) as connection:
        return matings.add(connection, context.site, new)


@router.patch("/matings/{mating}", summary="Say when he left the pen", response_model=MatingRow)
def end_mating(mating: MatingId, ending: schemas.MatingEnd, context: AppContextDep) -> Row:
    with flock_transaction(context) as connection:
        return matings.end(connection, context.site, mating, ending.last_day)


@router.delete("/matings/{mating}", summary="Remove a mating that was entered in error", status_code=204)
def remove_mating(mating: MatingId, context: AppContextDep) -> None:
    with flock_transaction(context) as connection:
        matings.remove(connection, context.site, mating)


Listing(
    "eggs",
    "Eggs that were set",
    SetEggRow,
    schemas.SetEggFilter,
    queries.set_eggs,
    key=("set_on", "code"),
    newest_first=True,
    columns=[name for name in SetEggRow.model_fields if name != "possible_sires"],
).add_to(router)
Listing(
    "settings",
    "Each day's setting",
    schemas.SettingRow,
    Form,
    queries.settings,
    key=("set_on",),
    newest_first=True,
    complete_row=incubator.with_hatch_results,
).add_to(router)


@router.post("/eggs", summary="Record eggs as set, candled or hatched", response_model=list[SetEggRow])
def record_progress(progress: schemas.IncubationProgress, context: AppContextDep) -> list[Row]:
    """Either all of the eggs are recorded, or none. Scanning an egg twice changes nothing."""
    with flock_transaction(context) as connection:
        incubator.record_progress(connection, context.site, progress, farm_today(context))
        return queries.set_eggs_by_code(connection, progress.codes)


@router.delete("/eggs/{code}", summary="Take back an egg that was set in error", status_code=204)
def take_back_egg(code: EggCode, context: AppContextDep) -> None:
    with flock_transaction(context) as connection:
        incubator.take_back_egg(connection, code)


@router.post("/offspring", summary="Enrol the bird who hatched from an egg, with her parents", status_code=201)
def enrol_offspring(new: schemas.NewOffspring, context: AppContextDep) -> BirdHistory:
    """With neither an id nor a band, she goes by the egg's code."""
    with flock_transaction(context) as connection:
        bird = incubator.enrol_offspring(connection, context.site, new, farm_today(context))
        return bird_history(connection, bird.id, context.site.zone)
