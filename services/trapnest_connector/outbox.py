"""One destination's deliveries, in Postgres. Nothing leaves it until the receiver has taken it."""

from typing import NamedTuple

from trapnest.store.alerts import Alert, keep_alerts
from trapnest.store.changes import RecordChange, read_changes
from trapnest.store.schema import Connection
from trapnest_connector.retries import Undelivered

ALERT = "delivery_failing"
ALERT_AFTER = "15 min"
BATCH = 200
KEPT_DELIVERED = 10_000

_OURS = "destination = %(id)s"
_FILL = f"""
    WITH reached AS (
        SELECT position FROM destinations WHERE id = %(id)s
    ), fresh AS (
        SELECT * FROM changes WHERE position > (SELECT position FROM reached)
        AND NOT EXISTS (SELECT FROM deliveries WHERE {_OURS} AND state = 'waiting' ORDER BY position OFFSET {BATCH})
        ORDER BY position LIMIT {5 * BATCH}
    ), added AS (
        INSERT INTO deliveries AS old (destination, kind, key, position, changed)
        SELECT %(id)s, kind, key, position, time FROM fresh WHERE kind = ANY(%(kinds)s)
        ON CONFLICT (destination, kind, key) DO UPDATE SET position = excluded.position, changed = excluded.changed,
            state = 'waiting', attempts = 0, tried = NULL, due = NULL, fault = ''
    ) UPDATE destinations SET position = last FROM (SELECT max(position) AS last FROM fresh) f
    WHERE id = %(id)s AND last IS NOT NULL AND position = (SELECT position FROM reached)  -- unless an admin moved it"""
_OUTLOOK = f"""
    SELECT stopped, coalesce(date_part('epoch', resting_until - now()), 0), count(due),
        date_part('epoch', min(due) - now()), min(failing_since) < now() - interval '{ALERT_AFTER}'
    FROM destinations LEFT JOIN deliveries ON {_OURS} AND state = 'retrying' WHERE id = %(id)s GROUP BY id"""
_LISTED = f"SELECT position, changed, kind, key FROM deliveries WHERE {_OURS}"
_DUE = f"""({_LISTED} AND state = 'retrying' AND due <= now() ORDER BY due LIMIT {BATCH})
    UNION ALL ({_LISTED} AND state = 'waiting' AND %(new)s ORDER BY position LIMIT {BATCH})"""
_DELIVERED = f"""
    WITH done AS (
        UPDATE deliveries SET state = 'delivered', attempts = attempts + 1, tried = now(), due = NULL,
            failing_since = NULL, fault = ''
        WHERE {_OURS} AND state IN ('waiting', 'retrying') AND position = ANY(%(positions)s)
    ) UPDATE destinations SET delivered = delivered + cardinality(%(positions)s), last_delivered = now(), fault = ''
    WHERE id = %(id)s"""
_ONE = f"{_OURS} AND kind = %(kind)s AND key = %(key)s"
_FAILED = f"""
    WITH noted AS (
        UPDATE deliveries SET state = 'retrying', attempts = attempts + 1, tried = now(), fault = %(fault)s,
            due = now() + make_interval(secs => %(wait_s)s), failing_since = coalesce(failing_since, now())
        WHERE {_ONE}
    ) UPDATE destinations SET fault = %(fault)s, stopped = %(gone)s,
        resting_until = now() + make_interval(secs => %(rest_s)s) WHERE id = %(id)s"""
_PRUNE = f"""DELETE FROM deliveries WHERE {_OURS} AND state = 'delivered' AND position <= (
    SELECT position FROM deliveries WHERE {_OURS} AND state = 'delivered'
    ORDER BY position DESC OFFSET {KEPT_DELIVERED} LIMIT 1)"""


class Destination(NamedTuple):
    id: str
    system: str
    name: str
    kinds: list[str]


class Outlook(NamedTuple):
    stopped: bool
    rest_s: float
    failing: int
    next_due_s: float | None
    long_failing: bool | None


