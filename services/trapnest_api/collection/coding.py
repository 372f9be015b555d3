"""Records a collection, gives each egg a code, and keeps its dam in step with the visits."""

from collections.abc import Sequence

from trapnest import topics
from trapnest.messages import Tally
from trapnest_api.collection.codes import new_code
from trapnest_api.collection.evidence import SITTINGS, Occasion, Traced, heap_at
from trapnest_api.collection.heap import FROM_THE_FLOOR, NOBODY, Heap, Parentage, Sitting, parentage
from trapnest_api.collection.models import NewCollection
from trapnest_api.context import AppContext
from trapnest_api.counter_post import post
from trapnest_api.database import Connection, Row
from trapnest_api.refusals import Refusal

RETRACE_BATCH = 50


def collect(connection: Connection, office: AppContext, new: NewCollection, author: str, *, blind: bool) -> int:
    connection.execute("SELECT pg_advisory_xact_lock(hashtext(%s))", [f"collect {new.barn}/{new.nest}"])
    _refuse_a_second_saving(connection, new)
    (made,) = connection.execute(
        """INSERT INTO collections (barn, nest, time, author, taken, "left", picture, opened, blind)
           VALUES (%s, %s, clock_timestamp(), %s, %s, %s, %s, %s, %s) RETURNING *""",
        [new.barn, new.nest, author, len(new.eggs), new.left, new.picture, new.as_of, blind],
    )
    dams = [FROM_THE_FLOOR] * len(new.eggs)
    if new.nest:
        heap, has_picture = _heap_of(connection, office, made)
        if new.picture and not has_picture:
            raise Refusal(409, "wrong_picture", "That is not a recent clear picture of this nest. Open the nest again")
        dams = _dams(heap, [egg.number for egg in new.eggs])
        tally = Tally(time=made["time"], eggs=len(new.eggs), left=new.left, by=author)
        post(connection, topics.TALLY, new.barn, new.nest, tally)
    for egg, dam in zip(new.eggs, dams, strict=True):
        _code(connection, made | vars(egg) | dam._asdict())
    return int(made["id"])


def _heap_of(connection: Connection, office: AppContext, collection: Row) -> Traced:
    return heap_at(connection, office.site, Occasion(*(collection[name] for name in Occasion._fields)))


def _refuse_a_second_saving(connection: Connection, new: NewCollection) -> None:
    sql = "SELECT id, author FROM collections WHERE barn = %s AND nest = %s AND time > %s LIMIT 1"
    if earlier := connection.execute(sql, [new.barn, new.nest, new.as_of]).fetchone():
        raise Refusal(409, "collected_since", f"{earlier['author']} has collected from this nest since", **earlier)


def _code(connection: Connection, egg: Row) -> None:
    sql = """INSERT INTO eggs (code, barn, nest, collected, collected_by, collection, number, cracked, weight_g,
                               tag, doubt, candidates, visits, laid)
             VALUES (%(code)s, %(barn)s, %(nest)s, %(time)s, %(author)s, %(id)s, %(number)s, %(cracked)s, %(weight_g)s,
                     %(tag)s, %(doubt)s, %(candidates)s, %(visits)s, %(laid)s) ON CONFLICT DO NOTHING"""
    while not connection.execute(sql, egg | {"code": new_code()}).rowcount:
        pass


def _dams(heap: Heap, numbers: Sequence[int | None]) -> list[Parentage]:
    """Where the heap was stirred after it was numbered, no number holds, and all come out of the loose lot."""
    placed = {number: egg.origins for number, egg in enumerate(heap.placed, 1)}
    others = sum(number not in placed for number in numbers)
    # An egg with no number may be a numbered one that the collector did not tick.
    unticked = [origins for number, origins in placed.items() if number not in numbers]
    loose = heap.loose.origins_of(others - len(unticked)).union(*unticked)
    return [parentage(placed.get(number or 0, loose)) for number in numbers]


def retrace(office: AppContext, nest: tuple[str, str] | None = None) -> None:
    """Traces again the collections whose visits have changed: one nest's, or everyone's."""
    sql = f"""WITH done AS (DELETE FROM retrace WHERE collection IN (
                  SELECT collection FROM retrace JOIN collections c ON c.id = collection
                  WHERE %(barn)s::text IS NULL OR (barn, nest) = (%(barn)s, %(nest)s) LIMIT {RETRACE_BATCH}
              ) RETURNING collection)
              SELECT * FROM collections WHERE id IN (SELECT collection FROM done) ORDER BY id FOR NO KEY UPDATE"""
    while not office.stopping.is_set():
        with office.database.transaction() as connection:
            due = connection.execute(sql, dict(zip(("barn", "nest"), nest or (None, None), strict=True))).fetchall()
            for collection in due:
                _retrace(connection, office, collection)
        if not due:
            return


def _retrace(connection: Connection, office: AppContext, collection: Row) -> None:
    eggs = connection.execute("SELECT * FROM eggs WHERE collection = %s", [collection["id"]]).fetchall()
    heap, has_picture = _heap_of(connection, office, collection)
    if has_picture or not collection["picture"]:
        dams = _dams(heap, [egg["number"] for egg in eggs])
    else:
        dams = [_from_its_visits(connection, egg) for egg in eggs]
    for egg, dam in zip(eggs, dams, strict=True):
        if dam != tuple(egg[name] for name in Parentage._fields):
            connection.execute(
                "UPDATE eggs SET (tag, doubt, candidates, visits, laid) = (%s, %s, %s, %s, %s) WHERE code = %s",
                [*dam, egg["code"]],
            )


def _from_its_visits(connection: Connection, egg: Row) -> Parentage:
    """For when the pictures have been dropped."""
    sql = f"{SITTINGS} AND id = ANY(%s)"
    layers = [sitting for row in connection.execute(sql, [egg["visits"]]) if (sitting := Sitting(**row)).most_eggs]
    accounted = egg["doubt"] != "unaccounted" and len(layers) == len(egg["visits"])
    return parentage(frozenset(layers) if accounted else NOBODY.union(layers))
