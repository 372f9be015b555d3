"""The SQL of the site's health and metrics, and of the accuracy check."""

from collections.abc import Iterator
from datetime import datetime
from typing import Literal, NamedTuple

from trapnest.metrics import Sample
from trapnest_api.barn.queries import SILENT_AFTER_S
from trapnest_api.database import Connection, Database, Query, Row
from trapnest_api.operations.accuracy import TIME_TOLERANCE, NotedSighting, UncorrectedVisit


class _MetricQuery(NamedTuple):
    """A Prometheus gauge that is read from the database."""

    name: str
    description: str
    sql: str
    """It gives a column `value`. Every other column is a label."""


_SILENT_SINCE = f"now() - interval '{SILENT_AFTER_S} s'"
_METRIC_QUERIES = (
    _MetricQuery(
        "devices_down",
        "Cameras and readers that are down or silent",
        f"""SELECT barn, kind, count(*) FILTER (WHERE NOT ok OR heard < {_SILENT_SINCE}) AS value
        FROM devices GROUP BY barn, kind""",
    ),
    _MetricQuery(
        "barn_silent_seconds",
        "Since the barn's last heartbeat arrived",
        "SELECT barn, date_part('epoch', now() - max(heard)) AS value FROM devices GROUP BY barn",
    ),
    _MetricQuery(
        "gaps_open",
        "Devices that observe nothing now",
        'SELECT barn, count(*) AS value FROM gaps WHERE "end" IS NULL AND NOT retracted GROUP BY barn',
    ),
    _MetricQuery(
        "eggs_last_day",
        "Eggs from visits that began in the last 24 hours",
        """SELECT barn, sum(eggs) AS value FROM visits
        WHERE start > now() - interval '1 day' AND NOT retracted AND eggs >= 0 GROUP BY barn""",
    ),
    _MetricQuery(
        "alerts_open",
        "Alerts whose cause is still there",
        "SELECT kind, count(*) AS value FROM alerts WHERE ended IS NULL GROUP BY kind",
    ),
    _MetricQuery("database_bytes", "The database's size", "SELECT pg_database_size(current_database()) AS value"),
)

# `overruled` holds the counter's own version of a corrected visit. The 40 days bound the index scan.
_UNCORRECTED_VISITS = """
    SELECT DISTINCT ON (v.id) v.id, v.barn, v.nest, v.start, v."end", c.tag, bird_of(c.tag, v.start) AS bird, c.eggs,
        c.review, coalesce(v.start >= w.start AND v."end" <= w."end", false) AS watched
    FROM watches w, LATERAL (
        SELECT * FROM visits WHERE barn = w.barn AND nest = ANY(w.nests) AND NOT retracted
            AND start BETWEEN w.start - interval '40 days' AND w."end" + %(tolerance)s
            AND coalesce("end", 'infinity') >= w.start - %(tolerance)s
    ) v, jsonb_to_record(coalesce((SELECT word FROM overruled WHERE visit = v.id), to_jsonb(v)))
        AS c (tag text, eggs integer, review boolean, retracted boolean)
    WHERE w.id = coalesce(%(watch)s::bigint, w.id) AND NOT c.retracted ORDER BY v.id, watched DESC"""


def silent_barns(database: Database) -> set[str]:
    """Returns the barns from which no device's heartbeat has come lately."""
    sql = f"SELECT barn FROM devices GROUP BY barn HAVING max(heard) < {_SILENT_SINCE}"
    return {row["barn"] for row in database.rows(Query(sql, {}))}


def metric_samples(database: Database) -> Iterator[Sample]:
    for metric in _METRIC_QUERIES:
        for labels in database.rows(Query(metric.sql, {})):
            value = float(labels.pop("value"))
            yield Sample(metric.name, metric.description, value, labels)


def watches(database: Database, watch_id: int | None) -> list[Row]:
    """Returns one watch, or with no id all of them, newest first."""
    sql = """
        SELECT *, (SELECT count(*) FROM sightings WHERE watch = w.id) AS sightings FROM watches w
        WHERE id = coalesce(%(watch)s::bigint, id) ORDER BY start DESC"""
    return database.rows(Query(sql, {"watch": watch_id}))


def noted_sightings(database: Database, watch_id: int | None) -> list[NotedSighting]:
    """Returns the sightings of one watch, or with no id of all."""
    sql = """
        SELECT s.id, w.barn, s.nest, s.time, s.bird, s.eggs FROM sightings s JOIN watches w ON w.id = s.watch
        WHERE w.id = coalesce(%(watch)s::bigint, w.id) ORDER BY s.time, s.id"""
    return [NotedSighting(**row) for row in database.rows(Query(sql, {"watch": watch_id}))]


def uncorrected_visits(database: Database, watch_id: int | None) -> list[UncorrectedVisit]:
    """Returns the visits that overlap one watch, or with no id any."""
    rows = database.rows(Query(_UNCORRECTED_VISITS, {"watch": watch_id, "tolerance": TIME_TOLERANCE}))
    return [UncorrectedVisit(**row) for row in rows]


def count_rows(connection: Connection, table: Literal["watches", "sightings"]) -> int:
    (row,) = connection.execute(f"SELECT count(*) FROM {table}")
    return int(row["count"])


def insert_watch(
    connection: Connection, barn: str, nests: list[str], start: datetime, end: datetime, author: str
) -> int:
    sql = 'INSERT INTO watches (barn, nests, start, "end", author) VALUES (%s, %s, %s, %s, %s) RETURNING id'
    (row,) = connection.execute(sql, [barn, nests, start, end, author])
    return int(row["id"])


def delete_watch(database: Database, watch_id: int) -> None:
    database.execute(Query("DELETE FROM watches WHERE id = %(id)s", {"id": watch_id}))


def upsert_sighting(connection: Connection, watch_id: int, nest: str, time: datetime, bird: str, eggs: int) -> int:
    """Stores a sighting and returns its id. The same one sent again only has its eggs replaced."""
    sql = """
        INSERT INTO sightings (watch, nest, time, bird, eggs) VALUES (%s, %s, %s, %s, %s)
        ON CONFLICT (watch, nest, time, bird) DO UPDATE SET eggs = excluded.eggs RETURNING id"""
    (row,) = connection.execute(sql, [watch_id, nest, time, bird, eggs])
    return int(row["id"])


def delete_sighting(database: Database, watch_id: int, sighting_id: int) -> None:
    sql = "DELETE FROM sightings WHERE watch = %(watch)s AND id = %(id)s"
    database.execute(Query(sql, {"watch": watch_id, "id": sighting_id}))


def find_bird_id(connection: Connection, text: str) -> str | None:
    """Returns the id that matches in any case. An exact match is preferred."""
    sql = "SELECT id FROM birds WHERE lower(id) = lower(%s) ORDER BY id = %s DESC"
    row = connection.execute(sql, [text, text]).fetchone()
    return row["id"] if row else None
