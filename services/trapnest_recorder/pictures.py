"""Stores nests' pictures. They are no part of the record, and are dropped by age and by size."""

from collections.abc import Iterable
from datetime import timedelta

from psycopg.types.json import Jsonb

from trapnest.messages import CONFIDENT_SCORE, Picture
from trapnest.store.schema import Connection
from trapnest.topics import Event

_INSERT = """
    INSERT INTO pictures (barn, nest, time, clear, routine, region, boxes, jpeg)
    VALUES (%s, %s, %s, %s, %s, %s, %s, %s) ON CONFLICT DO NOTHING"""
_DELETE_EARLIER_ROUTINE = "DELETE FROM pictures WHERE routine AND barn = %s AND nest = %s AND time < %s"
# Age counts from arrival, so that last season's footage and a barn's wrong clock cost no pictures.
_PRUNE = """
    DELETE FROM pictures WHERE id IN (
        SELECT id FROM (
            SELECT id, received, sum(octet_length(jpeg)) OVER (ORDER BY id DESC) AS bytes FROM pictures
        ) AS running
        WHERE received < now() - %s OR bytes > %s
        EXCEPT (SELECT DISTINCT ON (barn, nest) id FROM pictures WHERE clear ORDER BY barn, nest, time DESC))"""


def store_pictures(connection: Connection, events: Iterable[Event]) -> None:
    """Stores the pictures among these events."""
    for _, barn, nest, message in events:
        if isinstance(message, Picture):
            store_picture(connection, barn, nest, message)


def store_picture(connection: Connection, barn: str, nest: str, picture: Picture) -> None:
    """Stores one picture. A routine one replaces the nest's earlier routine ones."""
    if picture.routine:
        connection.execute(_DELETE_EARLIER_ROUTINE, [barn, nest, picture.time])
    is_clear = not any(box.label == "bird" and box.score >= CONFIDENT_SCORE for box in picture.boxes)
    boxes = Jsonb([box.model_dump() for box in picture.boxes])
    row = [barn, nest, picture.time, is_clear, picture.routine, list(picture.region), boxes, picture.jpeg]
    connection.execute(_INSERT, row)


def prune_pictures(connection: Connection, days: float, megabytes: float) -> int:
    """Deletes the oldest pictures, and returns how many. Each nest's latest clear one stays, for the collection."""
    return connection.execute(_PRUNE, [timedelta(days), int(megabytes * 1e6)]).rowcount
