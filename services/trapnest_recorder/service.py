"""The recorder service. It writes what arrives to Postgres, and only then sends receipts and acknowledges it."""

import logging
import time
from collections.abc import Sequence

import psycopg

from trapnest import store
from trapnest.bus import Bus
from trapnest.errors import ServerError
from trapnest.service import Service
from trapnest.settings import RecorderSettings
from trapnest.topics import Event
from trapnest_recorder.pictures import prune_pictures
from trapnest_recorder.readings import prune_readings
from trapnest_recorder.writes import CHANNELS, receipts, write

log = logging.getLogger(__name__)

RECEIVE_TIMEOUT_S = 1  # bounds how long a request to stop waits
RETRY_S = 1  # between attempts to reach Postgres
PRUNE_EVERY_S = 600  # pruning reads the size of every picture, so it is not done for each batch


def run(service: Service[RecorderSettings]) -> None:
    writer = DatabaseWriter(service.settings)
    filters = [channel.filter() for channel in CHANNELS]
    with Bus(service.settings.mqtt_url, service.client_name, filters, durable=True) as bus:
        while not service.stopping.is_set():
            events = bus.receive(RECEIVE_TIMEOUT_S)
            while events and not writer.try_write(events):
                if service.stopping.wait(RETRY_S):
                    return
            bus.publish(receipts(events))
            bus.acknowledge()


class DatabaseWriter:
    """The recorder's connection to Postgres. It reconnects after an outage, and prunes old data as it goes."""

    def __init__(self, settings: RecorderSettings) -> None:
        self._settings = settings
        self._next_prune_s = 0.0
        self._failing = False
        self._connection = store.connect(settings.postgres_url)
        store.migrate(self._connection)

    def try_write(self, events: Sequence[Event]) -> bool:
        """Stores the events, or returns False while Postgres cannot be reached."""
        try:
            if self._connection.closed:
                self._connection = store.connect(self._settings.postgres_url)
            self._prune_if_due()
            write(self._connection, events)
        except (psycopg.OperationalError, ServerError) as error:
            if not self._failing:
                log.warning("Waiting for Postgres; nothing is confirmed meanwhile. %s", error)
            self._failing = True
            return False
        self._failing = False
        return True

    def _prune_if_due(self) -> None:
        if time.monotonic() >= self._next_prune_s:
            prune_pictures(self._connection, self._settings.picture_days, self._settings.picture_mb)
            prune_readings(self._connection)
            self._next_prune_s = time.monotonic() + PRUNE_EVERY_S
