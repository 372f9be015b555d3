"""Tells each barn which model files its zones need, and hands them out from beside the site file."""

from contextlib import suppress
from pathlib import Path
from typing import cast

from trapnest import topics
from trapnest.control import CHUNK_BYTES, MAX_TRANSFER_BYTES, Chunk, ChunkRequest, FileRef
from trapnest.file_transfer import file_ref_of
from trapnest.site import Barn
from trapnest.topics import Event
from trapnest.zone_messages import ZoneModels
from trapnest_api.context import AppContext
from trapnest_api.setup.mirror import stamp


class ModelCourier:
    def __init__(self, office: AppContext) -> None:
        self._office = office
        self._parcels: dict[Path, tuple[object, FileRef | None]] = {}
        self._told: dict[str, tuple[int, ZoneModels]] = {}

    def tend(self) -> None:
        """A file that is trained anew is sent anew."""
        if not (bus := self._office.bus):
            return
        for barn in self._office.site.barns:
            news = bus.connections, ZoneModels(files={name: self._parcel(name) for name in _files_of(barn)})
            if news[1].files and news != self._told.get(barn.id):
                self._told[barn.id] = news
                bus.publish([Event(topics.ZONE_MODELS, barn.id, "", news[1])])

    def send_piece(self, event: Event) -> None:
        wanted = cast(ChunkRequest, event.message)
        for path, (_, parcel) in self._parcels.copy().items():
            if parcel and parcel.sha256 == wanted.sha256:
                with suppress(OSError), path.open("rb") as file:
                    file.seek(wanted.offset)
                    if content := file.read(CHUNK_BYTES):
                        piece = Chunk(**vars(wanted), content=content)
                        self._office.publish([Event(topics.TO_BARN.chunks, event.barn, "", piece)])
                        return

    def _parcel(self, name: str) -> FileRef | None:
        path = self._office.site_file.parent / name
        if (now := stamp(path)) != self._parcels.get(path, (None,))[0]:
            self._parcels[path] = now, None
            with suppress(OSError):
                if 0 < path.stat().st_size <= MAX_TRANSFER_BYTES:
                    self._parcels[path] = now, file_ref_of(path.read_bytes())
        return self._parcels[path][1]


def _files_of(barn: Barn) -> list[str]:
    """Another maker's model may have a file of answers beside it."""
    return [name for zone in barn.zones if zone.model for name in (zone.model, f"{zone.model}.yaml")]
