"""Traces a nest's heap from the record, and keeps each collected egg's dam in step with revised visits."""

from trapnest.breeding.nest_history import CollectorArrival, TracedHeap, heap_at_arrival
from trapnest.breeding.parentage import Parentage, parentage_of_collected, revised_parentage
from trapnest.site import Site
from trapnest_api.collection import queries
from trapnest_api.context import AppContext
from trapnest_api.database import Connection, Row


def trace_nest(connection: Connection, site: Site, arrival: CollectorArrival) -> TracedHeap:
    """Returns the heap that a collector finds."""
    camera = _camera_of(site, arrival.barn, arrival.nest)
    return heap_at_arrival(queries.load_nest_history(connection, arrival, camera), arrival)


def trace_collection(connection: Connection, site: Site, collection: Row) -> TracedHeap:
    """Returns the heap that a stored collection was taken from."""
    arrival = CollectorArrival(**{name: collection[name] for name in CollectorArrival._fields})
    return trace_nest(connection, site, arrival)


def retrace(context: AppContext, barn_and_nest: tuple[str, str] | None = None) -> None:
    """Traces again the collections whose visits have changed: those of one nest, or all."""
    while not context.stopping.is_set():
        with context.database.transaction() as connection:
            due = queries.take_collections_to_retrace(connection, barn_and_nest)
            for collection in due:
                _retrace_collection(connection, context.site, collection)
        if not due:
            return


def _retrace_collection(connection: Connection, site: Site, collection: Row) -> None:
    eggs = queries.stored_eggs_of(connection, collection["id"])
    old_dams = [_stored_parentage(egg) for egg in eggs]
    heap, has_picture = trace_collection(connection, site, collection)
    picture_was_dropped = collection["picture"] and not has_picture
    if picture_was_dropped:
        new_dams = [revised_parentage(dam, queries.load_sittings(connection, dam.visits)) for dam in old_dams]
    else:
        new_dams = parentage_of_collected(heap, [egg["number"] for egg in eggs])
    for egg, old_dam, new_dam in zip(eggs, old_dams, new_dams, strict=True):
        if new_dam != old_dam:
            queries.update_parentage(connection, egg["code"], new_dam)


def _stored_parentage(egg: Row) -> Parentage:
    return Parentage(**{name: egg[name] for name in Parentage._fields})


def _camera_of(site: Site, barn_id: str, nest: str) -> str | None:
    """Returns the camera that sees a nest. An old collection's barn or nest may be gone from the site."""
    for barn in site.barns:
        if barn.id != barn_id:
            continue
        for camera in barn.cameras:
            if nest in camera.nest_map.nests:
                return camera.id
    return None
