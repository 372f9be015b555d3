"""Write what arrives, and only then confirm it."""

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

RETRY_S = 1
PRUNE_EVERY_S = 600


def run(service: Service[RecorderSettings]) -> None:
    limits = service.settings.picture_days, service.settings.picture_mb
    database = _Database(service.settings.postgres_url, limits)
    filters = [channel.filter() for channel in CHANNELS]
    with Bus(service.settings.mqtt_url, service.client_name, filters, durable=True) as bus:
        while not service.stopping.is_set():
            events = bus.receive(1)
            while events and not database.stored(events):
                if service.stopping.wait(RETRY_S):
                    return
            bus.publish(receipts(events))
            bus.acknowledge()


class _Database:
    def __init__(self, url: str, picture_limits: tuple[float, float]) -> None:
        self._url, self._picture_limits = url, picture_limits
        self._prune_at_s = 0.0
        self._connection = store.connect(url)
        self._failing = False
        store.migrate(self._connection)

    def stored(self, events: Sequence[Event]) -> bool:
        try:
            if self._connection.closed:
                self._connection = store.connect(self._url)
            if time.monotonic() >= self._prune_at_s:
                prune_pictures(self._connection, *self._picture_limits)
                prune_readings(self._connection)
                self._prune_at_s = time.monotonic() + PRUNE_EVERY_S
            write(self._connection, events)
        except (psycopg.OperationalError, ServerError) as error:
            if not self._failing:
                log.warning("Waiting for Postgres; nothing is confirmed meanwhile. %s", error)
            self._failing = True
        else:
            self._failing = False
        return not self._failing