def enrol(connection: Connection, destinations: list[Destination]) -> None:
    """Keep these and no others. One that wants more kinds than before starts again from the beginning."""
    with connection.transaction():
        connection.execute("DELETE FROM destinations WHERE id <> ALL(%s)", [[each.id for each in destinations]])
        for each in destinations:
            connection.execute(
                """INSERT INTO destinations AS old (id, system, name, kinds) VALUES (%s, %s, %s, %s)
                ON CONFLICT (id) DO UPDATE SET name = excluded.name, kinds = excluded.kinds,
                    position = CASE WHEN excluded.kinds <@ old.kinds THEN old.position ELSE 0 END""",
                each,
            )
            connection.execute(
                "DELETE FROM deliveries WHERE destination = %s AND kind <> ALL(%s)", [each.id, each.kinds]
            )
        standing = connection.execute("SELECT subject FROM alerts WHERE kind = %s AND ended IS NULL", [ALERT])
        keep_alerts(connection, [ALERT], [], among={id for (id,) in standing} - {each.id for each in destinations})


class Outbox:
    def __init__(self, connection: Connection, destination: Destination, zone: str) -> None:
        self._connection, self._destination, self._zone = connection, destination, zone
        self._given = {"id": destination.id, "kinds": destination.kinds}
        self._alerted: bool | None = None
        self._unpruned = KEPT_DELIVERED
        # Held until the connection closes, so that no two couriers ever send out of order.
        connection.execute("SELECT pg_advisory_lock(hashtext(%s))", [destination.id])
        connection.execute("SET synchronous_commit = off")  # what a crash forgets here is only sent again

    def fill(self) -> bool:
        """Takes in the next changes, unless enough are waiting. Returns whether there were any."""
        return bool(self._run(_FILL))

    def outlook(self) -> Outlook:
        row = self._connection.execute(_OUTLOOK.encode(), self._given).fetchone()
        outlook = Outlook(*row) if row else Outlook(True, 0, 0, None, None)
        troubled = bool(row and (outlook.stopped or outlook.long_failing))
        if troubled != self._alerted and (troubled or not outlook.failing):
            self._alert(troubled)
        return outlook

    def due(self, *, new: bool) -> list[RecordChange]:
        return read_changes(self._connection, _DUE, self._given | {"new": new}, self._zone)

    def delivered(self, changes: list[RecordChange]) -> None:
        if changes:
            self._run(_DELIVERED, positions=[change.position for change in changes])
            self._unpruned += len(changes)
        if self._unpruned >= KEPT_DELIVERED:
            self._unpruned = 0
            self._run(_PRUNE)

    def attempts(self, change: RecordChange) -> int:
        query = f"SELECT attempts FROM deliveries WHERE {_ONE}".encode()
        row = self._connection.execute(query, self._given | {"kind": change.kind, "key": change.key}).fetchone()
        return int(row[0]) if row else 0

    def failed(self, change: RecordChange, fault: Undelivered, wait_s: float) -> None:
        text = "".join(letter for letter in str(fault)[:500] if letter.isprintable())
        self._run(_FAILED, kind=change.kind, key=change.key, fault=text, wait_s=wait_s, **vars(fault))

    def hurry(self) -> None:
        self._run(f"UPDATE deliveries SET due = now() WHERE {_OURS} AND state = 'retrying'")

    def _alert(self, troubled: bool) -> None:
        each, self._alerted = self._destination, troubled
        text = f"Records are not reaching {each.name}. They are kept, and the Deliveries page says why."
        alerts = [Alert(ALERT, each.id, text, {"name": each.name})] if troubled else []
        keep_alerts(self._connection, [ALERT], alerts, among=[each.id])

    def _run(self, sql: str, **given: object) -> int:
        # Never prepared: the tables swing between empty and full, and a kept plan would suit only one.
        return self._connection.execute(sql.encode(), self._given | given, prepare=False).rowcount
