"""Makes farmOS agree with one change. Every id there follows from ours, so nothing is remembered between runs."""

from typing import Any
from uuid import NAMESPACE_URL, uuid5

from trapnest.site import Site
from trapnest.site.destinations import FarmOS
from trapnest.store.changes import RecordChange
from trapnest_connector.farmos import resources
from trapnest_connector.farmos.client import Client
from trapnest_connector.farmos.resources import ANIMAL, ANIMAL_TYPE, EGGS_UNIT, HARVEST, QUANTITY, UNIT, link
from trapnest_connector.retries import Undelivered


class FarmOSSender:
    def __init__(self, settings: FarmOS, site: Site) -> None:
        self._client, self._site, self._site_name = Client(settings), site, settings.site_name
        self._known: dict[tuple[str, str], str] = {}
        """The ids of terms and animals that are there."""

    def close(self) -> None:
        self._client.close()

    def send(self, change: RecordChange) -> None:
        try:
            version = self._client.major_version
            if change.kind == "bird":
                self._send_bird(change.key, change.data, version)
            elif change.kind == "visit" or not (change.data or {}).get("nest"):
                self._send_eggs(change)
        except Undelivered:
            self._known.clear()  # somebody may have deleted one
            raise

    def _send_bird(self, name: str, bird: dict[str, Any] | None, version: int) -> None:
        identity = self._id("bird", name)
        if bird is None:  # farmOS may hold other records of her
            archived = link(ANIMAL, identity) | {"attributes": resources.archival(True, version)}
            self._client.save(archived, create=False)
            return
        parents = [self._animal(parent) for parent in (bird["sire"], bird["dam"]) if parent]
        animal = resources.animal(identity, bird, self._species(), parents, self._site.zone)
        animal["attributes"] |= resources.archival(bool(bird["departed"] or bird["ancestor"]), version)
        self._client.save(animal)
        self._known[ANIMAL, name] = identity

    def _send_eggs(self, change: RecordChange) -> None:
        log, count = self._id(change.kind, change.key), self._id(f"{change.kind}-count", change.key)
        if laying := resources.laying_of(change.kind, change.data):
            layer = self._animal(laying.bird) if laying.bird else None
            saved = self._client.save(resources.quantity(count, laying, self._term(UNIT, EGGS_UNIT)))
            self._client.save(resources.harvest(log, laying, saved, layer))
        elif self._client.delete(HARVEST, log):
            self._client.delete(QUANTITY, count)

    def _animal(self, name: str) -> str:
        """One who is named before her own change has come is created bare, and filled in by that."""
        if (ANIMAL, name) not in self._known:
            if not self._client.exists(ANIMAL, identity := self._id("bird", name)):
                self._client.create(resources.bare_animal(identity, name, self._species()))
            self._known[ANIMAL, name] = identity
        return self._known[ANIMAL, name]

    def _species(self) -> str:
        return self._term(ANIMAL_TYPE, self._site.species.title())

    def _term(self, kind: str, name: str) -> str:
        """The farm's own term of that name, if it has one."""
        if (kind, name) not in self._known:
            ours = self._id(kind, name)
            found = self._client.find(kind, name) or (ours if self._client.exists(kind, ours) else None)
            if not found:
                self._client.create(link(kind, ours) | {"attributes": {"name": name}})
            self._known[kind, name] = found or ours
        return self._known[kind, name]

    def _id(self, kind: str, key: str) -> str:
        return str(uuid5(NAMESPACE_URL, f"trapnest:{self._site_name}/{kind}/{key}"))
