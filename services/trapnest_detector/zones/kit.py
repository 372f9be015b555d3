"""The zones' models. The office sends them, since a barn's box has neither the site file nor what lies beside it."""

import hashlib
import logging
from pathlib import Path

from trapnest import topics
from trapnest.control import Chunk, FileRef
from trapnest.errors import InputError
from trapnest.file_transfer import Download, file_ref_of
from trapnest.topics import Event
from trapnest.vision.model import Model, answers_file
from trapnest.zone_messages import ZoneModels
from trapnest_detector.model_registry import replace_file

log = logging.getLogger(__name__)


class Kit:
    """`data` is the detector's own folder. Until the office has sent a model, one beside the site file serves."""

    CHANNELS = (topics.ZONE_MODELS, topics.TO_BARN.chunks)

    def __init__(self, data: Path | None, site_file: Path | None, threads: int) -> None:
        self._data, self._site_file, self._threads = data, site_file, threads
        self._fetches: dict[Path, Download] = {}
        self._loaded: dict[str, tuple[object, Model | str]] = {}
        """By name: how its files were, and the model or else what is wrong with it."""

    def hear(self, event: Event) -> None:
        if isinstance(event.message, ZoneModels):
            for name, parcel in event.message.files.items():
                if copy := self._copy_of(name):
                    self._expect(event.barn, copy, parcel)
        elif isinstance(event.message, Chunk):
            for copy, fetch in [*self._fetches.items()]:
                fetch.take(event.message)
                if fetch.content:
                    replace_file(copy, fetch.content)
                    del self._fetches[copy]

    def requests(self, now_s: float) -> list[Event]:
        return [request for fetch in self._fetches.values() for request in fetch.requests(now_s)]

    def model(self, name: str) -> Model | None:
        """None while it is on its way. It is loaded anew when its file changes."""
        copy, beside = self._copy_of(name), self._site_file and self._site_file.parent / name
        if not (path := next((path for path in (copy, beside) if path and path.is_file()), None)):
            if copy in self._fetches:
                return None
            raise InputError(f"There is no model {name}. Put it beside the office's site file")
        stamp = [(file, file.stat().st_mtime_ns) for file in (path, answers_file(path)) if file.exists()]
        if name not in self._loaded or self._loaded[name][0] != stamp:
            self._loaded[name] = stamp, self._load(path)
        if isinstance(model := self._loaded[name][1], str):
            raise InputError(model)
        return model

    def _load(self, path: Path) -> Model | str:
        try:
            model = Model.load(path, self._threads)
        except InputError as fault:
            return str(fault)
        log.info("Looking at zones with %s", model.name)
        return model

    def _expect(self, barn: str, copy: Path, parcel: FileRef | None) -> None:
        if parcel is None and copy.suffix == ".yaml":  # a model that has gone from the office stays at work
            copy.unlink(missing_ok=True)
        if parcel is None or (copy.exists() and file_ref_of(copy.read_bytes()) == parcel):
            self._fetches.pop(copy, None)
        elif copy not in self._fetches or self._fetches[copy].file != parcel:
            self._fetches[copy] = Download(topics.TO_BARN, barn, parcel)

    def _copy_of(self, name: str) -> Path | None:
        folder = hashlib.sha256(bytes(Path(name).parent)).hexdigest()[:8]
        return self._data and self._data / "zone-models" / folder / Path(name).name
