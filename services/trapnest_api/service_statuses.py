"""Keeps the latest status that each service has published, or that the broker published as its last will."""

import time
from collections.abc import Collection
from typing import cast

from trapnest import topics
from trapnest.messages import ServiceStatus
from trapnest.topics import Event
from trapnest_api.context import AppContext


class ServiceStatuses:
    """The status of every service, by its client name at the broker: `SERVICE`, `SERVICE-BARN` or a worker's name.

    The dictionaries are replaced and never changed, so that any thread may iterate over them.
    """

    def __init__(self) -> None:
        self.by_client: dict[str, ServiceStatus] = {}
        self._offline_since_s: dict[str, float] = {}

    def start(self, context: AppContext) -> None:
        context.listen(topics.STATUS, self._on_status)

    def is_online(self, client: str) -> bool | None:
        """Returns None for a client that has never published a status."""
        status = self.by_client.get(client)
        return status.online if status else None

    def has_stopped(self, service: str, barn: str) -> bool:
        """Returns whether the process that serves this barn is known to be offline.

        A process that serves several barns is named after the first, so nothing is known for the others.
        """
        states = {self.is_online(service), self.is_online(f"{service}-{barn}")}
        return False in states and True not in states

    def any_online(self, service: str) -> bool:
        """Returns whether any process of this service is online."""
        return any(status.online for client, status in self.by_client.items() if client.partition("-")[0] == service)

    def down(self, barn_ids: Collection[str]) -> list[str]:
        """Returns the services that should be running and are not. Those of a removed barn are left out."""
        statuses = self.by_client
        known = {_without_worker(client) for client in statuses}
        online = {_without_worker(client) for client, status in statuses.items() if status.online}
        offline = known - online - {"trainer"}  # the trainer runs on demand
        return sorted(service for service in offline if _is_in_site(service, barn_ids))

    def offline_longer_than(self, duration_s: float) -> set[str]:
        """Returns the services that have a process which has been offline for so long."""
        now_s = time.monotonic()
        return {
            _without_worker(client) for client, since_s in self._offline_since_s.items() if now_s - since_s > duration_s
        }

    def _on_status(self, event: Event) -> None:
        client = event.device
        status = cast(ServiceStatus, event.message)
        offline_since_s = self._offline_since_s.copy()
        if status.online:
            offline_since_s.pop(client, None)
        else:
            offline_since_s.setdefault(client, time.monotonic())
        self._offline_since_s = offline_since_s
        self.by_client = self.by_client | {client: status}


def _without_worker(client: str) -> str:
    """Detector workers come and go, so all those of one barn count as one service."""
    if client.startswith("detector-"):
        return client.rpartition("-")[0]
    return client


def _is_in_site(service: str, barn_ids: Collection[str]) -> bool:
    barn = service.partition("-")[2]
    return not barn or barn in barn_ids
