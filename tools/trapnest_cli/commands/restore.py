"""`trapnest restore`: put a backup back, having first saved what it replaces."""

import time
from argparse import ArgumentParser, Namespace
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from trapnest.errors import InputError
from trapnest_cli.backups.archive import LOGINS, SITE, opened, put_back, write_backup
from trapnest_cli.backups.stores import STORES, stores_of
from trapnest_host.files import write_secret
from trapnest_host.pause import PauseRequest
from trapnest_host.presence import ServicePresence
from trapnest_host.running import SETTINGS_FILE, Settings, add_data_argument, find_settings, is_up
from trapnest_host.services import SERVICES


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("backup", type=Path, help="a file that `trapnest backup` wrote")
    add_data_argument(parser)


def run(args: Namespace) -> None:
    data: Path = args.data
    with opened(args.backup) as (archive, manifest):
        fresh = not (find_settings(data) or (data / LOGINS).exists())
        if fresh and LOGINS in archive.namelist():  # so that sensors and bookmarks go on working
            data.mkdir(mode=0o700, parents=True, exist_ok=True)
            write_secret(data / LOGINS, archive.read(LOGINS).decode())
        wanted = [name for name in STORES if name in manifest]
        with stores_of(data, wanted) as settings:
            if missing := [name for name in wanted if f"{name.upper()}_URL" not in settings]:
                raise InputError(
                    f"This backup holds {missing[0]}'s data, and {data} runs none. Is it another machine's?"
                )
            with _services_stopped(data, settings):
                if not fresh:
                    former = args.backup.with_name(time.strftime("before-restore-%Y-%m-%d-%H%M%S.zip"))
                    write_backup(former, data, settings)
                    print(f"What was there is in {former}.")
                put_back(archive, manifest, data, settings)
        print(f"Restored the backup of {manifest['made']}.")
        if SITE in archive.namelist() and "SITE" not in settings:
            print(f"Start it with `trapnest up --site {data / SITE} --data {data}`.")


def _services_stopped(data: Path, settings: Settings) -> AbstractContextManager[None]:
    if is_up(data) and (data / SETTINGS_FILE).exists():
        return PauseRequest(data).taken()
    if "MQTT_URL" in settings:
        with ServicePresence(settings["MQTT_URL"]) as attendance:
            online = {name for name, status in attendance.earlier.items() if status.online}
        here = f"-{settings['BARNS']}" if settings.get("PLACE") == "barn" else ""
        if running := [service for service in SERVICES if f"{service}{here}" in online]:
            raise InputError(f"Run `docker compose stop {' '.join(running)}` first, and `docker compose up -d` after")
    return nullcontext()
