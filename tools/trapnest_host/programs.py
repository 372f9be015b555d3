"""Installs the pinned servers from conda-forge on first use. `infra/pin_servers.py` writes the pins."""

import asyncio
import fcntl
import hashlib
import logging
import os
from importlib.resources import files
from pathlib import Path

import rattler
from rattler.exceptions import InstallerError

from trapnest.errors import ServerError
from trapnest_host.settings import CommandSettings

log = logging.getLogger(__name__)

_TEST_PROGRAMS = ("mediamtx", "docker-compose", "node")  # each is installed apart, so no farm downloads it
_READABLE_BY_ALL_UMASK = 0o022  # the servers may run as another user than the one who installs them
_ADVICE = "Name servers of your own instead; see docs/guides/running.md"


def program(name: str) -> Path:
    """Returns the absolute path of mosquitto, redis-server, postgres, one of their tools, or a program for tests."""
    group = name if name in _TEST_PROGRAMS else "servers"
    prefix = _ensure_installed(group)
    candidates = (prefix / "bin" / name, prefix / "sbin" / name)
    return next(path for path in candidates if path.exists())


def _cache_folder() -> Path:
    if chosen := CommandSettings().cache:
        return chosen.absolute()
    if os.geteuid() == 0:  # the servers will not run as root, and nobody else may enter root's home
        return Path("/var/cache/trapnest")
    user_cache = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(user_cache) / "trapnest"


def _ensure_installed(group: str) -> Path:
    """Returns the group's conda prefix. It is named by a hash of the pins, so new pins get a new one."""
    platform = rattler.Subdir.current()
    pins_file = files("trapnest_infra") / f"{group}-{platform}.txt"
    if not pins_file.is_file():
        raise ServerError(f"Trapnest has no pinned {group} for {platform}. {_ADVICE}")
    pins = pins_file.read_text()
    digest = hashlib.sha256(pins.encode()).hexdigest()
    prefix = _cache_folder() / f"{group}-{digest[:8]}"
    marker = prefix / ".installed"
    if marker.exists():
        return prefix
    previous_umask = os.umask(_READABLE_BY_ALL_UMASK)
    try:
        prefix.mkdir(parents=True, exist_ok=True)
        with (prefix / ".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not marker.exists():  # another process may have installed it while this one waited for the lock
                _install(pins, prefix)
                marker.touch()
    finally:
        os.umask(previous_umask)
    return prefix


def _install(pins: str, prefix: Path) -> None:
    log.info("Installing servers from conda-forge into %s. This happens once", prefix)
    records = [_package_record(*line.split()) for line in pins.splitlines()]
    try:
        asyncio.run(rattler.install(records, prefix, prefix.parent / "packages", show_progress=False))
    except InstallerError as error:
        raise ServerError(f"Cannot install from conda-forge: {error}. Check the network. {_ADVICE}") from None


def _package_record(path: str, sha256: str) -> rattler.RepoDataRecord:
    subdir, file_name = path.split("/")
    name, version, build = file_name.removesuffix(".conda").removesuffix(".tar.bz2").rsplit("-", 2)
    package = rattler.PackageRecord(name, version, rattler.BuildString(build), 0, subdir, sha256=bytes.fromhex(sha256))
    channel = rattler.Channel("conda-forge").base_url
    return rattler.RepoDataRecord(package, file_name, channel + path, channel)
