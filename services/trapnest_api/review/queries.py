"""The SQL of the review queue and of corrections."""

from datetime import datetime, timedelta

from trapnest.site import Site
from trapnest_api.database import Connection, Database, Query, Row
from trapnest_api.filter_sql import and_equal
from trapnest_api.filters import NestFilter

MAX_LIKELY_BIRDS = 6  # each is a button on the page
MAX_BAND_MATCHES = 8
MAX_CORRECTIONS_SHOWN = 100
REGULAR_WITHIN = timedelta(days=14)  # a bird who used the nest so near the visit's time is a regular there

_CORRECTIONS = """
    SELECT c.*, barn, nest, start, bird_of(c.tag, start) AS bird, bird_of(former_tag, start) AS former_bird
    FROM corrections c JOIN visits v ON v.id = c.visit"""

# The birds whom the visit names come first, in its order. A regular is left out if she sat elsewhere at the time.
_LIKELY_BIRDS = f"""
    WITH regulars AS (
        SELECT tag, count(*) AS visits FROM visits
        WHERE barn = %(barn)s AND nest = %(nest)s AND start BETWEEN %(start)s - %(within)s AND %(start)s + %(within)s
            AND NOT retracted AND tag IS NOT NULL AND id <> %(id)s
        GROUP BY tag
    ), named AS (SELECT * FROM unnest(%(named)s::text[]) WITH ORDINALITY n (tag, place))
    SELECT tag, bird_of(tag, %(start)s) AS bird, coalesce(visits, 0) AS visits_here,
        CASE WHEN tag = %(tag)s THEN 'recorded' WHEN place IS NULL THEN 'regular' ELSE 'candidate' END AS why,
        (SELECT max(start) FROM visits v
         WHERE v.tag = s.tag AND NOT retracted AND eggs > 0 AND start < %(start)s) AS last_egg
    FROM (SELECT * FROM named FULL JOIN regulars USING (tag)) s
    WHERE place IS NOT NULL OR NOT EXISTS (
        SELECT FROM visits v WHERE v.tag = s.tag AND NOT retracted AND v."end" > %(start)s
            AND v.start BETWEEN %(start)s - interval '1 day' AND coalesce(%(end)s, %(start)s)
    )
    ORDER BY place, visits DESC, tag LIMIT {MAX_LIKELY_BIRDS}"""


def review_queue(filters: NestFilter, _site: Site) -> Query:
    sql = f"""
        SELECT *, review_worth(confidence, eggs, start) AS worth, bird_of(tag, start) AS bird
        FROM visits WHERE review AND NOT retracted{and_equal(filters, NestFilter.model_fields)}"""
    return Query(sql, vars(filters))


def likely_birds(connection: Connection, visit: Row) -> list[Row]:
    """Returns the birds who may have made a visit, likeliest first."""
    distinct_tags = dict.fromkeys([visit["tag"], *visit["candidates"]])
    named = [tag for tag in distinct_tags if tag]
    return connection.execute(_LIKELY_BIRDS, visit | {"named": named, "within": REGULAR_WITHIN}).fetchall()


def search_bands(connection: Connection, text: str, worn_at: datetime) -> list[Row]:
    """Finds bands by part of their number or of their bird's id. An exact id comes first, then a band's last digits."""
    sql = f"""
        SELECT * FROM (
            SELECT tag, bird FROM bands WHERE since <= %(time)s AND %(time)s < until
            UNION SELECT tag, NULL FROM unknown_bands
        ) worn WHERE strpos(tag, %(text)s) > 0 OR strpos(upper(bird), %(text)s) > 0
        ORDER BY upper(bird) IS DISTINCT FROM %(text)s, right(tag, length(%(text)s)) <> %(text)s, tag
        LIMIT {MAX_BAND_MATCHES}"""
    return connection.execute(sql, {"time": worn_at, "text": text.strip().upper()}).fetchall()


def corrections(filters: NestFilter, _site: Site) -> Query:
    return Query(f"{_CORRECTIONS} WHERE true{and_equal(filters, NestFilter.model_fields)}", vars(filters))


def corrections_of_visit(connection: Connection, visit_id: str) -> list[Row]:
    sql = f"{_CORRECTIONS} WHERE visit = %s ORDER BY c.id DESC LIMIT {MAX_CORRECTIONS_SHOWN}"
    return connection.execute(sql, [visit_id]).fetchall()


def correction(database: Database, correction_id: int) -> Row:
    (row,) = database.rows(Query(f"{_CORRECTIONS} WHERE c.id = %(id)s", {"id": correction_id}))
    return row


def insert_correction(connection: Connection, visit: Row, author: str, tag: str | None, eggs: int) -> int:
    sql = """
        INSERT INTO corrections (visit, author, tag, eggs, former_tag, former_eggs)
        VALUES (%s, %s, %s, %s, %s, %s) RETURNING id"""
    (row,) = connection.execute(sql, [visit["id"], author, tag, eggs, visit["tag"], visit["eggs"]])
    return int(row["id"])


def lock_corrected_visit(connection: Connection, correction_id: int) -> str | None:
    """Locks the visit of a correction, and returns its id. It returns None if there is no such correction."""
    sql = "SELECT visit FROM corrections c JOIN visits v ON v.id = visit WHERE c.id = %s FOR UPDATE OF v"
    row = connection.execute(sql, [correction_id]).fetchone()
    return row["visit"] if row else None


def mark_undone(connection: Connection, correction_id: int, author: str) -> bool:
    """Returns False if the correction was undone already."""
    sql = "UPDATE corrections SET undone = clock_timestamp(), undone_by = %s WHERE id = %s AND undone IS NULL"
    return bool(connection.execute(sql, [author, correction_id]).rowcount)


def corrected_state(connection: Connection, visit_id: str) -> Row:
    """Returns a visit's place, tag and eggs, the `author` of the correction that stands if one does, and a `time`.

    The counter keeps the command with the latest time. So a millisecond is added for every correction and undo, which
    makes each time later than the last even if the clock was set back.
    """
    sql = """
        SELECT barn, nest, tag, eggs, history.* FROM visits v, LATERAL (
            SELECT max(greatest(time, undone)) + (count(*) + count(undone)) * interval '1 ms' AS time,
                (array_agg(author ORDER BY id DESC) FILTER (WHERE undone IS NULL))[1] AS author
            FROM corrections WHERE visit = v.id
        ) history WHERE v.id = %s"""
    (row,) = connection.execute(sql, [visit_id])
    return row
