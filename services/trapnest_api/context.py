"""What every route works with: the site as it is now, the database, the bus, and work in the background."""

import logging
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Annotated, Any, TypeVar, cast

import psycopg
from fastapi import Depends
from starlette.requests import HTTPConnection

from trapnest.bus import Bus
from trapnest.errors import ServerError
from trapnest.site import Site
from trapnest.topics import Channel, Event
from trapnest_api.database import Database

log = logging.getLogger(__name__)

LISTEN_S = 0.2
LAST_WORK_S = 3
BROKER_WAIT_S = 3  # then the pages are served without it, since people can review and collect meanwhile
RECONNECT_S = 1
Desk = TypeVar("Desk")


@dataclass
class AppContext:
    site: Site
    """Replaced when the set-up changes, so read it afresh for each request."""
    database: Database
    token: str = field(repr=False)
    """The site's own token, which has an admin's rights."""
    data: Path
    """A folder for this service's files."""
    site_file: Path
    mqtt_url: str | None = field(default=None, repr=False)
    client_name: str = "api"
    site_key: str = field(default="", repr=False)
    """Seals cameras' sources on their way to the barns."""
    trainer_on_demand: bool = False
    """Whether a trainer will be started when a job comes."""
    bus: Bus | None = field(default=None, init=False)
    online: dict[str, bool] = field(default_factory=dict, init=False)
    """What each service last said of itself, by its name at the broker."""
    stopping: threading.Event = field(default_factory=threading.Event, init=False)
    _jobs: list[tuple[float, Callable[[], object]]] = field(default_factory=list, init=False)
    _listeners: list[tuple[Channel[Any], Callable[[Event], object]]] = field(default_factory=list, init=False)
    _desks: dict[type, Any] = field(default_factory=dict, init=False)

    def keep(self, desk: Desk) -> Desk:
        """From an area's `start`: hold something that its routes need, for `desk` to find by its class."""
        self._desks[type(desk)] = desk
        return desk

    def desk(self, kind: type[Desk]) -> Desk:
        return cast(Desk, self._desks[kind])

    def publish(self, events: Iterable[Event]) -> None:
        """Say something once. What must arrive is stored first, and repeated by a job until it has."""
        if self.bus:
            self.bus.publish(events)

    def every(self, interval_s: float, job: Callable[[], object]) -> None:
        """From an area's `start`: run the job in its own thread, at once and then at intervals."""
        self._jobs.append((interval_s, job))

    def listen(self, channel: Channel[Any], handle: Callable[[Event], object]) -> None:
        """From an area's `start`: pass it each event on a channel. All listeners share one thread."""
        self._listeners.append((channel, handle))

    @contextmanager
    def at_work(self) -> Iterator[None]:
        with ExitStack() as stack:
            if self.mqtt_url:
                connected = threading.Event()
                self._begin(stack, RECONNECT_S, partial(self._attend, self.mqtt_url, connected))
                connected.wait(BROKER_WAIT_S)
            for job in self._jobs:
                self._begin(stack, *job)
            stack.callback(self.stopping.set)
            yield

    def _begin(self, stack: ExitStack, interval_s: float, job: Callable[[], object]) -> None:
        thread = threading.Thread(target=self._repeat, args=(interval_s, job), daemon=True)
        thread.start()
        stack.callback(thread.join, LAST_WORK_S)

    def _attend(self, url: str, connected: threading.Event) -> None:
        with Bus(url, self.client_name, sorted({channel.filter() for channel, _ in self._listeners})) as self.bus:
            connected.set()
            while not self.stopping.is_set():
                self._deliver(self.bus)

    def _repeat(self, interval_s: float, job: Callable[[], object]) -> None:
        while not self.stopping.is_set():
            _attempt(job)
            self.stopping.wait(interval_s)

    def _deliver(self, bus: Bus) -> None:
        for event in bus.receive(LISTEN_S):
            for channel, handle in self._listeners:
                if channel is event.channel:
                    _attempt(partial(handle, event))


def _attempt(work: Callable[[], object]) -> None:
    try:
        work()
    except psycopg.OperationalError as error:
        log.warning("Background work is waiting for Postgres: %s", error)
    except ServerError as error:
        log.warning("%s", error)
    except Exception:
        log.exception("Background work failed")  # and goes on, since one fault must not end every later alert


async def _office(connection: HTTPConnection) -> AppContext:
    office: AppContext = connection.app.state.office
    return office


AppContextDep = Annotated[AppContext, Depends(_office)]
