"""How versions of the site reach a service. A barn hears them on the bus, and keeps the last to work alone by."""

import logging
import secrets
from typing import Protocol, Self, cast

from trapnest import topics
from trapnest.bus import Bus
from trapnest.control import SiteInUse
from trapnest.errors import InputError, coded_error
from trapnest.messages import SiteConfig
from trapnest.service import Service, connect_redis
from trapnest.settings import BarnSettings
from trapnest.site.model import Site
from trapnest.site.parts import site_from
from trapnest.topics import Event

log = logging.getLogger(__name__)

SETTLE_S = 0.1  # retained messages follow a subscription at once, and one change sends a message to every barn


class SiteFeed(Protocol):
    """A context manager that delivers the office's site to `trapnest.service_runner`."""

    def __enter__(self) -> Self: ...

    def __exit__(self, *exception: object) -> None: ...

    @property
    def has_news_from_office(self) -> bool:
        """Whether an office has ever sent a site. Until it has, the site file serves."""

    def site(self) -> Site | None:
        """Returns the latest site, or None if the office has removed all of this service's barns."""

    def wait(self, timeout_s: float) -> bool:
        """Waits for a version, and returns whether one came."""

    def confirm(self) -> None:
        """Tells the office which version is now in use."""


class BusSiteFeed:
    """The `SiteFeed` of a barn's service, which reads the retained `config` messages of the barns that it serves."""

    def __init__(self, service: Service[BarnSettings]) -> None:
        settings = service.settings
        self._service_name = service.name
        self._barns = settings.barns
        self._key = settings.site_key if service.name == "camera" else None  # no other service may see the sources
        self._redis = connect_redis(settings.redis_url)
        self._redis_key = f"{service.name}:site"
        self._configs: dict[str, SiteConfig] = {}
        self._confirmations: dict[str, SiteInUse] = {}
        filters = [topics.CONFIG.filter(barn) for barn in self._barns or ["+"]]
        self._bus = Bus(settings.mqtt_url, f"site-{service.name}-{secrets.token_hex(4)}", filters, announce=False)

    def __enter__(self) -> Self:
        saved = cast(dict[bytes, bytes], self._redis.hgetall(self._redis_key))
        for barn, payload in saved.items():
            if not self._barns or barn.decode() in self._barns:
                self._accept(barn.decode(), SiteConfig.model_validate_json(payload))
        self._bus.__enter__()
        self.wait(SETTLE_S)
        return self

    def __exit__(self, *_: object) -> None:
        self._bus.__exit__()

    @property
    def has_news_from_office(self) -> bool:
        return bool(self._configs)

    def site(self) -> Site | None:
        return site_from(self._configs, self._key)

    def wait(self, timeout_s: float) -> bool:
        came = False
        while events := self._bus.receive(SETTLE_S if came else timeout_s):
            came = True
            for event in events:
                if self._accept(event.barn, cast(SiteConfig, event.message)):
                    self._redis.hset(self._redis_key, event.barn, event.payload)
        return came

    def confirm(self) -> None:
        for barn, confirmation in self._confirmations.items():
            self._bus.publish([Event(topics.SITE_IN_USE, barn, self._service_name, confirmation)])

    def _accept(self, barn: str, config: SiteConfig) -> bool:
        """Takes a version up, unless it is older than the one in hand or cannot be used."""
        if barn in self._configs and config.version < self._configs[barn].version:
            return False  # a broker that was killed comes back with what it retained a while before
        try:
            site_from({barn: config}, self._key)
        except InputError as error:
            log.error("Cannot use version %d of the site for barn %s. %s", config.version, barn, error)
            fault = coded_error(error).shortened()
            self._confirmations[barn] = SiteInUse(version=config.version, fault=fault.text, fault_coded=fault)
            return False
        self._configs[barn] = config
        self._confirmations[barn] = SiteInUse(version=config.version)
        return True
