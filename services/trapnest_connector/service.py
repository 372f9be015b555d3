"""Keeps a worker for each destination in the site, and sleeps until Postgres tells of a change."""

import logging
import time

import psycopg

from trapnest import store
from trapnest.bus import Bus
from trapnest.errors import ServerError
from trapnest.service import Service
from trapnest.settings import OfficeSettings
from trapnest.site import Site
from trapnest.store.changes import number_changes
from trapnest.store.schema import Connection
from trapnest.store.sites import latest_site
from trapnest_connector.courier import RECONNECT_S, Worker
from trapnest_connector.outbox import enrol
from trapnest_connector.roster import workers_for

log = logging.getLogger(__name__)

LISTEN_S = 1  # between looks at whether to stop
GATHER_S = 0.1  # changes that come this close together are taken up together
TIDY_S = 300  # with nowhere to send them, changes are still numbered, which folds a thing's many into one


def run(service: Service[OfficeSettings]) -> None:
    url = service.settings.postgres_url
    with store.connect(url) as connection:
        store.migrate(connection)
    crew = _Crew(service, url)
    with Bus(service.settings.mqtt_url, service.client_name) as bus:
        warned_s = 0.0
        while not service.stopping.is_set():
            try:
                with store.connect(url) as connection:
                    crew.follow(connection, bus)
            except (psycopg.OperationalError, ServerError) as error:
                if time.monotonic() - warned_s > TIDY_S:
                    warned_s = time.monotonic()
                    log.warning("Waiting for Postgres. %s", error)
                service.stopping.wait(RECONNECT_S)
        crew.dismiss()


class _Crew:
    def __init__(self, service: Service[OfficeSettings], url: str) -> None:
        self._service, self._url = service, url
        self._site: Site | None = None
        self._workers: list[Worker] = []

    def follow(self, connection: Connection, bus: Bus) -> None:
        connection.execute("LISTEN site")
        heard, busy, tidy_at_s = {"site"}, False, 0.0
        while not self._service.stopping.is_set():
            bus.receive(0)  # which its health check looks for
            if "site" in heard:
                self._take_up_site(connection)
            if heard or busy or time.monotonic() >= tidy_at_s:
                busy, tidy_at_s = number_changes(connection), time.monotonic() + TIDY_S
                for worker in self._workers:  # even if it found none, since the api numbers changes too
                    worker.news.set()
                self._service.stopping.wait(GATHER_S)
            heard = {notice.channel for notice in connection.notifies(timeout=0 if busy else LISTEN_S, stop_after=1)}

    def dismiss(self) -> None:
        for worker in self._workers:
            worker.stop()
        deadline_s = time.monotonic() + RECONNECT_S
        for worker in self._workers:
            worker.join(max(0, deadline_s - time.monotonic()))

    def _take_up_site(self, connection: Connection) -> None:
        edition = latest_site(connection)
        site = edition.site if edition else self._service.site if self._service.settings.site else None
        if site and site != self._site:
            self.dismiss()
            workers = workers_for(site, self._url)
            enrol(connection, [worker.destination for worker in workers])
            self._site, self._workers = site, workers
            for worker in workers:
                worker.start()
        connection.execute("LISTEN changes" if self._workers else "UNLISTEN changes")
