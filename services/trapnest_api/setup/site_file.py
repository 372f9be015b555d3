"""Keeps the site file in step with the office's site, by a three-way comparison with the site that both last held."""

import os
import shutil
import stat
from contextlib import suppress
from enum import Enum, auto
from pathlib import Path

from trapnest.atomic_file import PRIVATE, atomic_write
from trapnest.site import Site
from trapnest.site.writing import document_of, masked_document, site_text

_ANY_WRITE_PERMISSION = stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH


class SyncAction(Enum):
    """What would bring the file and the office into step."""

    NONE = auto()
    LOAD_FILE = auto()
    WRITE_FILE = auto()
    ASK_A_PERSON = auto()


class ReadOnlyFileError(PermissionError):
    """The site file's permissions say that it is not to be replaced."""


def choose_sync_action(in_file: Site, in_office: Site, agreed: Site | None) -> SyncAction:
    """The side that has changed since they last agreed is right. If both have, only a person can say."""
    if is_same_site(in_file, in_office):
        return SyncAction.NONE
    if agreed is None:
        return SyncAction.ASK_A_PERSON
    if is_same_site(in_file, agreed):
        return SyncAction.WRITE_FILE
    if is_same_site(in_office, agreed):
        return SyncAction.LOAD_FILE
    return SyncAction.ASK_A_PERSON


def is_same_site(first: Site, second: Site) -> bool:
    return document_of(first) == document_of(second)


def write_site(path: Path, site: Site, version: int, agreed: Site | None) -> None:
    """Replaces the site file, keeping its owner and permissions.

    A file that holds a person's comments or edits is first copied to `NAME.before-VERSION`, since they would be lost.
    """
    path = path.resolve()  # a link is followed, not replaced
    old_status = None
    mode = PRIVATE
    if path.exists():
        old_status = path.stat()
        mode = stat.S_IMODE(old_status.st_mode)
        _require_writable(path, mode)
        if not _is_as_written(path, agreed):
            shutil.copy2(path, path.with_name(f"{path.name}.before-{version}"))
    document = document_of(site)
    holds_passwords = document != masked_document(site)
    if holds_passwords:
        mode &= ~stat.S_IRWXO
    with atomic_write(path, PRIVATE) as file:
        file.write(site_text(document).encode())
        if old_status:
            with suppress(PermissionError):
                os.fchown(file.fileno(), old_status.st_uid, old_status.st_gid)
        os.fchmod(file.fileno(), mode)


def _require_writable(path: Path, mode: int) -> None:
    """Root can write a file that has no write permission, but whoever removed that permission meant it."""
    if not mode & _ANY_WRITE_PERMISSION or not os.access(path, os.W_OK):
        raise ReadOnlyFileError


def _is_as_written(path: Path, agreed: Site | None) -> bool:
    """Returns whether the file is byte for byte what `write_site` makes of the agreed site."""
    return agreed is not None and path.read_bytes() == site_text(document_of(agreed)).encode()
