"""The thread that serves one destination. Each has its own, so that none waits for another."""

import logging
import threading
from abc import ABC, abstractmethod

import psycopg

from trapnest import store
from trapnest.errors import ServerError
from trapnest.store.schema import Connection
from trapnest_connector.delivery_queue import DestinationSpec

log = logging.getLogger(__name__)

RECONNECT_S = 2  # between attempts to reach Postgres
RESTART_AFTER_BUG_S = 20  # longer, since each attempt logs a traceback


class DestinationWorker(threading.Thread, ABC):
    """Calls `work` with a connection of its own until it is stopped, and begins again after any fault."""

    def __init__(self, destination: DestinationSpec, postgres_url: str) -> None:
        super().__init__(daemon=True)
        self.destination = destination
        self.wakeup = threading.Event()
        self.stopping = threading.Event()
        self._postgres_url = postgres_url

    def stop(self) -> None:
        self.stopping.set()
        self.wakeup.set()

    def run(self) -> None:
        while not self.stopping.is_set():
            try:
                with store.connect(self._postgres_url) as connection:
                    self.work(connection)
            except (psycopg.OperationalError, ServerError):
                self.stopping.wait(RECONNECT_S)
            except Exception:
                log.exception("The work for %s failed", self.destination.name)
                self.stopping.wait(RESTART_AFTER_BUG_S)

    @abstractmethod
    def work(self, connection: Connection) -> None:
        """Serves the destination until `stopping` is set. `wakeup` is set whenever there may be more to do."""
