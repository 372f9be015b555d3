"""Installs the pinned servers from conda-forge on first use."""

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

log = logging.getLogger(__name__)

_OWN_SERVERS = "Name servers of your own instead; see docs/guides/running.md"


def program(name: str) -> Path:
    """The absolute path of mosquitto, redis-server, postgres or one of their tools; for tests, of two more."""
    prefix = _installed(name if name in ("mediamtx", "docker-compose") else "servers")
    return next(path for folder in ("bin", "sbin") if (path := prefix / folder / name).exists())


def _cache() -> Path:
    if chosen := os.environ.get("TRAPNEST_CACHE"):
        return Path(chosen).absolute()
    if os.geteuid() == 0:  # the servers will not run as root, and nobody else may enter root's home
        return Path("/var/cache/trapnest")
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "trapnest"


def _installed(group: str) -> Path:
    platform = rattler.Subdir.current()
    listing = files("trapnest_infra") / f"{group}-{platform}.txt"
    if not listing.is_file():
        raise ServerError(f"Trapnest has no pinned {group} for {platform}. {_OWN_SERVERS}")
    pins = listing.read_text()
    prefix = _cache() / f"{group}-{hashlib.sha256(pins.encode()).hexdigest()[:8]}"
    if not (done := prefix / ".installed").exists():
        previous_mask = os.umask(0o022)
        try:
            prefix.mkdir(parents=True, exist_ok=True)
            with (prefix / ".lock").open("w") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                if not done.exists():
                    _install(pins, prefix)
                    done.touch()
        finally:
            os.umask(previous_mask)
    return prefix


def _install(pins: str, prefix: Path) -> None:
    log.info("Installing servers from conda-forge into %s. This happens once", prefix)
    records = [_record(*line.split()) for line in pins.splitlines()]
    try:
        asyncio.run(rattler.install(records, prefix, prefix.parent / "packages", show_progress=False))
    except InstallerError as error:
        raise ServerError(f"Cannot install from conda-forge: {error}. Check the network. {_OWN_SERVERS}") from None


def _record(path: str, sha256: str) -> rattler.RepoDataRecord:
    subdir, file_name = path.split("/")
    name, version, build = file_name.removesuffix(".conda").removesuffix(".tar.bz2").rsplit("-", 2)
    package = rattler.PackageRecord(name, version, rattler.BuildString(build), 0, subdir, sha256=bytes.fromhex(sha256))
    channel = rattler.Channel("conda-forge").base_url
    return rattler.RepoDataRecord(package, file_name, channel + path, channel)
