"""The flock register: finds, enrols and changes birds, and refuses a change that the breeding rules do not allow."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import date, datetime, tzinfo

from trapnest.breeding.bird import Bird, lookup_key
from trapnest.breeding.pedigree import pedigree_errors
from trapnest.breeding.remarks import FlockError
from trapnest_api.context import AppContext
from trapnest_api.database import Connection
from trapnest_api.flock import queries
from trapnest_api.flock.schemas import BirdDetails, BirdHistory
from trapnest_api.listing import localize
from trapnest_api.refusals import Refusal


@contextmanager
def flock_transaction(context: AppContext) -> Iterator[Connection]:
    """Opens a transaction that has the flock to itself, and turns a `FlockError` in it into a refusal.

    Changes are made one at a time, since two that are each possible can together make a bird her own ancestor.
    """
    try:
        with context.database.transaction() as connection:
            queries.lock_flock(connection)
            yield connection
    except FlockError as error:
        raise Refusal.from_coded(409, error.remark.as_coded_text()) from None


def farm_today(context: AppContext) -> date:
    return datetime.now(context.site.zone).date()


def find_bird(connection: Connection, text: str) -> Bird:
    """Returns the bird whom the text names: by her id, or by a band of which she is the latest wearer."""
    bird = queries.bird_by_id(connection, text) or queries.latest_wearer(connection, lookup_key(text))
    if bird is None:
        raise Refusal(404, "no_bird", f"No bird has the id or band {text}", bird=text)
    return bird


def bird_history(connection: Connection, id_or_band: str, zone: tzinfo) -> BirdHistory:
    bird = find_bird(connection, id_or_band)
    history = {
        "bands": [localize(span, zone) for span in queries.bands_of(connection, bird.id)],
        "moves": queries.moves_of(connection, bird.id),
        "offspring": queries.offspring_ids(connection, bird.id),
    }
    return BirdHistory.model_validate(vars(bird) | history)


def with_details(connection: Connection, bird: Bird, details: BirdDetails, today: date) -> Bird:
    """Returns the bird with the details that were given. A fate with no day is today's, and goes with its day."""
    given = details.model_dump(include=set(BirdDetails.model_fields), exclude_unset=True)
    for role in ("sire", "dam"):
        if given.get(role):
            given[role] = find_bird(connection, given[role]).id
    bird = replace(bird, **given)
    if bird.departed:
        return bird
    if given.get("fate"):
        return replace(bird, departed=today)
    if "departed" in given:
        return replace(bird, fate=None)
    return bird


def check_and_store(connection: Connection, bird: Bird) -> None:
    """Stores a bird's details, unless they make the pedigree impossible."""
    family = queries.load_kin(connection, bird) | {bird.id: bird}
    for _, error in pedigree_errors(family):
        raise error
    queries.store_birds(connection, [bird])


def enrol(connection: Connection, bird: Bird, zone: tzinfo) -> None:
    """Adds a new bird, with her band and her pen."""
    if known := queries.bird_by_id(connection, bird.id):
        raise Refusal(409, "bird_exists", f"{known.id} is already in the flock", bird=known.id)
    check_and_store(connection, bird)
    if bird.band:
        give_band(connection, bird.id, bird.band, zone)
    if bird.pen:
        queries.store_moves(connection, [bird.id], bird.pen, queries.FIRST_PEN_DAY)


def remove(connection: Connection, bird_id: str) -> None:
    """Deletes a bird, unless other records depend on her."""
    if queries.is_referenced(connection, bird_id):
        reason = f"{bird_id} has offspring, matings or imported eggs. Record a death, cull or sale instead"
        raise Refusal(409, "bird_in_use", reason, bird=bird_id)
    queries.delete_bird(connection, bird_id)


def give_band(connection: Connection, bird_id: str, band: str, zone: tzinfo, since: datetime | None = None) -> None:
    """Replaces a bird's band. With no time given, all of the new band's visits since its last wearer are hers."""
    queries.release_band_of_departed(connection, band, zone)
    if wearer := queries.wearer_after(connection, band, since):
        raise FlockError("band_taken", band=band, other=wearer)
    queries.switch_band(connection, bird_id, band, since)


def take_back_band(connection: Connection, bird_id: str, band: str) -> None:
    """Undoes the giving of a band."""
    was_her_present_band = queries.delete_band(connection, bird_id, band)
    if was_her_present_band:
        queries.restore_previous_band(connection, bird_id)
