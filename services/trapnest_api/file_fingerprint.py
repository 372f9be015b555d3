"""Tells cheaply whether a file has changed."""

from pathlib import Path

Fingerprint = tuple[int, ...]


def file_fingerprint(path: Path) -> Fingerprint:
    """Returns a value that changes whenever the file's content or permissions do. It is empty if there is no file."""
    try:
        status = path.stat()
    except OSError:
        return ()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
