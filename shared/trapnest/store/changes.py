"""What has changed in the record, in an order that a cursor can follow. The feed and the connector both read it."""

from datetime import datetime
from typing import Any, NamedTuple

import psycopg
from psycopg.rows import tuple_row

from trapnest.site.destinations import Kind

_AS_IT_STANDS = """CASE c.kind
    WHEN 'visit' THEN (
        SELECT to_json(v) FROM (SELECT *, bird_of(tag, start) AS bird FROM visits WHERE id = c.key) v)
    WHEN 'correction' THEN (SELECT to_json(k) FROM corrections k WHERE id = c.key::bigint)
    WHEN 'collection' THEN (SELECT to_json(k) FROM (
        SELECT id, barn, nest, time, author, taken, "left", (SELECT coalesce(json_agg(e ORDER BY code), '[]') FROM (
            SELECT code, tag, bird_of(tag, laid) AS dam, candidates, visits, fit, cracked, weight_g
            FROM eggs WHERE collection = collections.id) e) AS eggs
        FROM collections WHERE id = c.key::bigint) k)
    WHEN 'alert' THEN (SELECT to_json(a) FROM alerts a WHERE id = c.key::bigint)
    WHEN 'bird' THEN (SELECT to_json(b) FROM (
        SELECT *, ARRAY(SELECT tag FROM bands WHERE bird = flock.id ORDER BY since, tag) AS bands
        FROM flock WHERE id = c.key) b)
    WHEN 'sighting' THEN (SELECT to_json(s) FROM sightings_now s WHERE id = c.key)
END"""


class RecordChange(NamedTuple):
    position: int
    time: datetime
    kind: Kind
    key: str
    data: dict[str, Any] | None
    """The thing as it stands now; None once it has been deleted."""

    @property
    def type(self) -> str:
        return f"{self.kind}.{_happening(self.kind, self.data)}"

    def body(self) -> dict[str, object]:
        gone = {"id": self.key if self.kind in ("visit", "bird", "sighting") else int(self.key)}
        return {"type": self.type, "timestamp": self.time, "data": self.data or gone}


def _happening(kind: Kind, data: dict[str, Any] | None) -> str:
    match kind, data:
        case _, None:
            return "deleted"
        case "visit", {"retracted": True}:
            return "retracted"
        case "visit" | "sighting", {"end": None}:
            return "started"
        case "correction", {"undone": str()}:
            return "undone"
        case "alert", {"ended": ended}:
            return "ended" if ended else "raised"
    return "recorded"


def number_changes(connection: psycopg.Connection[Any]) -> bool:
    """Numbers a batch of what has been committed, outside any transaction. False when there was nothing."""
    with connection.cursor(row_factory=tuple_row) as cursor:
        return cursor.execute("SELECT number_changes()").fetchone() == (True,)


def read_changes(
    connection: psycopg.Connection[Any], chosen: str, given: dict[str, Any], zone: str
) -> list[RecordChange]:
    """`chosen` is SQL that selects position, time, kind and key. Times come with the farm's offset."""
    with connection.transaction(), connection.cursor(row_factory=tuple_row) as cursor:
        cursor.execute("SELECT set_config('timezone', %s, true)", [zone])
        cursor.execute(f"SELECT c.*, {_AS_IT_STANDS} FROM ({chosen}) c ORDER BY position".encode(), given)
        return [RecordChange(*row) for row in cursor]
