"""Replaces a file atomically: a reader, or a power cut, finds the old file or the new one and never a part."""

import glob
import os
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

PRIVATE = 0o600
ORDINARY = 0o666  # the umask narrows it, as for any new file
ABANDONED_AFTER_S = 3600  # no live writer leaves its file untouched for so long


@contextmanager
def atomic_write(path: Path, mode: int = ORDINARY) -> Iterator[BinaryIO]:
    """Yields a temporary file beside `path`, which takes its place if the block ends without an error.

    The file is made with the permissions `mode`. The block may change them or the owner, through `file.fileno()`.
    """
    _remove_leftovers(path)
    temporary = path.with_name(f".{path.name}.{secrets.token_hex(4)}.part")
    try:
        with open(temporary, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(path)
        _sync_folder(path.parent)
    finally:
        temporary.unlink(missing_ok=True)


def _remove_leftovers(path: Path) -> None:
    """Removes what a killed writer left, which for a backup or a checkpoint is large."""
    for leftover in path.parent.glob(f".{glob.escape(path.name)}.*.part"):
        with suppress(OSError):
            if time.time() - leftover.stat().st_mtime > ABANDONED_AFTER_S:
                leftover.unlink()


def _sync_folder(folder: Path) -> None:
    """Puts the rename itself on the disk. Some network and removable file systems cannot, and keep the file anyway."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
