"""What a backup holds: the record, the counter's state at the same moment, the site, sensors' logins and models."""

import json
import os
import shutil
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, cast
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from redis import Redis, ResponseError

from trapnest import store
from trapnest.errors import InputError
from trapnest.site import load_site
from trapnest.site.writing import document_of, site_text
from trapnest.store.sites import latest_site
from trapnest_cli.backups import tables
from trapnest_host import mosquitto
from trapnest_host.files import write_secret, write_server_files
from trapnest_host.running import Settings

FORMAT = 1
MANIFEST = "trapnest-backup.json"
SITE, LOGINS, BROKER_LOGINS = "site.yaml", "logins.json", f"mqtt/{mosquitto.LOGINS}"
PAUSE_MS = 8000  # at most; the services wait longer than this for Redis
Manifest = dict[str, Any]


def write_backup(path: Path, data: Path, settings: Settings) -> Manifest:
    """The file appears only when it is whole and on the disk."""
    draft = path.with_name(f"{path.name}.part")
    try:
        with open(draft, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive:
                manifest = _fill(archive, data, settings)
                archive.writestr(MANIFEST, json.dumps(manifest, indent=1))
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    return manifest


@contextmanager
def opened(path: Path) -> Iterator[tuple[ZipFile, Manifest]]:
    """All of it is checked before anything is touched."""
    with ExitStack() as stack:
        try:
            archive = stack.enter_context(ZipFile(path))
            manifest = json.loads(archive.read(MANIFEST))
            newer, damaged = manifest["format"] > FORMAT, archive.testzip()
            tables.require_known(manifest["postgres"]["version"] if "postgres" in manifest else 0)
        except (BadZipFile, KeyError, ValueError, TypeError, EOFError, RuntimeError, zlib.error):
            raise InputError(f"{path} is cut short, or is no backup of Trapnest's. Try an earlier one") from None
        if newer or damaged:
            cause = "was made by a newer Trapnest. Upgrade this one" if newer else "is damaged. Try an earlier one"
            raise InputError(f"{path} {cause}")
        yield archive, manifest


def put_back(archive: ZipFile, manifest: Manifest, data: Path, settings: Settings) -> None:
    """Redis is written within the database's transaction, so that a failure of either leaves the record as it was."""
    with ExitStack() as stack:
        if "postgres" in manifest and "POSTGRES_URL" in settings:
            connection = stack.enter_context(store.connect(settings["POSTGRES_URL"]))
            stack.enter_context(connection.transaction())
            tables.load_tables(connection, archive, manifest["postgres"])
        if "redis" in manifest and "REDIS_URL" in settings:
            transaction = Redis.from_url(settings["REDIS_URL"]).pipeline()
            transaction.flushdb()
            for number, key in enumerate(manifest["redis"]):
                transaction.restore(key, 0, archive.read(f"redis/{number}"))
            transaction.execute()
    names = archive.namelist()
    archive.extractall(data, [name for name in names if name.startswith("detector/")])
    if BROKER_LOGINS in names:
        _put_back_sensors(archive.read(BROKER_LOGINS).decode(), data / "mqtt")
    if SITE in names:
        _put_back_site(archive.read(SITE).decode(), Path(settings.get("SITE") or data / SITE).resolve())


def _fill(archive: ZipFile, data: Path, settings: Settings) -> Manifest:
    manifest: Manifest = {"format": FORMAT, "made": datetime.now(UTC).isoformat(timespec="seconds")}
    with ExitStack() as stack:
        record = stack.enter_context(store.connect(url)) if (url := settings.get("POSTGRES_URL")) else None
        with _held_still(settings.get("REDIS_URL")) as state:
            version = record and tables.freeze(record)
        if "REDIS_URL" in settings:
            manifest["redis"] = list(state)
            for number, value in enumerate(state.values()):
                archive.writestr(f"redis/{number}", value)
        if record:
            manifest["postgres"] = {"version": version} | tables.save_tables(record, archive)
            manifest["visits"] = next(record.execute("SELECT count(*) FROM visits WHERE NOT retracted"))[0]
            if edition := latest_site(record):
                archive.writestr(SITE, site_text(document_of(edition.site)))
    for path in (data / LOGINS, data / BROKER_LOGINS, *sorted((data / "detector").rglob("*"))):
        with suppress(FileNotFoundError):  # a running detector drops old frames
            archive.write(path, path.relative_to(data))
    return manifest


@contextmanager
def _held_still(url: str | None) -> Iterator[dict[str, bytes]]:
    """The counter stores before it publishes, so while Redis takes no writes the record cannot get ahead of it."""
    if not url:
        yield {}
        return
    with Redis.from_url(url) as redis:
        with suppress(ResponseError):  # a hosted Redis may forbid it
            redis.client_pause(PAUSE_MS, all=False)
        try:
            yield {
                key.decode(): cast(bytes, value) for key in redis.scan_iter(count=1000) if (value := redis.dump(key))
            }
        finally:
            with suppress(ResponseError):
                redis.client_unpause()


def _put_back_site(text: str, path: Path) -> None:
    """A file that says the same keeps its comments, and any other is copied aside."""
    with suppress(InputError, OSError):
        if site_text(document_of(load_site(path))) == text:
            return
    owner = None
    if path.exists():
        shutil.copy2(path, path.with_name(f"{path.name}.before-restore"))
        owner = None if os.geteuid() else (path.stat().st_uid, path.stat().st_gid)
    write_secret(path, text, owner)


def _put_back_sensors(saved: str, folder: Path) -> None:
    if not (folder / mosquitto.LOGINS).exists():
        write_server_files(folder, {mosquitto.LOGINS: saved})
        return
    with mosquitto.editing_logins(folder) as logins:
        if not logins["sensors"]:  # else they are newer than the backup's, which may hold one that was revoked
            logins["sensors"] = mosquitto.parse_logins(saved)["sensors"]
