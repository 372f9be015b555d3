"""What a service's `run` function is given: its settings, its part of the site, and the signal to stop."""

import threading
from typing import Generic, TypeVar

from redis import Redis
from redis.backoff import ConstantBackoff
from redis.retry import Retry

from trapnest.errors import InputError, redact
from trapnest.settings import ServiceSettings
from trapnest.site import Barn, Site, load_site

MAX_CLIENT_NAME = 64  # characters; the name is part of the service's status topic
REDIS_TIMEOUT_S = 10
REDIS_RETRY_S = 0.5
REDIS_RETRIES = 20  # enough to outlast a restart of Redis

SettingsT_co = TypeVar("SettingsT_co", bound=ServiceSettings, covariant=True)


class Service(Generic[SettingsT_co]):
    """The context of one call of `run`, which works until `stopping` is set and must then leave nothing undone.

    `trapnest.service_runner` says how a change of site reaches it.
    """

    def __init__(self, name: str, settings: SettingsT_co, site: Site | None = None) -> None:
        self.name = name
        self.settings = settings
        self.stopping = threading.Event()
        self._site = site
        self._polled_site: Site | None = None

    @property
    def site(self) -> Site:
        """The office's latest site. The site file serves until there is one."""
        if self._site is None:
            if self.settings.site is None:
                raise InputError(
                    f"The {self.name} service needs TRAPNEST_SITE in its environment. See docs/guides/running.md"
                )
            self._site = load_site(self.settings.site)
        return self._site

    def replace_site(self, site: Site) -> None:
        self._site = site

    def poll_site_change(self) -> bool:
        """Returns whether the site was replaced since the last call. The first call returns true."""
        site = self.site
        changed = site is not self._polled_site
        self._polled_site = site
        return changed

    @property
    def barns(self) -> list[Barn]:
        """The barns that this process serves: those in TRAPNEST_BARNS, or all."""
        named = self.settings.barns
        return [barn for barn in self.site.barns if barn.id in named or not named]

    @property
    def client_name(self) -> str:
        """Its name at the broker: the same after a restart, and different for a process that serves other barns."""
        if not self.settings.barns:
            return self.name
        return f"{self.name}-{self.settings.barns[0]}"[:MAX_CLIENT_NAME]


def connect_redis(url: str) -> Redis:
    """Returns a client that rides out a restart of Redis. In a longer outage the service exits, to be started again."""
    retry = Retry(ConstantBackoff(REDIS_RETRY_S), REDIS_RETRIES)
    try:
        return Redis.from_url(url, socket_timeout=REDIS_TIMEOUT_S, retry=retry)
    except ValueError:  # its words are left out, since they may quote part of a password that holds a slash
        raise InputError(f"{redact(url)} is no Redis address. Write redis://:password@host:6379") from None
