"""Keeps the ports and passwords of a site's servers. They are made once, so that sensors and bookmarks keep working."""

import json
import secrets
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from trapnest.errors import InputError
from trapnest_host.files import write_secret_json
from trapnest_host.ports import free_port, reuse_port
from trapnest_host.servers import Login

FORMAT = 1
LOGINS_FILE = "logins.json"


def load_site_key(path: Path) -> str:
    """Returns the key that seals cameras' sources. A lost one is made anew, since the office seals them again."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        return str(json.loads(path.read_bytes())["key"])
    key = secrets.token_urlsafe(32)
    write_secret_json(path, {"format": FORMAT, "key": key})
    return key


def load_logins(path: Path, preferred_ports: dict[str, int | None]) -> dict[str, Login]:
    """Returns the stored logins, and stores a new one for each name that has none.

    A named login whose port has since been taken moves to another.
    """
    logins = _read_logins(path)
    for name, preferred_port in preferred_ports.items():
        if stored := logins.get(name):
            logins[name] = Login(reuse_port(stored.port), stored.password)
        else:
            logins[name] = Login(free_port(preferred_port))
    write_secret_json(path, {"format": FORMAT, "logins": {name: asdict(login) for name, login in logins.items()}})
    return logins


def _read_logins(path: Path) -> dict[str, Login]:
    if not path.exists():
        return {}
    try:
        stored = json.loads(path.read_bytes())["logins"]
        return {name: Login(**fields) for name, fields in stored.items()}
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{path} is damaged. Restore it from a backup: it holds the database's password") from None
