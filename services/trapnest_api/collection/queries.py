"""The SQL of the collection round: a nest's history, collections and coded eggs."""

from collections.abc import Sequence
from datetime import datetime

from trapnest.breeding.heap import EggCollection, Sitting
from trapnest.breeding.nest_history import (
    LOOK_BACK,
    SHORTEST_LAYING,
    CollectorArrival,
    RecordedHistory,
    RecordedPicture,
)
from trapnest.breeding.parentage import Parentage
from trapnest.messages import CONFIDENT_SCORE
from trapnest.site import Site
from trapnest_api.collection.schemas import (
    CodedEggFilter,
    CollectionFilter,
    EggDetails,
    NewCollection,
    TakenEgg,
)
from trapnest_api.database import Connection, Query, Row

RETRACE_BATCH = 50  # collections in one transaction, which holds their rows locked

_THIS_NEST = "barn = %(barn)s AND nest = %(nest)s"
_SITTINGS = 'SELECT id AS visit, start, "end", tag, eggs, confidence, review FROM visits WHERE NOT retracted'
# Turns the columns `candidates` (bands) and `laid` into a list of bands with the birds who then wore them.
_NAMED_CANDIDATES = """coalesce(
    (SELECT jsonb_agg(jsonb_build_object('tag', band, 'bird', bird_of(band, laid)) ORDER BY place)
     FROM unnest(candidates) WITH ORDINALITY c (band, place)), '[]') AS candidates"""
_CODED_EGGS = f"""SELECT code, barn, nest, floor, collection, number, collected, collected_by, tag,
    bird_of(tag, laid) AS dam, fit, doubt, visits, laid, cracked, weight_g, {_NAMED_CANDIDATES} FROM eggs"""

# Lists and single rows


def collections(wanted: CollectionFilter, site: Site) -> Query:
    return _filtered("SELECT * FROM collections", "time", wanted, site)


def coded_eggs(wanted: CodedEggFilter, site: Site) -> Query:
    return _filtered(_CODED_EGGS, "collected", wanted, site)


def _filtered(select: str, time_column: str, wanted: CollectionFilter, site: Site) -> Query:
    parameters = {name: getattr(wanted, name, None) for name in CodedEggFilter.model_fields}
    parameters |= wanted.bounds(site.zone)
    period = {"since": f"{time_column} >= %(since)s", "until": f"{time_column} < %(until)s"}
    conditions = [period.get(name, f"{name} = %({name})s") for name, value in parameters.items() if value is not None]
    return Query(f"{select} WHERE {' AND '.join(['true', *conditions])}", parameters)


def collection(collection_id: int) -> Query:
    return Query("SELECT * FROM collections WHERE id = %(id)s", {"id": collection_id})


def coded_eggs_of(collection_id: int) -> Query:
    return Query(f"{_CODED_EGGS} WHERE collection = %(id)s ORDER BY number, code", {"id": collection_id})


def coded_egg(code: str) -> Query:
    return Query(f"{_CODED_EGGS} WHERE code = %(code)s", {"code": code})


def round_nests(barn: str, nests: Sequence[str]) -> Query:
    """Gives the nests in the given order, each with its state and its latest collection."""
    return Query(
        """SELECT p.nest, s.occupied, s.eggs, c.time AS collected, c.taken
        FROM unnest(%(nests)s::text[]) WITH ORDINALITY p (nest, place)
        LEFT JOIN nest_states s ON s.barn = %(barn)s AND s.nest = p.nest
        LEFT JOIN LATERAL (
            SELECT * FROM collections WHERE barn = %(barn)s AND nest = p.nest ORDER BY time DESC LIMIT 1
        ) c ON true ORDER BY place""",
        {"barn": barn, "nests": list(nests)},
    )


# What is known of a nest


def database_time(connection: Connection) -> datetime:
    """Returns the time by the clock that stamps collections, so that a sheet's time can be compared with theirs."""
    (row,) = connection.execute("SELECT clock_timestamp() AS now")
    now: datetime = row["now"]
    return now


def load_nest_history(connection: Connection, arrival: CollectorArrival, camera: str | None) -> RecordedHistory:
    parameters = {
        "barn": arrival.barn,
        "nest": arrival.nest,
        "camera": camera,
        "since": arrival.time - LOOK_BACK,
        "time": arrival.time,
        "shortest_laying": SHORTEST_LAYING,
    }
    visits = connection.execute(f"{_SITTINGS} AND {_THIS_NEST} AND start >= %(since)s AND start < %(time)s", parameters)
    gaps = connection.execute(
        """SELECT start, "end" FROM gaps
        WHERE barn = %(barn)s AND kind = 'camera' AND device = %(camera)s AND NOT retracted AND start < %(time)s
            AND (nest IS NULL OR nest = %(nest)s)
            AND ("end" IS NULL OR "end" > %(since)s AND "end" - start > %(shortest_laying)s)""",
        parameters,
    )
    tallies = connection.execute(
        f'SELECT time, taken, "left" FROM collections WHERE {_THIS_NEST} AND time >= %(since)s AND time < %(time)s',
        parameters,
    )
    pictures = connection.execute(
        f"SELECT id, time, clear, boxes FROM pictures WHERE {_THIS_NEST} AND time >= %(since)s AND time <= %(time)s",
        parameters,
    )
    return RecordedHistory(
        visits=[Sitting(**row) for row in visits],
        gaps=[Sitting(visit=None, **row) for row in gaps],
        collections=[EggCollection(**row) for row in tallies],
        pictures=[_recorded_picture(row) for row in pictures],
    )


