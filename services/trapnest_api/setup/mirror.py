"""The site file, which mirrors the office's site. Either may change first."""

import os
import shutil
import stat
from contextlib import suppress
from pathlib import Path
from typing import Literal

from trapnest.site import Site
from trapnest.site.writing import document_of, masked_document, site_text

Move = Literal["none", "take the file", "write the file", "conflict"]

_ANY_WRITE = stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH


def next_move(file: Site, office: Site | None, agreed: Site | None) -> Move:
    """Whichever has changed since they last agreed is right. If both have, only a person can say."""
    if office is None:
        return "take the file"
    if same(file, office):
        return "none"
    if agreed is not None and same(file, agreed):
        return "write the file"
    return "take the file" if agreed is not None and same(office, agreed) else "conflict"


def same(one: Site, other: Site) -> bool:
    return document_of(one) == document_of(other)


def stamp(path: Path) -> tuple[int, ...]:
    """Changes whenever the file's content or permissions do."""
    with suppress(OSError):
        status = path.stat()
        return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
    return ()


def write_site(path: Path, site: Site, version: int, agreed: Site | None) -> None:
    """A file that holds a person's comments or edits is first copied aside, since they would be lost."""
    path = path.resolve()
    before = path.stat() if path.exists() else None
    if before and not (before.st_mode & _ANY_WRITE and os.access(path, os.W_OK)):  # root may, but was asked not to
        raise PermissionError(0, "It is read-only")
    document, mode = document_of(site), stat.S_IMODE(before.st_mode) if before else 0o600
    if document != masked_document(site):
        mode &= ~stat.S_IRWXO
    if before and not (agreed and path.read_bytes() == site_text(document_of(agreed)).encode()):
        shutil.copy2(path, path.with_name(f"{path.name}.before-{version}"))
    _replace(path, site_text(document), mode, before)


def _replace(path: Path, text: str, mode: int, before: os.stat_result | None) -> None:
    """A power cut leaves the old file or the new one."""
    draft = path.with_name(f".{path.name}.new")
    try:
        with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "w", encoding="utf-8") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        if before:
            with suppress(PermissionError):
                os.chown(draft, before.st_uid, before.st_gid)
        draft.chmod(mode)
        draft.replace(path)
    finally:
        with suppress(OSError):
            draft.unlink()
