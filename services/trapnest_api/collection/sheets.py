"""Makes the sheet that a collector is shown at a nest: its eggs, numbered in a picture, with their dams."""

from datetime import tzinfo

from trapnest.breeding.heap import Heap, Origins
from trapnest.breeding.nest_history import LOOK_BACK, CollectorArrival
from trapnest.breeding.parentage import parentage
from trapnest_api.barn.lookup import is_blind
from trapnest_api.collection import queries
from trapnest_api.collection.tracing import trace_nest
from trapnest_api.context import AppContext
from trapnest_api.database import Connection, Row
from trapnest_api.listing import localize
from trapnest_api.pictures.queries import latest_clear


def collection_sheet(context: AppContext, barn: str, nest: str) -> Row:
    """Returns the fields of a `CollectionSheet` for this moment."""
    zone = context.site.zone
    blind = is_blind(context, barn, nest)
    picture = latest_clear(context.database, barn, nest)
    with context.database.transaction() as connection:
        now = queries.database_time(connection).astimezone(zone)
        if picture and picture.time <= now - LOOK_BACK:
            picture = None
        arrival = CollectorArrival(barn, nest, now, picture.id if picture else None, blind)
        heap = trace_nest(connection, context.site, arrival).heap
        unnumbered = _unnumbered_in_sight(connection, heap, arrival)
        numbered_eggs = [
            _dam_fields(connection, egg.origins, zone) | {"number": number, "box": egg.box}
            for number, egg in enumerate(heap.placed, 1)
        ]
        unnumbered_dam = _dam_fields(connection, heap.loose.origins_of(1), zone)
    return {
        "barn": barn,
        "nest": nest,
        "as_of": now,
        "picture": picture,
        "outdated": heap.outdated,
        "blind": blind,
        "eggs": numbered_eggs,
        "unnumbered": unnumbered,
        "hidden": heap.loose.likely - unnumbered,
        "unnumbered_dam": unnumbered_dam,
    }


def _unnumbered_in_sight(connection: Connection, heap: Heap, arrival: CollectorArrival) -> int:
    """Returns how many eggs the collector should see besides the numbered ones."""
    eggs = max(heap.loose.likely - heap.hidden, 0)
    if arrival.picture is not None:
        return eggs
    # With no picture, a collection that nobody recorded shows only in the counter's count.
    counted = queries.counted_eggs(connection, arrival.barn, arrival.nest)
    return eggs if counted is None else min(eggs, counted)


def _dam_fields(connection: Connection, origins: Origins, zone: tzinfo) -> Row:
    """Returns the fields of an `EggDam`."""
    dam = parentage(origins)
    fields = dam._asdict() | {"candidates": queries.named_candidates(connection, dam), "fit": dam.tag is not None}
    return localize(fields, zone)
