"""Tells each barn which model files its zones need, and serves them in chunks from beside the site file."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from trapnest import topics
from trapnest.control import MAX_TRANSFER_BYTES, FileRef
from trapnest.file_transfer import file_ref_of, read_range, serve_chunk
from trapnest.site import Barn
from trapnest.topics import Event
from trapnest.zone_messages import ZoneModels
from trapnest_api.context import AppContext
from trapnest_api.file_fingerprint import Fingerprint, file_fingerprint

POLL_EVERY_S = 1


class _HashedFile(NamedTuple):
    """A file's hash, which holds for as long as its fingerprint does."""

    fingerprint: Fingerprint
    reference: FileRef | None
    """It is None for a file that is missing, empty or too large."""


class ZoneModelServer:
    """Watches the model files that zones name, so that a model which is trained anew is sent anew."""

    def __init__(self, context: AppContext) -> None:
        self._context = context
        self._files: dict[Path, _HashedFile] = {}

    def start(self) -> None:
        self._context.every(POLL_EVERY_S, self._publish_file_lists)
        self._context.listen(topics.TO_BARN.requests, self._on_chunk_request)

    def _publish_file_lists(self) -> None:
        for barn in self._context.site.barns:
            files = {name: self._reference_of(name) for name in _file_names(barn)}
            if files:
                self._context.publish_if_changed([Event(topics.ZONE_MODELS, barn.id, "", ZoneModels(files=files))])

    def _reference_of(self, name: str) -> FileRef | None:
        path = self._context.site_file.parent / name
        fingerprint = file_fingerprint(path)
        if path not in self._files or self._files[path].fingerprint != fingerprint:
            self._files[path] = _HashedFile(fingerprint, None)  # its old hash is not served while it is hashed
            self._files[path] = _HashedFile(fingerprint, _hash_file(path))
        return self._files[path].reference

    def _on_chunk_request(self, event: Event) -> None:
        self._context.publish(serve_chunk(topics.TO_BARN, event, self._read_chunk))

    def _read_chunk(self, sha256: str, offset: int, length: int) -> bytes | None:
        for path, (_, reference) in self._files.copy().items():
            has_this_hash = reference is not None and reference.sha256 == sha256
            if has_this_hash and (content := read_range(path, offset, length)):
                return content
        return None


def _file_names(barn: Barn) -> list[str]:
    """Another maker's model may have a YAML file beside it, which says how to read it."""
    names = []
    for zone in barn.zones:
        if zone.model:
            names += [zone.model, f"{zone.model}.yaml"]
    return names


def _hash_file(path: Path) -> FileRef | None:
    with suppress(OSError):
        if 0 < path.stat().st_size <= MAX_TRANSFER_BYTES:
            return file_ref_of(path.read_bytes())
    return None
