"""Finds a running site for a command: by the data folder that `up` locks, or in a container by the environment."""

import fcntl
import json
from argparse import ArgumentParser
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from trapnest.errors import InputError
from trapnest_host.files import PRIVATE_FOLDER
from trapnest_host.settings import CommandSettings, SettingValues, values_in_environment

RUNTIME_FILE = "runtime.json"
"""The addresses, token and process ids of a running site, for people and their scripts."""
SETTINGS_FILE = "settings.json"
"""All the settings of a running site, for other commands."""
_LOCK_FILE = "lock"


def add_data_argument(parser: ArgumentParser, *, required: bool = True) -> None:
    """Adds --data, whose default is TRAPNEST_DATA."""
    default = CommandSettings().data
    parser.add_argument(
        "--data",
        type=Path,
        default=default,
        required=required and not default,
        help="the folder that `trapnest up --data` uses",
    )


@contextmanager
def lock_data_folder(data: Path) -> Iterator[None]:
    """Makes this program the only one that runs servers on the folder, and clears what a killed one left."""
    data.mkdir(mode=PRIVATE_FOLDER, parents=True, exist_ok=True)
    with (data / _LOCK_FILE).open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"Trapnest is already running on {data}. Stop it, or use another folder") from None
        for name in (RUNTIME_FILE, SETTINGS_FILE):
            (data / name).unlink(missing_ok=True)
        yield


def is_up(data: Path) -> bool:
    """Returns whether `up` is running on the folder, and has started its services."""
    return is_locked(data / _LOCK_FILE) and (data / SETTINGS_FILE).exists()


def is_locked(path: Path) -> bool:
    try:
        with path.open() as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except FileNotFoundError:
        return False
    except BlockingIOError:
        return True
    return False


def settings_of(data: Path) -> SettingValues:
    """Returns the settings of the running site, or raises an error if there is none.

    Its MQTT_URL may use every topic. A barn box has no POSTGRES_URL, and an office alone has no REDIS_URL.
    """
    if settings := find_settings(data):
        return settings
    raise InputError(f"Trapnest is not running on {data}. Start it with `trapnest up`, or give the folder that it uses")


def find_settings(data: Path | None) -> SettingValues:
    """Returns the settings of the running site, which are empty if there is none."""
    if data and is_up(data):
        return dict(json.loads((data / SETTINGS_FILE).read_bytes()))
    settings = values_in_environment()
    if "MQTT_URL" in settings:
        return settings
    return {}
