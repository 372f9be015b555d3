"""Gets one camera's looks to a detector, and tells the counter how the camera is.

A still nest is not looked at again for a minute, so a lost look would be a late or missing entry. Each is therefore
held until its detections are heard, and sent again if they are not. A look at a zone is of no use once it is old, so it
is sent once, and only its time is held.

The faults in a look's pictures go to the counter just ahead of the look, so that it has them before the detections.
"""

import logging
import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Protocol

from redis import RedisError

from trapnest import topics
from trapnest.bus import Bus
from trapnest.messages import Detections, Frame, Heartbeat, PictureFaults
from trapnest.picture_faults import unknown_nests
from trapnest.pixels import CroppedFrame, PixelStore
from trapnest.site import Camera
from trapnest.topics import Event
from trapnest_camera.stored_inspector import StoredInspector
from trapnest_camera.views import PictureView

log = logging.getLogger(__name__)

HEARTBEAT_S = 30
ANSWER_S = 5  # a detector that has not answered by now has lost the look, or is overloaded
RESEND_AT_ONCE = 16
MAX_HELD = 120  # looks
MAX_HELD_BYTES = 96 << 20  # a nest's crop is up to 800 kB
UNANSWERED_S = 60  # by now the camera is as good as blind
ZONE_ANSWER_S = 10


class LookSource(Protocol):
    @property
    def newest(self) -> PictureView | None:
        """The whole picture that its latest look was cut from."""


@dataclass
class _Held:
    look: CroppedFrame
    faults: PictureFaults
    first_sent_s: float
    sent_s: float


class Dispatch:
    """The camera's own thread sends and reports; the service's thread confirms and tends."""

    def __init__(self, barn: str, camera: Camera, bus: Bus, pixels: PixelStore, inspector: StoredInspector) -> None:
        self._barn, self._camera, self._bus, self._pixels = barn, camera.id, bus, pixels
        self._nest_map, self._inspector = camera.nest_map, inspector
        self._zones = {zone.id for zone in camera.zones}
        self._awaited_s: dict[tuple[str, datetime], float] = {}
        self._lock = threading.Lock()
        self._held: dict[tuple[datetime, frozenset[str]], _Held] = {}
        self._health: Heartbeat | None = None
        self._announced: tuple[bool, str] | None = None
        self._announced_s = 0.0

    @property
    def waiting(self) -> int:
        return len(self._held) + len(self._awaited_s)

    @property
    def waited_s(self) -> float:
        """How long the oldest unanswered look has waited."""
        with self._lock:
            return next((time.monotonic() - held.first_sent_s for held in self._held.values()), 0)

    @property
    def fault(self) -> str:
        """Why the camera is blind, as last announced."""
        return self._announced[1] if self._announced and not self._announced[0] else ""

    def send(self, looks: Iterable[CroppedFrame], source: LookSource) -> None:
        for look in looks:
            if (name := look.crops[0].nest) in self._zones:
                with self._lock:
                    self._awaited_s[name, look.time] = time.monotonic()
            else:
                self._hold(look, self._inspector.inspect(look, source.newest))
            self._publish([look])

    def report(self, time_s: float, *, ok: bool = True, detail: str = "") -> None:
        """`time_s` is how far the camera has seen."""
        self._health = Heartbeat(time=datetime.fromtimestamp(time_s, UTC), ok=ok, detail=detail[:500])

    def confirm(self, detections: Detections) -> CroppedFrame | None:
        """The look that these answer, if it was still held, without the nests that cannot be counted."""
        with self._lock:
            held = self._held.pop((detections.time, frozenset(detections.nests or ())), None)
        if held is None:
            return None
        self._inspector.hear(detections)
        unknown = unknown_nests(held.faults.nests, detections.boxes, self._nest_map)
        return held.look._replace(crops=[crop for crop in held.look.crops if crop.nest not in unknown])

    def confirm_zone(self, zone: str, until: datetime) -> None:
        """A busy detector passes over a zone's earlier looks."""
        with self._lock:
            self._awaited_s = {k: sent_s for k, sent_s in self._awaited_s.items() if k[0] != zone or k[1] > until}

    def tend(self) -> None:
        now_s = time.monotonic()
        with self._lock:
            self._awaited_s = {k: sent_s for k, sent_s in self._awaited_s.items() if now_s - sent_s < ZONE_ANSWER_S}
            overdue = [held for held in self._held.values() if now_s - held.sent_s > ANSWER_S][:RESEND_AT_ONCE]
        for held in overdue:
            held.sent_s = now_s
            self._publish_faults(held.faults)
        if overdue:
            self._publish([held.look for held in overdue])
        if self._health:
            self._beat(self._health, now_s)

    def _hold(self, look: CroppedFrame, faults: PictureFaults) -> None:
        now_s = time.monotonic()
        with self._lock:
            self._held[look.time, frozenset(crop.nest for crop in look.crops)] = _Held(look, faults, now_s, now_s)
            while len(self._held) > MAX_HELD or (len(self._held) > 1 and self._held_bytes() > MAX_HELD_BYTES):
                del self._held[next(iter(self._held))]
        self._publish_faults(faults)

    def _held_bytes(self) -> int:
        return sum(crop.image.nbytes for held in self._held.values() for crop in held.look.crops)

    def _publish_faults(self, faults: PictureFaults) -> None:
        if faults.nests:
            self._bus.publish([Event(topics.PICTURE_FAULTS, self._barn, self._camera, faults)])

    def _beat(self, health: Heartbeat, now_s: float) -> None:
        if health.ok and self.waited_s > UNANSWERED_S:
            health = health.model_copy(update={"ok": False, "detail": "no detector answers"})
        news = (health.ok, health.detail) != self._announced
        if news:
            level = logging.WARNING if health.detail else logging.INFO
            log.log(level, "Camera %s in %s: %s", self._camera, self._barn, health.detail or "watching")
        if news or now_s - self._announced_s >= HEARTBEAT_S:
            self._announced, self._announced_s = (health.ok, health.detail), now_s
            self._bus.publish([Event(topics.CAMERA_HEARTBEAT, self._barn, self._camera, health)])

    def _publish(self, looks: list[CroppedFrame]) -> None:
        with suppress(RedisError):  # they are held, and go again when it is back
            self._bus.publish(map(self._addressed, self._pixels.put(looks)))

    def _addressed(self, frame: Frame) -> Event:
        if (name := frame.crops[0].nest) in self._zones:
            return Event(topics.ZONE_FRAMES, self._barn, name, frame)
        return Event(topics.FRAMES, self._barn, self._camera, frame)
