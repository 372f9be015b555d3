"""Runs a worker for each destination in the site, and wakes them when Postgres reports a change in the record."""

import logging
import time

import psycopg

from trapnest import store
from trapnest.bus import Bus
from trapnest.errors import ServerError
from trapnest.service import Service
from trapnest.settings import OfficeSettings
from trapnest.store.changes import number_changes
from trapnest.store.schema import Connection
from trapnest_connector.delivery_queue import register_destinations
from trapnest_connector.destinations import workers_for
from trapnest_connector.worker import RECONNECT_S, DestinationWorker

log = logging.getLogger(__name__)

STOP_CHECK_S = 1  # the longest that a request to stop goes unnoticed
DEBOUNCE_S = 0.1  # changes that come this close together are taken up together
COMPACT_EVERY_S = 300  # with no destination, changes are still numbered, which keeps only the latest of each record
WARN_EVERY_S = 300  # an outage of Postgres must not fill the log
JOIN_S = 2  # a worker that waits for a hung receiver must not hold up a restart


def run(service: Service[OfficeSettings]) -> None:
    postgres_url = service.settings.postgres_url
    pool = DestinationWorkerPool(workers_for(service.site, postgres_url))
    warned_s = 0.0
    with Bus(service.settings.mqtt_url, service.client_name) as bus:
        try:
            while not service.stopping.is_set():
                try:
                    with store.connect(postgres_url) as connection:
                        pool.start_once(connection)
                        _dispatch_changes(service, connection, bus, pool)
                except (psycopg.OperationalError, ServerError) as error:
                    if time.monotonic() - warned_s > WARN_EVERY_S:
                        warned_s = time.monotonic()
                        log.warning("Waiting for Postgres. %s", error)
                    service.stopping.wait(RECONNECT_S)
        finally:
            pool.stop()


class DestinationWorkerPool:
    """Starts, wakes and stops the workers of all destinations together."""

    def __init__(self, workers: list[DestinationWorker]) -> None:
        self.workers = workers
        self._started = False

    def start_once(self, connection: Connection) -> None:
        if self._started:
            return
        register_destinations(connection, [worker.destination for worker in self.workers])
        self._started = True
        for worker in self.workers:
            worker.start()

    def wake(self) -> None:
        for worker in self.workers:
            worker.wakeup.set()

    def stop(self) -> None:
        if not self._started:
            return
        for worker in self.workers:
            worker.stop()
        deadline_s = time.monotonic() + JOIN_S
        for worker in self.workers:
            worker.join(max(0, deadline_s - time.monotonic()))


def _dispatch_changes(
    service: Service[OfficeSettings], connection: Connection, bus: Bus, pool: DestinationWorkerPool
) -> None:
    """Numbers the record's changes as they are committed, and wakes the workers, until the service stops."""
    if pool.workers:
        connection.execute("LISTEN changes")
    notified = True  # changes may have come while nothing listened
    more_to_number = False
    compact_at_s = 0.0
    while not service.stopping.is_set():
        bus.receive(0)  # the health check looks for this
        if notified or more_to_number or time.monotonic() >= compact_at_s:
            more_to_number = number_changes(connection)
            compact_at_s = time.monotonic() + COMPACT_EVERY_S
            pool.wake()  # even if there were none, since the api numbers changes too
            service.stopping.wait(DEBOUNCE_S)
        timeout_s = 0 if more_to_number else STOP_CHECK_S
        notified = bool(list(connection.notifies(timeout=timeout_s, stop_after=1)))
