"""A transactional outbox for the corrections and tallies that people send to the counter.

A command is stored in the same transaction as the change that it reports. It is published again and again until the
counter acknowledges it, however long the counter or the broker is away.
"""

import secrets
from functools import partial
from typing import Any

from trapnest import topics
from trapnest.messages import Ack, Command
from trapnest.topics import Channel, Event
from trapnest_api.context import AppContext
from trapnest_api.database import Connection, Query

POLL_EVERY_S = 0.5
RESEND_AFTER_S = 5
MAX_IN_FLIGHT = 200  # for each barn, so that one which is cut off holds up no other and floods no broker

# The absolute value keeps a clock that was set back from delaying the next attempt.
_TAKE_DUE = f"""
    WITH due AS (
        UPDATE counter_post SET sent = now() WHERE id IN (
            SELECT id FROM (SELECT *, row_number() OVER (PARTITION BY barn ORDER BY place) FROM counter_post) queued
            WHERE row_number <= {MAX_IN_FLIGHT}
                AND (sent IS NULL OR abs(extract(epoch FROM now() - sent)) > {RESEND_AFTER_S})
        ) RETURNING *
    ) SELECT topic, payload FROM due ORDER BY place"""


def enqueue_command(connection: Connection, channel: Channel[Any], barn: str, nest: str, command: Command) -> None:
    """Adds a command to the outbox. Call it in the transaction that stores what the command reports."""
    command_id = secrets.token_hex(12)
    event = Event(channel, barn, nest, command.model_copy(update={"id": command_id}))
    connection.execute(
        "INSERT INTO counter_post (id, barn, topic, payload) VALUES (%s, %s, %s, %s)",
        [command_id, barn, event.topic, event.payload],
    )


def start(context: AppContext) -> None:
    context.every(POLL_EVERY_S, partial(_publish_due, context))
    context.listen(topics.ACK, partial(_remove_acknowledged, context))


def _publish_due(context: AppContext) -> None:
    if context.broker_connected:
        due = context.database.rows(Query(_TAKE_DUE, {}))
        context.publish(topics.decode(row["topic"], row["payload"]) for row in due)


def _remove_acknowledged(context: AppContext, event: Event) -> None:
    if isinstance(event.message, Ack):
        with context.database.transaction() as connection:
            connection.execute(
                "DELETE FROM counter_post WHERE barn = %s AND id = ANY(%s)", [event.barn, event.message.ids]
            )
