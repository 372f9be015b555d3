"""Mosquitto, two Redis and Postgres, each in its own folder, on loopback and behind a password.

Under root they run as `nobody`, who may not be allowed through the folders above theirs (root's home, say). So each is
started inside its folder, and is given no path that leads down from the top.
"""

import secrets
import shutil
import signal
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import psycopg
from redis import Redis, RedisError

from trapnest.errors import ServerError
from trapnest_host import mosquitto
from trapnest_host.access import ADMIN
from trapnest_host.files import shipped, write_server_files
from trapnest_host.ports import free_port, is_listening
from trapnest_host.programs import program
from trapnest_host.supervisor import Process, spawn

USER = "trapnest"
_HERE = "/proc/self/cwd"  # Postgres makes "." absolute


@dataclass(frozen=True)
class Login:
    port: int = field(default_factory=free_port)
    password: str = field(default_factory=lambda: secrets.token_hex(24), repr=False)


@dataclass(frozen=True)
class Server:
    url: str
    process: Process


def broker(folder: Path, login: Login, host: str = "127.0.0.1", link: Mapping[str, str] | None = None) -> Server:
    """Its URL may use every topic; `access.url_for` makes a service's from it."""
    mosquitto.write_folder(folder, login.password, host, login.port, link or {})
    command = [str(program("mosquitto")), "-c", "mosquitto.conf"]
    process = Process("mosquitto", command, folder=folder, unprivileged=True, ready=lambda: is_listening(login.port))
    return Server(f"mqtt://{ADMIN}:{login.password}@127.0.0.1:{login.port}", process)


def state_redis(folder: Path, login: Login) -> Server:
    return _redis("redis", "redis-state.conf", folder, login)


def pixel_redis(folder: Path, login: Login) -> Server:
    return _redis("pixels", "redis-pixels.conf", folder, login)


def postgres(folder: Path, login: Login) -> Server:
    if not (folder / "PG_VERSION").exists():
        _create_cluster(folder, login)
    url = f"postgresql://{USER}:{login.password}@127.0.0.1:{login.port}/postgres"
    settings = {"port": login.port, "listen_addresses": "127.0.0.1", "unix_socket_directories": "", "jit": "off"}
    command = [str(program("postgres")), "-D", _HERE, *(f"--{name}={value}" for name, value in settings.items())]
    ready = _answers(lambda: psycopg.connect(url, connect_timeout=5).close(), psycopg.OperationalError)
    return Server(url, Process("postgres", command, {}, folder, True, ready, stop_signal=signal.SIGINT))


def _redis(name: str, settings_file: str, folder: Path, login: Login) -> Server:
    settings = f"{shipped(settings_file)}bind 127.0.0.1\nport {login.port}\nrequirepass {login.password}\n"
    write_server_files(folder, {"redis.conf": settings})
    url = f"redis://:{login.password}@127.0.0.1:{login.port}"
    command = [str(program("redis-server")), f"{_HERE}/redis.conf"]
    ready = _answers(lambda: Redis.from_url(url, retry=None).ping(), RedisError)
    return Server(url, Process(name, command, folder=folder, unprivileged=True, ready=ready))


def _create_cluster(folder: Path, login: Login) -> None:
    """Made beside its place and then moved in, so that an interrupted first start leaves no half of a database."""
    draft = folder.with_suffix(".new")
    shutil.rmtree(draft, ignore_errors=True)
    write_server_files(draft, {"password": login.password})
    write_server_files(draft / "data", {})
    options = ["-U", USER, "--pwfile=../password", "--auth=scram-sha-256", "--encoding=UTF8", "--locale=C"]
    initdb = Process("initdb", [program("initdb"), *options, "-D", _HERE], folder=draft / "data", unprivileged=True)
    if spawn(initdb, draft / "initdb.log").wait():
        raise ServerError(f"Cannot create the database in {folder}: {(draft / 'initdb.log').read_text()[-400:]}")
    (draft / "data").rename(folder)
    shutil.rmtree(draft)


def _answers(ask: Callable[[], object], refusal: type[Exception]) -> Callable[[], bool]:
    def ready() -> bool:
        try:
            ask()
        except refusal:
            return False
        return True

    return ready
