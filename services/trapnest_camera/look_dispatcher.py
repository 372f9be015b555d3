"""Delivers one camera's looks to a detector.

A still nest is not looked at again for a minute, so a lost look would be a late or missing entry. Looks at nests are
therefore delivered at least once: each is held until its detections come, and retransmitted if they do not. A look at a
zone is of no use once it is old, so it is delivered at most once, and only its time is held.

The faults in a look's pictures go to the counter just ahead of the look, so that it has them before the detections.
"""

import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Protocol

from redis import RedisError

from trapnest import topics
from trapnest.bus import Bus
from trapnest.messages import Detections, Frame, PictureFaults
from trapnest.picture_faults import unknown_nests
from trapnest.pixels import CroppedFrame, PixelStore
from trapnest.site import Camera
from trapnest.topics import Event
from trapnest_camera.persistent_inspector import PersistentInspector
from trapnest_camera.views import PictureView

RETRANSMIT_AFTER_S = 5  # a detector that has not answered by now has lost the look, or is overloaded
MAX_RETRANSMITS_AT_ONCE = 16  # so that a detector that comes back is not flooded
MAX_PENDING_LOOKS = 120  # past either limit, the oldest look is given up
MAX_PENDING_BYTES = 96 << 20  # a nest's crop is up to 800 kB
ZONE_ANSWER_TIMEOUT_S = 10  # a file's playback waits no longer than this for the answer about a zone


class LookSource(Protocol):
    """A motion gate or a decode scheduler."""

    @property
    def latest_view(self) -> PictureView | None:
        """The whole picture that its latest look was cut from."""


@dataclass
class _PendingLook:
    """A look at nests that no detector has answered yet."""

    look: CroppedFrame
    faults: PictureFaults
    first_sent_s: float
    last_sent_s: float


class LookDispatcher:
    """Sends looks from the camera's own thread. The service's thread confirms and retransmits them."""

    def __init__(self, barn: str, camera: Camera, bus: Bus, pixels: PixelStore, inspector: PersistentInspector) -> None:
        self._barn = barn
        self._camera = camera
        self._bus = bus
        self._pixels = pixels
        self._inspector = inspector
        self._zone_ids = {zone.id for zone in camera.zones}
        self._lock = threading.Lock()
        self._pending: dict[tuple[datetime, frozenset[str]], _PendingLook] = {}
        """By the look's time and nests, which its detections repeat. The oldest comes first."""
        self._pending_zones: dict[tuple[str, datetime], float] = {}
        """When each unanswered look at a zone was sent, by the zone and the look's time."""

    @property
    def pending_count(self) -> int:
        return len(self._pending) + len(self._pending_zones)

    @property
    def waited_s(self) -> float:
        """How long the oldest unanswered look at nests has waited."""
        with self._lock:
            oldest = next(iter(self._pending.values()), None)
        if oldest is None:
            return 0
        return time.monotonic() - oldest.first_sent_s

    def send(self, looks: Iterable[CroppedFrame], source: LookSource) -> None:
        for look in looks:
            subject = look.crops[0].nest
            if subject in self._zone_ids:
                with self._lock:
                    self._pending_zones[subject, look.time] = time.monotonic()
            else:
                faults = self._inspector.inspect(look, source.latest_view)
                self._hold(look, faults)
                self._publish_faults(faults)
            self._publish_looks([look])

    def confirm(self, detections: Detections) -> CroppedFrame | None:
        """Returns the look that these answer, if it was pending, without the nests that cannot be counted."""
        with self._lock:
            pending = self._pending.pop((detections.time, frozenset(detections.nests or ())), None)
        if pending is None:
            return None
        self._inspector.on_detections(detections)
        unknown = unknown_nests(pending.faults.nests, detections.boxes, self._camera.nest_map)
        countable = [crop for crop in pending.look.crops if crop.nest not in unknown]
        return pending.look._replace(crops=countable)

    def confirm_zone(self, zone_id: str, look_time: datetime) -> None:
        """Confirms a look at a zone and all earlier ones, since a busy detector skips those."""
        with self._lock:
            for pending_zone, pending_time in list(self._pending_zones):
                if pending_zone == zone_id and pending_time <= look_time:
                    del self._pending_zones[pending_zone, pending_time]

    def tick(self) -> None:
        """Retransmits overdue looks at nests, and gives up on overdue looks at zones."""
        now_s = time.monotonic()
        with self._lock:
            self._pending_zones = {
                key: sent_s for key, sent_s in self._pending_zones.items() if now_s - sent_s < ZONE_ANSWER_TIMEOUT_S
            }
            overdue = [each for each in self._pending.values() if now_s - each.last_sent_s > RETRANSMIT_AFTER_S]
        del overdue[MAX_RETRANSMITS_AT_ONCE:]
        for pending in overdue:
            pending.last_sent_s = now_s
            self._publish_faults(pending.faults)
        if overdue:
            self._publish_looks([pending.look for pending in overdue])

    def _hold(self, look: CroppedFrame, faults: PictureFaults) -> None:
        now_s = time.monotonic()
        nests = frozenset(crop.nest for crop in look.crops)
        with self._lock:
            self._pending[look.time, nests] = _PendingLook(look, faults, now_s, now_s)
            while self._holds_too_much():
                del self._pending[next(iter(self._pending))]

    def _holds_too_much(self) -> bool:
        if len(self._pending) > MAX_PENDING_LOOKS:
            return True
        if len(self._pending) <= 1:
            return False
        held_bytes = sum(crop.image.nbytes for pending in self._pending.values() for crop in pending.look.crops)
        return held_bytes > MAX_PENDING_BYTES

    def _publish_faults(self, faults: PictureFaults) -> None:
        if faults.nests:
            self._bus.publish([Event(topics.PICTURE_FAULTS, self._barn, self._camera.id, faults)])

    def _publish_looks(self, looks: list[CroppedFrame]) -> None:
        with suppress(RedisError):  # they are pending, and go again when Redis is back
            frames = self._pixels.put(looks)
            self._bus.publish(map(self._event_of, frames))

    def _event_of(self, frame: Frame) -> Event:
        subject = frame.crops[0].nest
        if subject in self._zone_ids:
            return Event(topics.ZONE_FRAMES, self._barn, subject, frame)
        return Event(topics.FRAMES, self._barn, self._camera.id, frame)
