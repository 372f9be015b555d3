"""Carries one destination's deliveries, in a thread of its own, so that none waits for another."""

import logging
import random
import threading
import time
from collections.abc import Callable
from contextlib import closing
from typing import Protocol

import psycopg

from trapnest import store
from trapnest.errors import ServerError
from trapnest.store.changes import RecordChange
from trapnest.store.schema import Connection
from trapnest_connector.outbox import Destination, Outbox
from trapnest_connector.retries import LONGEST_WAIT_S, Fortune, Undelivered, wait_s

log = logging.getLogger(__name__)

RECONNECT_S = 2
TURN_S = 1  # the longest that deliveries go unnoted, and so the most that a crash repeats


class Sender(Protocol):
    def send(self, change: RecordChange) -> None:
        """Raises Undelivered."""

    def close(self) -> None: ...


class Worker(threading.Thread):
    """Works on a connection of its own until it is stopped, and begins again after any fault."""

    def __init__(self, destination: Destination, postgres_url: str) -> None:
        super().__init__(daemon=True)
        self.destination, self._postgres_url = destination, postgres_url
        self.news = threading.Event()
        self.stopping = threading.Event()

    def stop(self) -> None:
        self.stopping.set()
        self.news.set()

    def run(self) -> None:
        while not self.stopping.is_set():
            try:
                with store.connect(self._postgres_url) as connection:
                    self.work(connection)
            except (psycopg.OperationalError, ServerError):
                self.stopping.wait(RECONNECT_S)
            except Exception:
                log.exception("The work for %s failed", self.destination.name)
                self.stopping.wait(10 * RECONNECT_S)

    def work(self, connection: Connection) -> None:
        raise NotImplementedError


class Courier(Worker):
    def __init__(self, destination: Destination, postgres_url: str, zone: str, sender: Callable[[], Sender]) -> None:
        super().__init__(destination, postgres_url)
        self._zone, self._make_sender = zone, sender
        self._fortune = Fortune()
        self._fault = ""

    def work(self, connection: Connection) -> None:
        outbox = Outbox(connection, self.destination, self._zone)
        with closing(self._make_sender()) as sender:
            while True:
                self.news.clear()
                if self.stopping.is_set():
                    return
                if idle_s := self._turn(outbox, sender):
                    self.news.wait(idle_s)

    def _turn(self, outbox: Outbox, sender: Sender) -> float:
        """Returns how long there will be nothing to do."""
        filled, outlook = outbox.fill(), outbox.outlook()
        if outlook.stopped or outlook.rest_s > 0:
            return LONGEST_WAIT_S if outlook.stopped else outlook.rest_s
        if due := outbox.due(new=self._fortune.admits(outlook.failing, time.monotonic())):
            self._carry(due, outbox, sender)
        if due or filled:
            return 0
        return LONGEST_WAIT_S if outlook.next_due_s is None else min(max(outlook.next_due_s, 0.01), LONGEST_WAIT_S)

    def _carry(self, due: list[RecordChange], outbox: Outbox, sender: Sender) -> None:
        done: list[RecordChange] = []
        until_s = time.monotonic() + TURN_S
        for change in due:
            if fault := _attempt(sender, change):
                outbox.delivered(done)
                outbox.failed(change, fault, wait_s(outbox.attempts(change) + 1, random.random()))
                self._fortune.failed()
                if str(fault) != self._fault:
                    log.warning("Keeping records for %s. %s", self.destination.name, fault)
                self._fault = str(fault)
                return
            done.append(change)
            if self._fortune.succeeded(now_s := time.monotonic()):
                self._fault = ""
                outbox.hurry()
            if now_s > until_s or self.stopping.is_set():
                break
        outbox.delivered(done)


def _attempt(sender: Sender, change: RecordChange) -> Undelivered | None:
    try:
        sender.send(change)
    except Undelivered as fault:
        return fault
    except Exception:  # or one odd record would stop all that follow it
        log.exception("Cannot send %s %s", change.kind, change.key)
        return Undelivered("Trapnest could not send it. The connector's log says more")
    return None
