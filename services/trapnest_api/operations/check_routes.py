"""The routes of the accuracy check: people watch some nests, note what they see, and compare it with the record."""

from contextlib import suppress
from datetime import timedelta, tzinfo

from fastapi import APIRouter

from trapnest import tags
from trapnest.site import Site
from trapnest_api.accounts.access import Worker
from trapnest_api.context import AppContext, AppContextDep
from trapnest_api.database import Connection, Database, Row, Serial
from trapnest_api.filters import with_default_zone
from trapnest_api.listing import localize
from trapnest_api.operations import queries
from trapnest_api.operations.accuracy import SightingComparison, accuracy_of, compare
from trapnest_api.operations.schemas import (
    CheckLine,
    CheckOverview,
    CreatedId,
    NewSighting,
    NewWatch,
    WatchReport,
    WatchRow,
)
from trapnest_api.refusals import Refusal

router = APIRouter(prefix="/checks")

# The overview scores every watch on each request, and these limits bound that work.
LONGEST_WATCH = timedelta(days=14)
MAX_WATCHES = 200
MAX_SIGHTINGS = 20_000
MIN_BAND_LENGTH = 9  # characters; anything shorter that names no bird is a typing mistake


@router.get("", summary="This farm's accuracy, over every watch")
def overview(context: AppContextDep) -> CheckOverview:
    results = _check_results(context.database, None)
    return CheckOverview(accuracy=accuracy_of(results), watches=_watches(context, None))


@router.post("", status_code=201, summary="Say which nests were watched, and when")
def add_watch(watch: NewWatch, author: Worker, context: AppContextDep) -> CreatedId:
    start = with_default_zone(watch.start, context.site.zone)
    end = with_default_zone(watch.end, context.site.zone)
    nests = sorted(set(watch.nests))
    _require_nests(context.site, watch.barn, nests)
    if not timedelta() < end - start <= LONGEST_WATCH:
        raise Refusal(422, "watch_span", "A watch must end after it starts, and within 14 days")
    with context.database.transaction() as connection:
        _require_room(queries.count_rows(connection, "watches"), MAX_WATCHES)
        return CreatedId(id=queries.insert_watch(connection, watch.barn, nests, start, end, author))


@router.get("/{watch}", name="sheet", summary="What was seen in one watch, beside what was recorded")
def watch_report(watch: Serial, context: AppContextDep) -> WatchReport:
    watch_row = _require_watch(context, watch)
    results = _check_results(context.database, watch)
    lines = [_line_of(result, context.site.zone) for result in results]
    lines.sort(key=lambda line: line.time)
    return WatchReport(watch=watch_row, accuracy=accuracy_of(results), lines=lines)


@router.delete("/{watch}", status_code=204, summary="Remove a watch, with its sightings")
def remove_watch(watch: Serial, context: AppContextDep) -> None:
    queries.delete_watch(context.database, watch)


@router.post("/{watch}/sightings", status_code=201, summary="Note a bird who was seen in a nest")
def add_sighting(watch: Serial, sighting: NewSighting, context: AppContextDep) -> CreatedId:
    watch_row = _require_watch(context, watch)
    time = with_default_zone(sighting.time, context.site.zone)
    is_within_watch = sighting.nest in watch_row.nests and watch_row.start <= time <= watch_row.end
    if not is_within_watch:
        raise Refusal(422, "outside_watch", "That nest or time lies outside this watch")
    with context.database.transaction() as connection:
        _require_room(queries.count_rows(connection, "sightings"), MAX_SIGHTINGS)
        bird = _bird_or_band(connection, sighting.bird)
        return CreatedId(id=queries.upsert_sighting(connection, watch, sighting.nest, time, bird, sighting.eggs))


@router.delete("/{watch}/sightings/{sighting}", status_code=204, summary="Remove a sighting")
def remove_sighting(watch: Serial, sighting: Serial, context: AppContextDep) -> None:
    queries.delete_sighting(context.database, watch, sighting)


def _check_results(database: Database, watch_id: int | None) -> list[SightingComparison]:
    return compare(queries.noted_sightings(database, watch_id), queries.uncorrected_visits(database, watch_id))


def _line_of(result: SightingComparison, zone: tzinfo) -> CheckLine:
    """Where there are both, the line has the sighting's time."""
    line: Row = dict.fromkeys(CheckLine.model_fields)
    line["outcome"] = result.outcome
    if visit := result.visit:
        line.update(nest=visit.nest, time=visit.start, visit=visit.id)
        line.update(recorded_bird=visit.bird or visit.tag, recorded_eggs=visit.eggs)
    if sighting := result.sighting:
        line.update(nest=sighting.nest, time=sighting.time, sighting=sighting.id)
        line.update(bird=sighting.bird, eggs=sighting.eggs)
    return CheckLine(**localize(line, zone))


def _watches(context: AppContext, watch_id: int | None) -> list[WatchRow]:
    return [WatchRow(**localize(row, context.site.zone)) for row in queries.watches(context.database, watch_id)]


def _require_watch(context: AppContext, watch_id: int) -> WatchRow:
    watches = _watches(context, watch_id)
    if not watches:
        raise Refusal(404, "no_watch", "There is no such watch")
    return watches[0]


def _require_nests(site: Site, barn_id: str, nests: list[str]) -> None:
    known = {nest.id for barn in site.barns if barn.id == barn_id for nest in barn.nests}
    for nest in nests:
        if nest not in known:
            raise Refusal(422, "unknown_nest", f"Barn {barn_id} has no nest {nest}", barn=barn_id, nest=nest)


def _require_room(count: int, limit: int) -> None:
    if count >= limit:
        raise Refusal(409, "checks_full", "There is no room for more. Remove an old watch first")


def _bird_or_band(connection: Connection, text: str) -> str:
    """Returns the id of the bird that a person typed, or else the number of a band that need not be enrolled."""
    if bird_id := queries.find_bird_id(connection, text):
        return bird_id
    if len(text) >= MIN_BAND_LENGTH:
        with suppress(ValueError):
            return tags.normalise(text)
    advice = f"There is no bird {text}. Give her id in the flock, or her band's whole number"
    raise Refusal(422, "unknown_sitter", advice, bird=text)
