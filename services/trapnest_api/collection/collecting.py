"""Records a collection: gives each egg a code and a dam, and sends the tally to the barn's counter."""

from trapnest import topics
from trapnest.breeding.egg_codes import new_code
from trapnest.breeding.parentage import FROM_THE_FLOOR, Parentage, parentage_of_collected
from trapnest.messages import Tally
from trapnest.site import Site
from trapnest_api.collection import queries
from trapnest_api.collection.schemas import NewCollection, TakenEgg
from trapnest_api.collection.tracing import trace_collection
from trapnest_api.command_outbox import enqueue_command
from trapnest_api.database import Connection, Row
from trapnest_api.refusals import Refusal


def record_collection(connection: Connection, site: Site, new: NewCollection, author: str, *, blind: bool) -> int:
    """Stores a collection with its eggs, and returns its id. `blind` is whether the nest's camera is down."""
    queries.lock_nest(connection, new.barn, new.nest)
    if other := queries.collection_after_sheet(connection, new):
        raise Refusal(409, "collected_since", f"{other['author']} has collected from this nest since", **other)
    collection = queries.insert_collection(connection, new, author, blind)
    if new.nest:
        dams = _trace_dams(connection, site, new, collection)
        tally = Tally(time=collection["time"], eggs=len(new.eggs), left=new.left, by=author)
        enqueue_command(connection, topics.TALLY, new.barn, new.nest, tally)
    else:
        dams = [FROM_THE_FLOOR] * len(new.eggs)
    for egg, dam in zip(new.eggs, dams, strict=True):
        _store_with_new_code(connection, collection, egg, dam)
    return int(collection["id"])


def _trace_dams(connection: Connection, site: Site, new: NewCollection, collection: Row) -> list[Parentage]:
    heap, has_picture = trace_collection(connection, site, collection)
    if new.picture and not has_picture:
        raise Refusal(409, "wrong_picture", "That is not a recent clear picture of this nest. Open the nest again")
    return parentage_of_collected(heap, [egg.number for egg in new.eggs])


def _store_with_new_code(connection: Connection, collection: Row, egg: TakenEgg, dam: Parentage) -> None:
    stored = False
    while not stored:  # codes are random, so one may be taken
        stored = queries.insert_egg(connection, new_code(), collection, egg, dam)
