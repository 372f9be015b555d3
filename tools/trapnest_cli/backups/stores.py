"""Reaches a site's Postgres and durable Redis, whether or not the site is running."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

import psycopg
from redis import RedisError

from trapnest.errors import ServerError
from trapnest_host import servers
from trapnest_host.logins import LOGINS_FILE, load_logins
from trapnest_host.running import find_settings, lock_data_folder
from trapnest_host.settings import SettingValues, url_setting
from trapnest_host.supervisor import Supervisor

_SERVER_FACTORIES = {"postgres": servers.postgres, "redis": servers.state_redis}
STORES = tuple(_SERVER_FACTORIES)


@contextmanager
def open_stores(data: Path, start_if_stopped: Collection[str]) -> Iterator[SettingValues]:
    """Yields settings that hold the stores' URLs. If the site is stopped, the stores named run until the block ends."""
    try:
        if settings := find_settings(data):
            yield settings
            return
        with lock_data_folder(data), Supervisor(data / "logs") as supervisor:
            logins = load_logins(data / LOGINS_FILE, dict.fromkeys(start_if_stopped))
            started = {name: _SERVER_FACTORIES[name](data / name, logins[name]) for name in start_if_stopped}
            supervisor.start(*(server.process for server in started.values()))
            yield {url_setting(name): server.url for name, server in started.items()}
    except (psycopg.Error, RedisError) as error:
        first_line = str(error).splitlines()[0]
        raise ServerError(f"{first_line}. `trapnest doctor` checks the servers") from None
