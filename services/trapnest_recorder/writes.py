"""What each message does to the database. Every write can be repeated, and records may come in any order."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from psycopg import sql

from trapnest import topics
from trapnest.messages import Gap, Heartbeat, NestState, Receipt, Record, Visit
from trapnest.store.schema import Connection
from trapnest.topics import Channel, Event
from trapnest.zone_messages import Coverage, Sighting
from trapnest_recorder.pictures import store_pictures
from trapnest_recorder.readings import store_readings
from trapnest_recorder.sightings import alert_of_sightings, keep_portraits, sighting_row


def _upsert(table: str, key: Sequence[str], columns: Sequence[str], *, revised: bool = False) -> bytes:
    names = sql.SQL(", ").join(map(sql.Identifier, columns))
    statement = sql.SQL(
        "INSERT INTO {0} AS old ({1}) VALUES ({2}) ON CONFLICT ({3}) DO UPDATE SET ({1}) = ({4})"
    ).format(
        sql.Identifier(table),
        names,
        sql.SQL(", ").join(map(sql.Placeholder, columns)),
        sql.SQL(", ").join(map(sql.Identifier, key)),
        sql.SQL(", ").join(sql.Identifier("excluded", column) for column in columns),
    )
    return statement.as_bytes() + (b" WHERE excluded.revision > old.revision" if revised else b"")


_DEVICE = ["barn", "kind", "device"]
_HEARTBEAT = _upsert("devices", _DEVICE, [*_DEVICE, *Heartbeat.model_fields]) + b", heard = now()"
_SIGHTING = [*(name for name in Sighting.model_fields if name != "portrait"), "pictured", "heard"]
STATEMENTS: dict[Channel[Any], bytes] = {
    topics.VISIT: _upsert("visits", ["id"], list(Visit.model_fields), revised=True),
    topics.GAP: _upsert("gaps", ["id"], list(Gap.model_fields), revised=True),
    topics.SIGHTING: _upsert("wild_sightings", ["id"], _SIGHTING, revised=True),
    topics.COVERAGE: _upsert("vigils", ["id"], list(Coverage.model_fields), revised=True),
    topics.STATE: _upsert("nest_states", ["barn", "nest"], ["barn", "nest", *NestState.model_fields]),
    topics.CAMERA_HEARTBEAT: _HEARTBEAT,
    topics.READER_HEARTBEAT: _HEARTBEAT,
}
CHANNELS = (*STATEMENTS, topics.PICTURE, topics.READINGS, topics.NEST_READINGS)


def write(connection: Connection, events: Sequence[Event]) -> None:
    """Store the events in one transaction."""
    rows: dict[Channel[Any], list[dict[str, object]]] = defaultdict(list)
    for channel, barn, device, message in events:
        kind = "camera" if channel is topics.CAMERA_HEARTBEAT else "reader"
        row = sighting_row(message) if isinstance(message, Sighting) else vars(message)
        rows[channel].append({"barn": barn, "nest": device, "device": device, "kind": kind} | row)
    sightings = [event.message for event in events if isinstance(event.message, Sighting)]
    with connection.transaction(), connection.cursor() as cursor:
        alert_of_sightings(connection, sightings)
        keep_portraits(connection, sightings)
        for channel, parameters in rows.items():
            if channel in STATEMENTS:
                cursor.executemany(STATEMENTS[channel], parameters)
        store_readings(connection, events)
        store_pictures(connection, events)


def receipts(events: Sequence[Event]) -> list[Event]:
    """A receipt for each barn, naming the newest revision of each of its records among the events."""
    revisions: dict[str, dict[str, int]] = defaultdict(dict)
    for _, barn, _, record in events:
        if isinstance(record, Record):
            revisions[barn][record.id] = max(record.revision, revisions[barn].get(record.id, 0))
    return [Event(topics.RECEIPT, barn, "", Receipt(revisions=stored)) for barn, stored in revisions.items()]
