"""The settings files of a new site: one for the office or a single machine, and one for each barn box."""

import os
import re
import secrets
from pathlib import Path

from trapnest_host import access
from trapnest_host.files import write_secret
from trapnest_host.mosquitto import LINK_PORT, barn_keys
from trapnest_host.running import PREFIX, Settings, read_env
from trapnest_host.services import SERVICES
from trapnest_host.supervisor import unprivileged_ids

_SECRETS = ("TOKEN", "SITE_KEY", "BROKER_SECRET", "REDIS_PASSWORD", "PIXELS_PASSWORD", "POSTGRES_PASSWORD")
_HEAD = """\
# This machine's secrets. Keep a copy somewhere safe, and show it to nobody. docs/guides/deployment.md explains each line.
# To open the pages, or the broker for sensors, to the farm's network, remove the # before:
#TRAPNEST_HOST=0.0.0.0
#TRAPNEST_SENSOR_HOST=0.0.0.0
"""


def container_user() -> tuple[int, int]:
    """Containers run as whoever owns the site file, and never as root."""
    return unprivileged_ids() or (os.getuid(), os.getgid())


def write_env(path: Path, wanted: Settings, overlay: str = "") -> Settings:
    """Sets what is `wanted`, and adds any secret that is missing. Every other line stays as it is."""
    text = path.read_text("utf-8-sig") if path.exists() else _HEAD
    known = {key: value for key, value in read_env(path).items() if value} if path.exists() else {}
    fresh = {name: secrets.token_hex(24) for name in _SECRETS} | {"USER": "{}:{}".format(*container_user())}
    settings = fresh | known | wanted
    for login in (*SERVICES, access.HEALTH):
        settings[f"MQTT_{login.upper()}"] = access.password_of(settings["BROKER_SECRET"], login)
    changes = {PREFIX + key: value for key, value in settings.items() if known.get(key) != value}
    if overlay and f"compose.{overlay}.yml" not in text:
        changes["COMPOSE_FILE"] = f"docker-compose.yml:infra/compose.{overlay}.yml"
    kept = [line for line in text.splitlines() if line.partition("=")[0].strip() not in changes]
    write_secret(path, "\n".join([*kept, *(f"{key}={value}" for key, value in changes.items()), ""]))
    return settings


def add_barn_box(folder: Path, barn: str, office: str) -> Path:
    """A barn that already has a box keeps its key, unless that has been taken out of the office's file."""
    at_office = write_env(folder / ".env", {"PLACE": "office"}, "office")
    keys = {barn: secrets.token_hex(32)} | barn_keys(at_office)
    write_env(folder / ".env", {"BARN_KEYS": ",".join(f"{name}:{key}" for name, key in sorted(keys.items()))})
    address = office if re.search(r":\d+$", office) else f"{office}:{at_office.get('LINK_PORT', LINK_PORT)}"
    link = {"PLACE": "barn", "BARNS": barn, "OFFICE": address, "BARN_KEY": keys[barn]}
    (folder / "barns").mkdir(mode=0o700, exist_ok=True)
    write_env(path := folder / "barns" / f"{barn}.env", link | {"SITE_KEY": at_office["SITE_KEY"]}, "barn")
    return path
