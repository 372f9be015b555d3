"""Finds out which services have reached the broker, from the status that each publishes."""

import secrets
from collections.abc import Callable
from typing import Self, cast

from trapnest import topics
from trapnest.bus import Bus
from trapnest.messages import ServiceStatus
from trapnest_host.services import service_of

_QUIET_S = 0.05  # after this long with no status, those that were retained are taken to have arrived


class ServicePresence:
    """A context manager that follows the services' statuses.

    Only a service that connects after it does counts as online, since a killed broker keeps its last statuses.
    """

    def __init__(self, mqtt_url: str) -> None:
        self.retained: dict[str, ServiceStatus] = {}
        """The statuses that the broker already held, by client name."""
        self._bus = Bus(mqtt_url, f"watch-{secrets.token_hex(4)}", [topics.STATUS.filter()], announce=False)
        self._statuses: dict[str, ServiceStatus] = {}

    def __enter__(self) -> Self:
        self._bus.__enter__()
        self._receive()
        self.retained = self._statuses
        self._statuses = {}
        return self

    def __exit__(self, *_: object) -> None:
        self._bus.__exit__()

    def online(self) -> dict[str, ServiceStatus]:
        """Returns the status of each client that is online, by its name."""
        self._receive()
        return {name: status for name, status in self._statuses.items() if status.online}

    def readiness_check(self, service: str, workers: int = 1) -> Callable[[], bool]:
        """Returns a readiness check, which passes once so many workers of the service are online."""

        def is_ready() -> bool:
            clients = [name for name in self.online() if service_of(name) == service]
            return len(clients) >= workers

        return is_ready

    def _receive(self) -> None:
        while events := self._bus.receive(_QUIET_S):
            self._statuses |= {event.device: cast(ServiceStatus, event.message) for event in events}
