"""Which services have reached the broker, from the status that each publishes."""

import secrets
from collections.abc import Callable
from typing import Self, cast

from trapnest import topics
from trapnest.bus import Bus
from trapnest.messages import ServiceStatus

_SETTLE_S = 0.05  # for the retained statuses that follow a subscription


class ServicePresence:
    """Counts only those that come online after it does: a broker that was killed keeps its last statuses."""

    def __init__(self, mqtt_url: str) -> None:
        self.earlier: dict[str, ServiceStatus] = {}
        """What the broker had retained."""
        self._bus = Bus(mqtt_url, f"watch-{secrets.token_hex(4)}", [topics.STATUS.filter()], announce=False)
        self._statuses: dict[str, ServiceStatus] = {}

    def __enter__(self) -> Self:
        self._bus.__enter__()
        self.online()
        self.earlier, self._statuses = self._statuses, {}
        return self

    def __exit__(self, *_: object) -> None:
        self._bus.__exit__()

    def online(self) -> dict[str, ServiceStatus]:
        while events := self._bus.receive(_SETTLE_S):
            self._statuses |= {event.device: cast(ServiceStatus, event.message) for event in events}
        return {name: status for name, status in self._statuses.items() if status.online}

    def has(self, service: str, workers: int = 1) -> Callable[[], bool]:
        return lambda: sum(name.partition("-")[0] == service for name in self.online()) >= workers