def _recorded_picture(row: Row) -> RecordedPicture:
    sure_eggs = [box for box in row["boxes"] if box["label"] == "egg" and box["score"] >= CONFIDENT_SCORE]
    return RecordedPicture(row["id"], row["time"], row["clear"], [tuple(egg["box"]) for egg in sure_eggs])


def load_sittings(connection: Connection, visit_ids: list[str]) -> list[Sitting]:
    return [Sitting(**row) for row in connection.execute(f"{_SITTINGS} AND id = ANY(%s)", [visit_ids])]


def counted_eggs(connection: Connection, barn: str, nest: str) -> int | None:
    """Returns the eggs that the counter last saw in the nest."""
    row = connection.execute("SELECT eggs FROM nest_states WHERE barn = %s AND nest = %s", [barn, nest]).fetchone()
    return row["eggs"] if row else None


def named_candidates(connection: Connection, dam: Parentage) -> list[Row]:
    """Returns each candidate's `tag`, with the `bird` who wore it when the egg was laid."""
    (row,) = connection.execute(
        f"SELECT {_NAMED_CANDIDATES} FROM (SELECT %s::text[] AS candidates, %s::timestamptz AS laid) egg",
        [dam.candidates, dam.laid],
    )
    return list(row["candidates"])


# Recording a collection


def lock_nest(connection: Connection, barn: str, nest: str | None) -> None:
    """Makes two collectors who save the same nest take turns, until the transaction ends."""
    connection.execute("SELECT pg_advisory_xact_lock(hashtext(%s))", [f"collect {barn}/{nest}"])


def collection_after_sheet(connection: Connection, new: NewCollection) -> Row | None:
    """Returns the `id` and `author` of a collection from this nest that was saved after the sheet was opened."""
    return connection.execute(
        "SELECT id, author FROM collections WHERE barn = %s AND nest = %s AND time > %s LIMIT 1",
        [new.barn, new.nest, new.as_of],
    ).fetchone()


def insert_collection(connection: Connection, new: NewCollection, author: str, blind: bool) -> Row:
    (row,) = connection.execute(
        """INSERT INTO collections (barn, nest, time, author, taken, "left", picture, opened, blind)
        VALUES (%s, %s, clock_timestamp(), %s, %s, %s, %s, %s, %s) RETURNING *""",
        [new.barn, new.nest, author, len(new.eggs), new.left, new.picture, new.as_of, blind],
    )
    return row


def insert_egg(connection: Connection, code: str, saved_collection: Row, egg: TakenEgg, dam: Parentage) -> bool:
    """Stores a collected egg, and tells whether it could: another egg may have the code."""
    inserted = connection.execute(
        """INSERT INTO eggs (code, barn, nest, collected, collected_by, collection, number, cracked, weight_g,
                             tag, doubt, candidates, visits, laid)
        VALUES (%(code)s, %(barn)s, %(nest)s, %(time)s, %(author)s, %(id)s, %(number)s, %(cracked)s, %(weight_g)s,
                %(tag)s, %(doubt)s, %(candidates)s, %(visits)s, %(laid)s) ON CONFLICT DO NOTHING""",
        {**saved_collection, **vars(egg), **dam._asdict(), "code": code},
    )
    return inserted.rowcount > 0


def update_egg_details(connection: Connection, code: str, details: EggDetails) -> None:
    """Stores the details that were given, and leaves the others."""
    for column in details.model_fields_set:
        connection.execute(f"UPDATE eggs SET {column} = %s WHERE code = %s", [getattr(details, column), code])


# Tracing again


def take_collections_to_retrace(connection: Connection, barn_and_nest: tuple[str, str] | None) -> list[Row]:
    """Takes a batch off the queue `retrace`, which a trigger fills when a visit changes: one nest's, or any."""
    barn, nest = barn_and_nest or (None, None)
    return connection.execute(
        f"""WITH done AS (DELETE FROM retrace WHERE collection IN (
            SELECT collection FROM retrace JOIN collections c ON c.id = collection
            WHERE %(barn)s::text IS NULL OR (barn, nest) = (%(barn)s, %(nest)s) LIMIT {RETRACE_BATCH}
        ) RETURNING collection)
        SELECT * FROM collections WHERE id IN (SELECT collection FROM done) ORDER BY id FOR NO KEY UPDATE""",
        {"barn": barn, "nest": nest},
    ).fetchall()


def stored_eggs_of(connection: Connection, collection_id: int) -> list[Row]:
    return connection.execute("SELECT * FROM eggs WHERE collection = %s", [collection_id]).fetchall()


def update_parentage(connection: Connection, code: str, dam: Parentage) -> None:
    connection.execute(
        """UPDATE eggs SET tag = %(tag)s, doubt = %(doubt)s, candidates = %(candidates)s, visits = %(visits)s,
        laid = %(laid)s WHERE code = %(code)s""",
        dam._asdict() | {"code": code},
    )
