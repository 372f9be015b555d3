"""Broker logins for outside devices, each limited to its own topics. A running broker takes them up at once."""

import re
import secrets
import time
from collections.abc import Sequence
from pathlib import Path

from trapnest.errors import InputError
from trapnest_host import access, mosquitto
from trapnest_host.access import Grant
from trapnest_host.mosquitto import Entry

RELOAD_S = 0.3  # Mosquitto looks for signals ten times a second
_FILTER = re.compile(r"([^\s+#$/][^\x00-\x1f+#/]*(?<!\s)|\+)(/([^\x00-\x1f+#/]*(?<!\s)|\+))*(/#)?")


def issue(data: Path, name: str, write: Sequence[str], read: Sequence[str] = ()) -> str:
    """The URL of a new login, as seen from the broker's own machine. It replaces any other of that name."""
    if not re.fullmatch(r"\w[\w.-]{0,63}", name):
        raise InputError(f"{name[:80]!r} cannot name a sensor. Use up to 64 letters, digits, dots and dashes")
    if name in access.own_grants() or name.startswith("barn-"):
        raise InputError(f"Trapnest uses the name {name} itself. Choose another")
    for topic in (*write, *read):
        if len(topic) > 500 or not _FILTER.fullmatch(topic):
            raise InputError(f"{topic[:80]!r} is no MQTT topic. Write one such as zigbee2mqtt/barn-door or tele/x/#")
    folder, password = _folder(data), secrets.token_hex(16)
    with mosquitto.editing_logins(folder) as logins:
        logins["sensors"][name] = Entry(mosquitto.hashed(password), Grant(tuple(write), tuple(read)))
    time.sleep(RELOAD_S)
    port = re.findall(r"^listener (\d+)", (folder / "mosquitto.conf").read_text(), re.MULTILINE)[0]
    return f"mqtt://{name}:{password}@127.0.0.1:{port}"


def revoke(data: Path, name: str) -> None:
    with mosquitto.editing_logins(_folder(data)) as logins:
        if not logins["sensors"].pop(name, None):
            raise InputError(f"There is no sensor {name!r}. The sensors are: {', '.join(logins['sensors']) or 'none'}")
    time.sleep(RELOAD_S)


def listed(data: Path) -> dict[str, Grant]:
    return {name: entry.grant for name, entry in mosquitto.read_logins(_folder(data))["sensors"].items()}


def _folder(data: Path) -> Path:
    if not (data / "mqtt" / mosquitto.LOGINS).exists():
        raise InputError(
            f"{data} holds no broker. Give the folder that `trapnest up --data` uses. "
            "A broker of your own keeps its own logins; see docs/reference/security.md"
        )
    return data / "mqtt"
