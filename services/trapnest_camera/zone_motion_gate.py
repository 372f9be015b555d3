"""The motion gate for zones: given pictures in time order, it picks the looks at a camera's zones.

A zone is looked at when something moves in it, while a bird of its species may be there, and now and then otherwise.

Sooner or later a model takes some stone for a bird. So after the first look, a bird is believed only where something
has moved, or where she was a moment ago.
"""

import math
from collections import deque
from collections.abc import Sequence
from datetime import datetime, tzinfo

from trapnest.clocks import utc_datetime
from trapnest.geometry import Rect, crop_region, shared_area
from trapnest.pixels import CroppedFrame
from trapnest.site import Zone
from trapnest.site.zones import within_hours
from trapnest.zone_messages import MIN_HINT_SCORE, ZoneDetections
from trapnest_camera.background_subtraction import BackgroundSubtractor
from trapnest_camera.views import PictureView
from trapnest_camera.zone_crops import crop_zone

MIN_LOOK_INTERVAL_S = 0.35  # bounds the detector's work for a zone in which something keeps moving
REFRESH_S = 28  # well within the time after which the guard calls a zone blind, though keyframes be 10 s apart
BIRD_MEMORY_S = 30  # long enough for the guard to see that she has left
ANSWER_TIMEOUT_S = 60  # looks go on for at most this long while the look at some motion is unanswered
SAME_TIME_S = 0.01  # a look's time is rounded on its way to the detector and back
# The last two bound the list of places that goes with a look, which a message limits to 256.
MAX_MOVING_BOXES = 32  # in one picture
MAX_REMEMBERED_MOTIONS = 128
MAX_REMEMBERED_BIRDS = 64


class _GatedZone:
    """What the gate remembers of one zone, and the rules for its looks."""

    def __init__(self, zone: Zone) -> None:
        self.zone = zone
        self._region = crop_region(zone.polygon)
        # Only the camera's thread writes these.
        self._subtractor = BackgroundSubtractor(zone.polygon, self._region)
        self._last_picture_s = -math.inf
        self._last_look_s = -math.inf
        self._last_motion_s = -math.inf
        self._motions: deque[tuple[float, Rect]] = deque(maxlen=MAX_REMEMBERED_MOTIONS)
        # Only the service's thread writes these.
        self._last_answer_s = -math.inf
        self._last_bird_s = -math.inf
        self._birds: list[Rect] = []

    def process(self, view: PictureView, force: bool) -> CroppedFrame | None:
        time_s = view.time_s
        elapsed_s = abs(time_s - self._last_picture_s)
        if elapsed_s < MIN_LOOK_INTERVAL_S:
            return None
        self._last_picture_s = time_s
        moving = self._subtractor.moving_boxes(view.luma, elapsed_s)[:MAX_MOVING_BOXES]
        self._motions.extend((time_s, box) for box in moving)
        birds = self._recent_birds(time_s)
        if not (force or moving or birds or self._is_look_due(time_s)):
            return None
        is_first_look = self._last_look_s == -math.inf
        if moving or is_first_look:
            self._last_motion_s = time_s
        self._last_look_s = time_s
        crops = crop_zone(view, self.zone.id, self._region, birds, moving)
        return CroppedFrame(utc_datetime(time_s), crops, motion_boxes=self._motion_boxes(time_s, birds, force))

    def record_answer(self, detections: ZoneDetections) -> bool:
        """Remembers where the detector found birds, and returns whether one has newly come."""
        time_s = detections.time.timestamp()
        answers_a_new_look = self._last_answer_s < time_s <= self._last_look_s + 1
        if detections.fault or not answers_a_new_look:
            return False
        has_newcomer = False
        if birds := self._birds_in(detections):
            has_newcomer = time_s - self._last_bird_s > BIRD_MEMORY_S
            self._birds = birds[:MAX_REMEMBERED_BIRDS]
            self._last_bird_s = time_s
        self._last_answer_s = time_s
        return has_newcomer

    def _birds_in(self, detections: ZoneDetections) -> list[Rect]:
        min_score = self.zone.min_score
        if self._was_ever_answered():  # later answers hold only what has moved, so a weak score is enough
            min_score = min(MIN_HINT_SCORE, min_score)
        wanted = (box.box for box in detections.boxes if box.score >= min_score and self.zone.wants(box.label))
        return [box for box in wanted if shared_area(box, self._region)]

    def _was_ever_answered(self) -> bool:
        return self._last_answer_s != -math.inf

    def _is_look_due(self, time_s: float) -> bool:
        # A file is read far faster than it is answered, and what moved may have stopped by the time that it is.
        is_motion_unanswered = self._last_answer_s < self._last_motion_s - SAME_TIME_S
        if is_motion_unanswered and time_s - self._last_motion_s < ANSWER_TIMEOUT_S:
            return True
        return abs(time_s - self._last_look_s) >= REFRESH_S

    def _recent_birds(self, time_s: float) -> list[Rect]:
        if abs(time_s - self._last_bird_s) < BIRD_MEMORY_S:
            return self._birds
        return []

    def _motion_boxes(self, time_s: float, birds: list[Rect], force: bool) -> list[Rect] | None:
        """Returns where the detector may believe in a bird. None is anywhere."""
        if force or not self._was_ever_answered():
            return None
        recent_motions = [box for moved_s, box in self._motions if time_s - moved_s < BIRD_MEMORY_S]
        return birds + recent_motions


class ZoneMotionGate:
    """Turns one camera's pictures into looks at its zones.

    The camera's thread gives it pictures, and the service's thread detections. Neither writes what the other does.
    """

    def __init__(self, zones: Sequence[Zone] = (), timezone: tzinfo | None = None) -> None:
        self._zones = {zone.id: _GatedZone(zone) for zone in zones}
        self._timezone = timezone
        self.continuous_until_s = -math.inf
        """A bird may just have come, and is confirmed sooner if every picture is decoded until then."""

    def is_active(self, time_s: float) -> bool:
        """Returns whether any zone is within its hours."""
        return bool(self._active_zones(time_s))

    def process(self, view: PictureView, *, force: bool = False) -> list[CroppedFrame]:
        """Returns the looks that the next picture calls for. `force` looks at every zone that is within its hours."""
        looks = (gated.process(view, force) for gated in self._active_zones(view.time_s))
        return [look for look in looks if look]

    def on_detections(self, zone_id: str, detections: ZoneDetections) -> None:
        """Takes the detector's answer to a look at one zone."""
        gated = self._zones.get(zone_id)
        if gated and gated.record_answer(detections):
            # This allows a second for each look that must confirm her, although about two come in a second.
            self.continuous_until_s = detections.time.timestamp() + gated.zone.looks + 1

    def _active_zones(self, time_s: float) -> list[_GatedZone]:
        local_time = datetime.fromtimestamp(time_s, self._timezone)
        return [gated for gated in self._zones.values() if within_hours(gated.zone.hours, local_time)]
