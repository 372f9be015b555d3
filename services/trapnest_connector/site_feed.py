"""Delivers each version of the site to the connector, which reads it from Postgres by LISTEN and NOTIFY."""

import threading
import time
from typing import Self

import psycopg

from trapnest import store
from trapnest.errors import ServerError
from trapnest.service import Service
from trapnest.settings import OfficeSettings
from trapnest.site import Site
from trapnest.store.schema import Connection
from trapnest.store.sites import SiteVersion, latest_site
from trapnest_connector.worker import RECONNECT_S

CLOSE_CHECK_S = 1  # the longest that a connection outlives the feed


class PostgresSiteFeed:
    """The `SiteFeed` of an office service. It has the whole site, with the destinations that no barn is sent."""

    def __init__(self, service: Service[OfficeSettings]) -> None:
        self._postgres_url = service.settings.postgres_url
        self._latest: SiteVersion | None = None
        self._closed = threading.Event()

    def __enter__(self) -> Self:
        with store.connect(self._postgres_url) as connection:
            store.migrate(connection)
            self._reload(connection)
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()

    @property
    def has_news_from_office(self) -> bool:
        return self._latest is not None

    def site(self) -> Site | None:
        if self._latest is None:
            return None
        return self._latest.site

    def wait(self, timeout_s: float) -> bool:
        deadline_s = time.monotonic() + timeout_s
        try:
            with store.connect(self._postgres_url) as connection:
                return self._listen(connection, deadline_s)
        except (psycopg.OperationalError, ServerError):  # the service's own loop logs the outage
            self._closed.wait(min(RECONNECT_S, timeout_s))
            return False

    def confirm(self) -> None:
        """Does nothing, since the office asks only the barns' services which version they use."""

    def _listen(self, connection: Connection, deadline_s: float) -> bool:
        connection.execute("LISTEN site")
        changed = self._reload(connection)  # a version may have come while nothing listened
        while not changed and not self._closed.is_set():
            remaining_s = deadline_s - time.monotonic()
            if remaining_s <= 0:
                break
            if list(connection.notifies(timeout=min(remaining_s, CLOSE_CHECK_S), stop_after=1)):
                changed = self._reload(connection)
        return changed

    def _reload(self, connection: Connection) -> bool:
        """Reads the latest version, and returns whether it differs from the one in hand."""
        previous = self._latest
        self._latest = latest_site(connection)
        return self._latest != previous
