"""Carries people's corrections and tallies to the counter, however long it or the broker is away."""

import secrets
from functools import partial
from typing import Any

from trapnest import topics
from trapnest.messages import Ack, Command
from trapnest.topics import Channel, Event
from trapnest_api.context import AppContext
from trapnest_api.database import Connection, Query

LOOK_EVERY_S = 0.5
RESEND_AFTER_S = 5
IN_FLIGHT = 200  # for each barn, so that one which is cut off holds up no other and floods no broker

_DUE = f"""
    WITH due AS (
        UPDATE counter_post SET sent = now() WHERE id IN (
            SELECT id FROM (SELECT *, row_number() OVER (PARTITION BY barn ORDER BY place) FROM counter_post) queued
            WHERE row_number <= {IN_FLIGHT}
                AND (sent IS NULL OR abs(extract(epoch FROM now() - sent)) > {RESEND_AFTER_S})
        ) RETURNING *
    ) SELECT topic, payload FROM due ORDER BY place"""


def post(connection: Connection, channel: Channel[Any], barn: str, nest: str, word: Command) -> None:
    """Call it in the transaction that stores what the word says."""
    key = secrets.token_hex(12)
    event = Event(channel, barn, nest, word.model_copy(update={"id": key}))
    connection.execute(
        "INSERT INTO counter_post (id, barn, topic, payload) VALUES (%s, %s, %s, %s)",
        [key, barn, event.topic, event.payload],
    )


def start(office: AppContext) -> None:
    office.every(LOOK_EVERY_S, partial(_send, office))
    office.listen(topics.ACK, partial(_strike_off, office))


def _send(office: AppContext) -> None:
    if office.bus and office.bus.connected:
        office.publish(topics.decode(row["topic"], row["payload"]) for row in office.database.rows(Query(_DUE, {})))


def _strike_off(office: AppContext, event: Event) -> None:
    if isinstance(event.message, Ack):
        with office.database.transaction() as connection:
            connection.execute(
                "DELETE FROM counter_post WHERE barn = %s AND id = ANY(%s)", [event.barn, event.message.ids]
            )
