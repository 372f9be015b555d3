"""Caches the zones' models. The office sends them, since a barn's box has neither the site file nor what lies by it."""

import hashlib
import logging
from pathlib import Path
from typing import NamedTuple

from trapnest import topics
from trapnest.atomic_file import atomic_write
from trapnest.coded_text import CodedText, coded
from trapnest.control import Chunk, FileRef
from trapnest.errors import InputError, coded_error
from trapnest.file_transfer import Download, file_ref_of
from trapnest.topics import Event
from trapnest.vision.model import Model, sidecar_file
from trapnest.zone_messages import ZoneModels

log = logging.getLogger(__name__)


class _CacheEntry(NamedTuple):
    """A loaded model, or what is wrong with it. It stands until one of its files changes."""

    modification_times: list[tuple[Path, int]]
    model_or_fault: Model | CodedText


class ZoneModelCache:
    """Downloads the zones' model files into `data`, the detector's own folder, and keeps them loaded.

    Until the office has sent a model, one beside the site file serves.
    """

    CHANNELS = (topics.ZONE_MODELS, topics.TO_BARN.chunks)

    def __init__(self, data: Path | None, site_file: Path | None, threads: int) -> None:
        self._data = data
        self._site_file = site_file
        self._threads = threads
        self._downloads: dict[Path, Download] = {}
        """By the path that each will be written to."""
        self._entries: dict[str, _CacheEntry] = {}
        """By the model's name in the site."""

    def handle(self, event: Event) -> None:
        if isinstance(event.message, ZoneModels):
            for name, file in event.message.files.items():
                if path := self._download_path(name):
                    self._synchronise(event.barn, path, file)
        elif isinstance(event.message, Chunk):
            self._take_chunk(event.message)

    def chunk_requests(self, now_s: float) -> list[Event]:
        return [request for download in self._downloads.values() for request in download.requests(now_s)]

    def get(self, name: str) -> Model | None:
        """Returns a model, or None while it is being downloaded. It raises an error if it is missing or unusable."""
        path = self._find_file(name)
        if path is None:
            if self._download_path(name) in self._downloads:
                return None
            raise InputError(
                coded(
                    "zone.no_such_model", "There is no model {model}. Put it beside the office's site file", model=name
                )
            )
        modification_times = [(file, file.stat().st_mtime_ns) for file in (path, sidecar_file(path)) if file.exists()]
        entry = self._entries.get(name)
        if entry is None or entry.modification_times != modification_times:
            entry = _CacheEntry(modification_times, self._load(path))
            self._entries[name] = entry
        if isinstance(entry.model_or_fault, CodedText):
            raise InputError(entry.model_or_fault)
        return entry.model_or_fault

    def _find_file(self, name: str) -> Path | None:
        downloaded = self._download_path(name)
        if downloaded and downloaded.is_file():
            return downloaded
        if self._site_file and (self._site_file.parent / name).is_file():
            return self._site_file.parent / name
        return None

    def _load(self, path: Path) -> Model | CodedText:
        try:
            model = Model.load(path, self._threads)
        except InputError as error:
            return coded_error(error)
        log.info("Looking at zones with %s", model.name)
        return model

    def _synchronise(self, barn: str, path: Path, file: FileRef | None) -> None:
        """Starts or stops a download, so that `path` comes to hold the office's file."""
        if file is None:
            if path.suffix == ".yaml":  # only a sidecar goes; a model that the office has lost stays at work
                path.unlink(missing_ok=True)
            self._downloads.pop(path, None)
        elif path.exists() and file_ref_of(path.read_bytes()) == file:
            self._downloads.pop(path, None)
        elif path not in self._downloads or self._downloads[path].file != file:
            self._downloads[path] = Download(topics.TO_BARN, barn, file)

    def _take_chunk(self, chunk: Chunk) -> None:
        for path, download in list(self._downloads.items()):
            download.take(chunk)
            if download.content:
                path.parent.mkdir(parents=True, exist_ok=True)
                with atomic_write(path) as file:
                    file.write(download.content)
                del self._downloads[path]

    def _download_path(self, name: str) -> Path | None:
        """Returns where a file is kept. Its folder's name is hashed, so that no name can lead out of `data`."""
        if self._data is None:
            return None
        folder = hashlib.sha256(bytes(Path(name).parent)).hexdigest()[:8]
        return self._data / "zone-models" / folder / Path(name).name
