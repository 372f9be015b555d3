"""Writes the broker's folder: its settings, logins and access lists. Compose runs this before it starts the broker."""

import fcntl
import hashlib
import json
import os
import re
import secrets
import signal
from base64 import b64encode
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from trapnest.errors import InputError
from trapnest.topics import ROOT
from trapnest_host import access
from trapnest_host.access import Grant
from trapnest_host.files import shipped, write_server_files

FORMAT = 1
LINK_PORT = 8883
LOGINS = "logins.json"
_HASH_ROUNDS = 101  # Mosquitto's own; every password here is long and random


class Entry(NamedTuple):
    hashed: str | None
    """None for a barn, which is known by its key."""
    grant: Grant


Logins = dict[str, dict[str, Entry]]
"""By kind, `own` or `sensors`, and then by name."""


def write_folder(folder: Path, secret: str, host: str, port: int, link: Mapping[str, str]) -> None:
    """`link` holds the settings that join buildings, where there is more than one."""
    keys = barn_keys(link)
    listeners = [f"listener {port} {each}" for each in ([host] if host == "0.0.0.0" else {"127.0.0.1", host})]
    lines = [shipped("mosquitto.conf"), *listeners, *_link_listener(link), *_bridge(link), ""]
    known = "".join(f"barn-{barn}:{key}\n" for barn, key in keys.items())
    write_server_files(folder, {"mosquitto.conf": "\n".join(lines), "barn-keys": known})
    grants = access.own_grants()
    with editing_logins(folder) as logins:
        logins["own"] = {name: Entry(hashed(access.password_of(secret, name)), grants[name]) for name in grants}
        logins["own"] |= {f"barn-{barn}": Entry(None, access.barn_grant(barn)) for barn in keys}


def barn_keys(settings: Mapping[str, str]) -> dict[str, str]:
    pairs = settings.get("BARN_KEYS", "").replace(",", " ").split()
    if not all(re.fullmatch(r"[\w.-]+:[0-9a-f]{32,}", pair) for pair in pairs):
        raise InputError("TRAPNEST_BARN_KEYS is damaged. Empty it, and run `trapnest init --barn NAME` for each barn")
    return {barn: key for barn, _, key in (pair.partition(":") for pair in pairs)}


def hashed(password: str) -> str:
    """As mosquitto_passwd writes it. That tool insists on a path from the top."""
    salt = secrets.token_bytes(12)
    digest = hashlib.pbkdf2_hmac("sha512", password.encode(), salt, _HASH_ROUNDS)
    return f"$7${_HASH_ROUNDS}${b64encode(salt).decode()}${b64encode(digest).decode()}"


def parse_logins(text: str) -> Logins:
    kept = json.loads(text)["logins"]
    return {
        kind: {name: Entry(word, Grant(*map(tuple, grant))) for name, (word, grant) in kept[kind].items()}
        for kind in ("own", "sensors")
    }


def read_logins(folder: Path) -> Logins:
    path = folder / LOGINS
    try:
        return parse_logins(path.read_text()) if path.exists() else {"own": {}, "sensors": {}}
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{path} is damaged. Delete it, then restore a backup or add each sensor again") from None


@contextmanager
def editing_logins(folder: Path) -> Iterator[Logins]:
    """A running broker takes up the change at once, and disconnects whoever has lost their login."""
    lock = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield (logins := read_logins(folder))
        everyone = logins["sensors"] | logins["own"]
        written = [topic for sensor in logins["sensors"].values() for topic in sensor.grant.write]
        word, gateway = everyone[access.GATEWAY]
        foreign = [topic for topic in written if not topic.startswith((ROOT, "+"))]
        everyone[access.GATEWAY] = Entry(word, gateway._replace(read=(*gateway.read, *foreign)))
        heard = [topic for sensor in logins["sensors"].values() for topic in sensor.grant.read]
        devices = [topic for topic in heard if not topic.startswith((ROOT, "+"))]
        word, guard = everyone[access.GUARD]
        everyone[access.GUARD] = Entry(word, Grant((*guard.write, *devices), (*guard.read, *foreign), guard.deny))
        files = {
            LOGINS: json.dumps({"format": FORMAT, "logins": logins}),
            "passwords": "".join(f"{name}:{entry.hashed}\n" for name, entry in everyone.items() if entry.hashed),
            "access": "".join(_access_list(name, entry.grant) for name, entry in everyone.items()),
        }
        write_server_files(folder, files)
        tell(folder, signal.SIGHUP)
    finally:
        os.close(lock)


def tell(folder: Path, number: signal.Signals) -> None:
    """Signal this folder's broker, if it is running. After a power cut its pid may be another program's."""
    with suppress(OSError, ValueError, psutil.Error):
        process = psutil.Process(int((folder / "pid").read_text()))
        if process.name() == "mosquitto":
            process.send_signal(number)


def _access_list(name: str, grant: Grant) -> str:
    rules = [f"topic {right} {topic}\n" for right, filters in grant._asdict().items() for topic in filters]
    return f"user {name}\n{''.join(rules)}\n"


def _link_listener(link: Mapping[str, str]) -> list[str]:
    """TLS by a key that both ends hold, since a certificate would expire, and a barn's clock may say 1970."""
    if not barn_keys(link):
        return []
    return [
        f"listener {link.get('LINK_PORT') or LINK_PORT} {link.get('LINK_HOST') or '0.0.0.0'}",
        "psk_hint trapnest",
        "psk_file barn-keys",
        "ciphers ECDHE-PSK-CHACHA20-POLY1305",
        "use_identity_as_username true",
    ]


def _bridge(link: Mapping[str, str]) -> list[str]:
    if not (office := link.get("OFFICE")):
        return []
    barn, key = link.get("BARNS", ""), link.get("BARN_KEY", "")
    if not re.fullmatch(r"[\w.:-]+:\d+ [\w.-]+ [0-9a-f]{32,}", f"{office} {barn} {key}"):
        raise InputError(
            "A barn box needs TRAPNEST_OFFICE as HOST:PORT, one barn in TRAPNEST_BARNS, and TRAPNEST_BARN_KEY. "
            "Use the file that `trapnest init --barn NAME` wrote at the office"
        )
    return [
        "connection office",
        f"address {office}",
        f"bridge_identity barn-{barn}",
        f"bridge_psk {key}",
        f"remote_clientid barn-{access.password_of(key, 'link')[:16]}",
        "local_clientid link",
        shipped("bridge.conf"),
        *access.bridge_topics(barn),
    ]
