"""Records mating pens: which male was with a pen's females, and when."""

from datetime import date

from trapnest.site import Site
from trapnest_api.database import Connection, Row
from trapnest_api.flock.register import find_bird
from trapnest_api.hatching import queries
from trapnest_api.hatching.parents import update_parents
from trapnest_api.hatching.schemas import NewMating
from trapnest_api.refusals import Refusal


def add(connection: Connection, site: Site, new: NewMating) -> Row:
    sire = find_bird(connection, new.sire)
    if sire.sex != "male":
        raise Refusal(409, "not_a_male", f"{sire.id} is not recorded as a male", bird=sire.id)
    return _finish_change(connection, site, queries.insert_mating(connection, new, sire.id))


def end(connection: Connection, site: Site, mating_id: int, last_day: date | None) -> Row:
    return _finish_change(connection, site, queries.update_mating_end(connection, mating_id, last_day))


def remove(connection: Connection, site: Site, mating_id: int) -> None:
    _finish_change(connection, site, queries.delete_mating(connection, mating_id))


def _finish_change(connection: Connection, site: Site, mating: Row | None) -> Row:
    """Checks the mating that was just written, and updates the sires of its pen's eggs. A refusal undoes the write."""
    if mating is None:
        raise Refusal(404, "no_mating", "There is no such mating")
    if mating["last_day"] and mating["last_day"] < mating["first_day"]:
        raise Refusal(422, "ends_before_start", "The last day is before the first")
    update_parents(connection, site, dams=queries.birds_ever_in_pen(connection, mating["pen"]))
    return mating
