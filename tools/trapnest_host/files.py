"""Files that hold secrets. Only their owner may read them, and a power cut leaves each either old or new."""

import json
import os
from importlib.resources import files
from pathlib import Path

from trapnest_host.supervisor import unprivileged_ids


def shipped(name: str) -> str:
    return (files("trapnest_infra") / name).read_text()


def write_secret(path: Path, text: str, owner: tuple[int, int] | None = None) -> None:
    draft = path.with_name(f"{path.name}.new")
    draft.unlink(missing_ok=True)
    with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w", encoding="utf-8") as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())
        if owner:
            os.fchown(file.fileno(), *owner)
    draft.replace(path)


def write_private(path: Path, content: object) -> None:
    write_secret(path, json.dumps(content, indent=2))


def write_server_files(folder: Path, contents: dict[str, str]) -> None:
    """Give a server its folder and files."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if (owner := unprivileged_ids()) and folder.stat().st_uid != 0:
        owner = folder.stat().st_uid, folder.stat().st_gid  # root is helping with another user's site
    if owner:
        os.chown(folder, *owner)
    for name, text in contents.items():
        write_secret(folder / name, text, owner)
