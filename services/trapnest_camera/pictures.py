"""What one camera shows the office: its nests' pictures for the record, and its whole picture while someone watches."""

import math
import time
from collections.abc import Iterable
from datetime import UTC, datetime

from trapnest import topics
from trapnest.bus import Bus
from trapnest.control import Preview
from trapnest.labels import kind_of
from trapnest.messages import MAX_BOXES, Box, Detections, Picture, PictureRating
from trapnest.picture_faults import unknown_nests
from trapnest.pixels import CroppedFrame, downscale_for_display, encode_jpeg
from trapnest.site import Camera
from trapnest.topics import Event
from trapnest_camera.keepsakes import SETTLE_S, NestAlbum, Shot
from trapnest_camera.quality.inspector import PictureInspector
from trapnest_camera.views import PictureView

WHOLE_SIDE_PX = 1280
WATCHING_LASTS_S = 10
REPEAT_S = 5  # for a watcher who has only just come


class NestPictures:
    def __init__(self, barn: str, camera: Camera, bus: Bus) -> None:
        self._barn, self._camera, self._bus = barn, camera, bus
        self._albums = {nest.id: NestAlbum() for nest in camera.nests}
        self._quiet_since_s: dict[str, float] = {}

    def want(self, nest: str) -> None:
        if album := self._albums.get(nest):
            album.want()

    def see(self, look: CroppedFrame, detections: Detections) -> None:
        found = _by_nest(self._camera, detections)
        for crop in look.crops:
            self._send(self._albums[crop.nest].see(Shot(look.time.timestamp(), crop, found.get(crop.nest, []))))
            self._quiet_since_s[crop.nest] = time.monotonic()

    def tend(self) -> None:
        for nest in [nest for nest, since_s in self._quiet_since_s.items() if time.monotonic() - since_s > SETTLE_S]:
            del self._quiet_since_s[nest]
            self._send(self._albums[nest].settle())

    def _send(self, shots: Iterable[Shot]) -> None:
        for shot in shots:
            nest, region, image = shot.crop
            taken = datetime.fromtimestamp(shot.time_s, UTC)
            jpeg = encode_jpeg(downscale_for_display(image))
            picture = Picture(time=taken, region=region, boxes=shot.boxes, jpeg=jpeg, routine=shot.routine)
            self._bus.publish([Event(topics.PICTURE, self._barn, nest, picture)])


class Previewer:
    """The camera's thread offers views. The service's thread does the rest, and only while someone watches."""

    def __init__(self, barn: str, camera: Camera, bus: Bus, inspector: PictureInspector) -> None:
        self._barn, self._camera, self._bus, self._inspector = barn, camera, bus, inspector
        self.view: PictureView | None = None
        self._latest: dict[str, Detections] = {}
        self._until_s = self._shown_s = -math.inf
        self._shown: object = None

    @property
    def watched(self) -> bool:
        return time.monotonic() < self._until_s

    def offer(self, view: PictureView | None) -> None:
        self.view = view or self.view

    def watch(self) -> None:
        self._until_s = time.monotonic() + WATCHING_LASTS_S

    def hear(self, detections: Detections) -> None:
        nests = self._camera.nest_map.nests
        self._latest |= {nest: detections for nest in nests if detections.nests is None or nest in detections.nests}

    def tend(self, fault: str) -> None:
        if not self.watched:
            return
        view, now_s = self.view, time.monotonic()
        boxes = [box for nest, said in self._latest.items() for box in _by_nest(self._camera, said).get(nest, [])]
        showing = view and view.time_s, boxes, fault
        if showing != self._shown or now_s - self._shown_s >= REPEAT_S:
            self._shown, self._shown_s = showing, now_s
            preview = Preview(
                time=datetime.fromtimestamp(view.time_s, UTC) if view else None,
                jpeg=encode_jpeg(view.crop((0, 0, 1, 1), WHOLE_SIDE_PX)) if view else None,
                boxes=boxes[:MAX_BOXES],
                fault=fault,
                ratings=self._ratings(view, boxes) if view else {},
            )
            self._bus.publish([Event(topics.PREVIEW, self._barn, self._camera.id, preview)])

    def _ratings(self, view: PictureView, boxes: list[Box]) -> dict[str, PictureRating]:
        """A nest whose only fault is the bird who fills it cannot be rated until she has left."""
        ratings = {nest.id: self._inspector.rate(nest.id, view) for nest in self._camera.nests}
        faults = {nest: rating.fault for nest, rating in ratings.items() if rating.fault}
        unknown = unknown_nests(faults, boxes, self._camera.nest_map)
        return {nest: rating for nest, rating in ratings.items() if nest in unknown or nest not in faults}


def _by_nest(camera: Camera, detections: Detections) -> dict[str, list[Box]]:
    found: dict[str, list[Box]] = {}
    for box in detections.boxes:
        if (kind := kind_of(box.label)) and (nest := camera.nest_map.nest_of(box.box)):
            found.setdefault(nest, []).append(box if kind == box.label else box.model_copy(update={"label": kind}))
    return found
