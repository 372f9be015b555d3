"""Reads and changes the flock in the database."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import fields
from datetime import date, datetime, tzinfo

from trapnest_api.context import AppContext
from trapnest_api.database import Connection
from trapnest_api.flock.bird import Bird, spelling, tidy
from trapnest_api.flock.bird_file import Roll
from trapnest_api.flock.pedigree import impossibilities
from trapnest_api.flock.remarks import Fault
from trapnest_api.refusals import Refusal

_FLOCK_LOCK = 0x666C_6F63
_STORED = [field.name for field in fields(Bird) if field.name not in ("band", "pen")]
_UPSERT = f"""INSERT INTO birds ({", ".join(_STORED)}) VALUES ({", ".join(f"%({name})s" for name in _STORED)})
    ON CONFLICT (id) DO UPDATE SET {", ".join(f"{name} = excluded.{name}" for name in _STORED[1:])}"""


@contextmanager
def changing(office: AppContext) -> Iterator[Connection]:
    """One change at a time, since two that are each possible can together make a bird her own ancestor."""
    try:
        with office.database.transaction() as connection:
            connection.execute("SELECT pg_advisory_xact_lock(%s)", [_FLOCK_LOCK])
            yield connection
    except Fault as fault:
        said = fault.remark
        raise Refusal(409, f"flock.{said.code}", said.text, **said.values) from None


def today(office: AppContext) -> date:
    return datetime.now(office.site.zone).date()


def load_roll(connection: Connection) -> Roll:
    birds = {row["id"]: Bird(**row) for row in connection.execute("SELECT * FROM flock")}
    wearers = connection.execute("SELECT tag, bird FROM bands ORDER BY since")
    return Roll(birds, {row["tag"]: row["bird"] for row in wearers})


def load_birds(connection: Connection, ids: Collection[str]) -> list[Bird]:
    return [Bird(**row) for row in connection.execute("SELECT * FROM flock WHERE id = ANY(%s)", [list(ids)])]


def by_id(connection: Connection, text: str) -> Bird | None:
    spellings = [tidy(text).upper(), spelling(text)]
    found = connection.execute(
        "SELECT * FROM flock WHERE id = %s OR upper(id) = ANY(%s) ORDER BY id <> %s LIMIT 1", [text, spellings, text]
    ).fetchone()
    return Bird(**found) if found else None


def find(connection: Connection, text: str) -> Bird:
    """By her id, or by a band of which she is the latest wearer."""
    if bird := by_id(connection, text):
        return bird
    for row in connection.execute("SELECT bird FROM bands WHERE tag = %s ORDER BY since DESC", [spelling(text)]):
        return load_birds(connection, [row["bird"]])[0]
    raise Refusal(404, "no_bird", f"No bird has the id or band {text}", bird=text)


def store_birds(connection: Connection, birds: Collection[Bird]) -> None:
    """All but their bands and pens, which have dates."""
    connection.cursor().executemany(_UPSERT.encode(), map(vars, birds))


def store_checked(connection: Connection, bird: Bird) -> None:
    kin = connection.execute(
        """WITH RECURSIVE elders (id) AS (
            SELECT unnest(ARRAY[%(sire)s, %(dam)s]::text[])
            UNION SELECT unnest(ARRAY[sire, dam]) FROM birds JOIN elders USING (id))
        SELECT * FROM birds WHERE id IN (SELECT id FROM elders UNION SELECT id FROM birds
            WHERE sire IN (%(id)s, %(dam)s) OR dam IN (%(id)s, %(sire)s))""",
        vars(bird),
    )
    for _, fault in impossibilities({row["id"]: Bird(**row) for row in kin} | {bird.id: bird}):
        raise fault
    store_birds(connection, [bird])


def enrol(connection: Connection, bird: Bird, zone: tzinfo) -> None:
    if (known := by_id(connection, bird.id)) is not None:
        raise Refusal(409, "bird_exists", f"{known.id} is already in the flock", bird=known.id)
    store_checked(connection, bird)
    if bird.band:
        put_band(connection, bird.id, bird.band, zone)
    if bird.pen:
        move(connection, [bird.id], bird.pen, date.min)


def move(connection: Connection, ids: Collection[str], pen: str, day: date) -> None:
    connection.execute(
        """INSERT INTO moves (bird, day, pen) SELECT DISTINCT unnest(%s::text[]), %s::date, %s
        ON CONFLICT (bird, day) DO UPDATE SET pen = excluded.pen""",
        [list(ids), day, pen],
    )


def put_band(connection: Connection, bird: str, tag: str, zone: tzinfo, since: datetime | None = None) -> None:
    """It replaces the one she has. With no time given, all of its visits since its last wearer are hers."""
    given = {"bird": bird, "tag": tag, "zone": str(zone), "since": since}
    connection.execute(
        """UPDATE bands w
        SET until = greatest(w.since + interval '1 us', (b.departed + 1)::timestamp AT TIME ZONE %(zone)s)
        FROM birds b WHERE b.id = w.bird AND tag = %(tag)s AND until = 'infinity' AND b.departed IS NOT NULL""",
        given,
    )
    for row in connection.execute(
        "SELECT bird FROM bands WHERE tag = %(tag)s AND (until = 'infinity' OR until > %(since)s)", given
    ):
        raise Fault("band_taken", band=tag, other=row["bird"])
    connection.execute(
        """UPDATE bands SET until = greatest(since + interval '1 us', coalesce(%(since)s, now()))
        WHERE bird = %(bird)s AND until = 'infinity'""",
        given,
    )
    connection.execute(
        """INSERT INTO bands (tag, bird, since)
        SELECT %(tag)s, %(bird)s, coalesce(%(since)s, max(until), '-infinity') FROM bands WHERE tag = %(tag)s""",
        given,
    )
