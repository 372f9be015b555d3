"""Keeps the site's versions, tells the barns, and holds the site file in step or says why it is not."""

import logging
import threading
import time
from collections.abc import Callable
from typing import Literal, cast

from psycopg.types.json import Json
from pydantic import BaseModel, Field, ValidationError

from trapnest import topics
from trapnest.control import SiteInUse
from trapnest.errors import InputError, first_fault
from trapnest.messages import MAX_MESSAGE_BYTES, SiteConfig
from trapnest.site import Site, load_site
from trapnest.site.parts import config_for
from trapnest.site.writing import Document, document_of, restore_masked
from trapnest.store.sites import SiteVersion, latest_site
from trapnest.topics import Event
from trapnest_api.context import AppContext
from trapnest_api.database import Query
from trapnest_api.refusals import Refusal
from trapnest_api.setup import mirror

log = logging.getLogger(__name__)

TEND_EVERY_S = 1
REMIND_EVERY_S = 60
MAX_VERSION = 1 << 40
_PAST_BARNS = "SELECT DISTINCT json_array_elements(site -> 'barns') ->> 'id' AS id FROM site_versions"


class FileState(BaseModel):
    state: Literal["in_step", "behind", "conflict", "unreadable"] = Field(
        description="`behind`: it cannot be written. `conflict`: it and the office have both changed"
    )
    detail: str = ""


class Owner:
    def __init__(self, office: AppContext) -> None:
        self._office, self._path = office, office.site_file
        self._lock = threading.RLock()
        self._stamp = self._last_stamp = mirror.stamp(self._path)
        self._connections, self._remind_at_s = 0, 0.0
        self.file = FileState(state="in_step")
        self.in_use: dict[tuple[str, str], SiteInUse] = {}
        """By barn and service."""
        self._barns = {row["id"] for row in office.database.rows(Query(_PAST_BARNS, {}))}
        """Removed ones too, which must be told so."""
        if edition := self._latest():
            self._adopt(edition)
        else:
            self._save(restore_masked(office.site, None), None, 1)
        self._reconcile()

    def change(self, author: str, edit: Callable[[Document], object]) -> None:
        with self._lock:
            if mirror.stamp(self._path) != self._stamp:
                self._reconcile()
            edit(document := document_of(self.edition.site))
            try:
                site = restore_masked(Site.model_validate(document), self.edition.site)
            except ValidationError as error:
                reason = first_fault(error).text
                raise Refusal(422, "site_invalid", reason, reason=reason) from None
            if not mirror.same(site, self.edition.site):
                self._save(site, author, self.edition.version + 1)
                self._reconcile()

    def settle(self, author: str, keep: Literal["file", "office"]) -> None:
        with self._lock:
            if keep == "file":
                self._save(self._read(), author, self.edition.version + 1)
            self._reconcile(overwrite=keep == "office")

    def tend(self) -> None:
        with self._lock:
            stamp, last_stamp = mirror.stamp(self._path), self._last_stamp
            self._last_stamp = stamp
            if stamp == last_stamp != self._stamp:  # it has lain still, so no editor is halfway through it
                self._reconcile()
            bus = self._office.bus
            if bus and bus.connections != self._connections:  # the broker may have lost what it retained
                self._connections = bus.connections
                self._tell(self._barns)
                bus.report_detail(self.file.detail[:500])
            elif time.monotonic() >= self._remind_at_s:
                self._tell({barn for (barn, _), said in self.in_use.items() if said.version < self.edition.version})

    def hear(self, event: Event) -> None:
        with self._lock:
            said = self.in_use[event.barn, event.device] = cast(SiteInUse, event.message)
            self._barns.add(event.barn)
            if self.edition.version < said.version < MAX_VERSION:
                log.warning("Barn %s has a later site than this database, which must have been restored", event.barn)
                self._save(self.edition.site, None, said.version + 1)
                self._reconcile()

    def _latest(self, *, agreed: bool = False) -> SiteVersion | None:
        with self._office.database.transaction() as connection:
            return latest_site(connection, agreed=agreed)

    def _adopt(self, edition: SiteVersion) -> None:
        self._configs = {barn.id: self._config(edition, barn.id) for barn in edition.site.barns}
        self.edition, self._office.site = edition, edition.site
        self._barns |= self._configs.keys()

    def _config(self, edition: SiteVersion, barn: str) -> SiteConfig:
        config = config_for(edition.site, edition.site.barn(barn), edition.version, self._office.site_key)
        if len(config.model_dump_json().encode()) > MAX_MESSAGE_BYTES:
            raise InputError(f"Barn {barn} takes more than {MAX_MESSAGE_BYTES >> 20} MB to describe. Make two of it")
        return config

    def _save(self, site: Site, author: str | None, version: int) -> None:
        for barn in site.barns:  # store nothing that could not be sent
            self._config(SiteVersion(version, site), barn.id)
        with self._office.database.transaction() as connection:
            connection.execute(
                "INSERT INTO site_versions (version, author, site, agreed) VALUES (%s, %s, %s, %s)",
                [version, author, Json(document_of(site)), version == 1],
            )
        log.info("Version %d of the site, from %s", version, author or self._path)
        self._adopt(SiteVersion(version, site))
        self._tell(self._barns)

    def _tell(self, barns: set[str]) -> None:
        self._remind_at_s = time.monotonic() + REMIND_EVERY_S
        removed = SiteConfig(version=self.edition.version, site=None)
        self._office.publish(Event(topics.CONFIG, barn, "", self._configs.get(barn, removed)) for barn in sorted(barns))

    def _read(self, agreed: Site | None = None) -> Site:
        """A file that was downloaded from the app has its passwords veiled."""
        site = load_site(self._path)
        try:
            return restore_masked(site, self.edition.site)
        except InputError:
            return restore_masked(site, agreed)

    def _reconcile(self, *, overwrite: bool = False) -> None:
        stamp = mirror.stamp(self._path)
        agreed = edition.site if (edition := self._latest(agreed=True)) else None
        try:
            state = self._write(agreed) if overwrite else self._compare(agreed)
        except InputError as fault:
            state = FileState(state="unreadable", detail=f"The site file is not in use. {fault}")
        if state.state == "in_step":
            with self._office.database.transaction() as connection:
                connection.execute("UPDATE site_versions SET agreed = true WHERE version = %s", [self.edition.version])
        self._stamp = stamp
        if state != self.file:
            self.file = state
            log.log(logging.WARNING if state.detail else logging.INFO, state.detail or "The site file is in step")
            if self._office.bus:
                self._office.bus.report_detail(state.detail[:500])

    def _compare(self, agreed: Site | None) -> FileState:
        site = self._read(agreed)
        match mirror.next_move(site, self.edition.site, agreed):
            case "take the file":
                self._save(site, None, self.edition.version + 1)
            case "write the file":
                return self._write(agreed)
            case "conflict":
                detail = f"{self._path} is not in use: it and the app have both changed the site. Choose one in Set-up"
                return FileState(state="conflict", detail=detail)
        return FileState(state="in_step")

    def _write(self, agreed: Site | None) -> FileState:
        try:
            mirror.write_site(self._path, self.edition.site, self.edition.version, agreed)
        except OSError as error:
            cure = "Make it and its folder writable, or replace it with the one that Set-up offers"
            return FileState(state="behind", detail=f"{self._path} is out of date: {error.strerror}. {cure}")
        return FileState(state="in_step")
