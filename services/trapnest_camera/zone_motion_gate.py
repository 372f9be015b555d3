"""Given pictures in time order, picks the looks at a camera's zones.

A zone is looked at when something moves in it, while a bird of its species may be there, and now and then otherwise.
A look is the whole zone, and close-ups of what moved, in which a far bird is as large as those in training.

Sooner or later a model takes some stone for a bird. So after the first look, a bird is believed only where something
has moved, or where she was a moment ago.
"""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, tzinfo

from trapnest.clocks import utc_datetime
from trapnest.geometry import Rect, centre, crop_region, shared_area
from trapnest.pixels import CroppedFrame, NestCrop
from trapnest.site import Zone
from trapnest.site.zones import within_hours
from trapnest.zone_messages import MIN_HINT_SCORE, ZoneDetections
from trapnest_camera.motion import Motion
from trapnest_camera.views import PictureView

ZONE_GLANCE_S = 2.2
LOOK_EVERY_S = 0.35  # at most
REFRESH_S = 28  # well within the guard's patience, though keyframes be 10 s apart
AFTER_A_BIRD_S = 30  # long enough for the guard to see that she has left
UNANSWERED_S = 60
WHOLE_SIDE_PX, CLOSE_UP_SIDE_PX = 640, 320
LEAST_SIDE_PX, WIDEST = 320, 2.0  # a model finds birds in a scrap or a strip of bare ground, so it is shown more
CLOSE_UPS = 3
MOST_PATCHES, KEPT_PATCHES, KEPT_BIRDS = 32, 128, 64
ROOM = 2.0  # a close-up's side, in lengths of what it shows
CLOSEST_PX = 96
WORTH_A_CLOSE_UP = 0.6  # of the zone's longer side; anything larger shows well enough in the whole


@dataclass
class _Watched:
    zone: Zone
    region: Rect
    motion: Motion
    sampled_s: float = -math.inf
    looked_s: float = -math.inf
    stirred_s: float = -math.inf
    answered_s: float = -math.inf
    bird_s: float = -math.inf
    birds: list[Rect] = field(default_factory=list)
    moves: deque[tuple[float, Rect]] = field(default_factory=lambda: deque(maxlen=KEPT_PATCHES))


class ZoneMotionGate:
    """The camera's thread sees, and the service's thread hears. Neither writes what the other does."""

    def __init__(self, zones: Sequence[Zone] = (), timezone: tzinfo | None = None) -> None:
        regions = [crop_region(zone.polygon) for zone in zones]
        self._zones = {z.id: _Watched(z, r, Motion(z.polygon, r)) for z, r in zip(zones, regions, strict=True)}
        self._timezone = timezone
        self.curious_until_s = -math.inf
        """A bird may just have come, and is confirmed sooner if every picture is decoded until then."""

    def on_duty(self, time_s: float) -> bool:
        return bool(self._duties(time_s))

    def see(self, view: PictureView, *, surely: bool = False) -> list[CroppedFrame]:
        """`surely` is for pictures so far apart that each is worth a look."""
        looks = (self._look(watched, view, surely) for watched in self._duties(view.time_s))
        return [look for look in looks if look]

    def hear(self, zone: str, found: ZoneDetections) -> None:
        time_s, watched = found.time.timestamp(), self._zones.get(zone)
        if watched is None or found.fault or not watched.answered_s < time_s <= watched.looked_s + 1:
            return
        least = (
            watched.zone.min_score if watched.answered_s == -math.inf else min(MIN_HINT_SCORE, watched.zone.min_score)
        )
        hints = (box.box for box in found.boxes if box.score >= least and watched.zone.wants(box.label))
        if birds := [hint for hint in hints if shared_area(hint, watched.region)]:
            if time_s - watched.bird_s > AFTER_A_BIRD_S:
                self.curious_until_s = time_s + watched.zone.looks + 1  # a second for each, at two a second
            watched.birds, watched.bird_s = birds[:KEPT_BIRDS], time_s
        watched.answered_s = time_s

    def _duties(self, time_s: float) -> list[_Watched]:
        local = datetime.fromtimestamp(time_s, self._timezone)
        return [watched for watched in self._zones.values() if within_hours(watched.zone.hours, local)]

    def _look(self, watched: _Watched, view: PictureView, surely: bool) -> CroppedFrame | None:
        time_s = view.time_s
        if (elapsed_s := abs(time_s - watched.sampled_s)) < LOOK_EVERY_S:
            return None
        watched.sampled_s = time_s
        moved = watched.motion.patches(view.luma, elapsed_s)[:MOST_PATCHES]
        watched.moves.extend((time_s, patch) for patch in moved)
        birds = watched.birds if abs(time_s - watched.bird_s) < AFTER_A_BIRD_S else []
        # A file is read far faster than it is answered, and what moved may have stopped by the time that it is.
        awaited = watched.answered_s < watched.stirred_s - 0.01 and time_s - watched.stirred_s < UNANSWERED_S
        if not (surely or moved or birds or awaited or abs(time_s - watched.looked_s) >= REFRESH_S):
            return None
        if moved or watched.looked_s == -math.inf:
            watched.stirred_s = time_s
        watched.looked_s = time_s
        name, (height, width) = watched.zone.id, view.luma.shape
        setting = _setting(watched.region, width, height)
        close_ups = _close_ups([*birds[: CLOSE_UPS - 1], *moved], setting, width, height)
        crops = [NestCrop(name, region, view.crop(region, CLOSE_UP_SIDE_PX)) for region in close_ups]
        whole = NestCrop(name, setting, view.crop(setting, WHOLE_SIDE_PX))
        stirred = [*birds, *(patch for moved_s, patch in watched.moves if time_s - moved_s < AFTER_A_BIRD_S)]
        return CroppedFrame(
            utc_datetime(time_s), [whole, *crops], None if surely or watched.answered_s == -math.inf else stirred
        )


def _close_ups(things: Sequence[Rect], whole: Rect, width: int, height: int) -> list[Rect]:
    """Squares around the first few, leaving out any that an earlier square shows."""
    widest_px = WORTH_A_CLOSE_UP * max((whole[2] - whole[0]) * width, (whole[3] - whole[1]) * height)
    squares: list[Rect] = []
    for thing in things:
        left, top, right, bottom = thing
        side_px = max(ROOM * (right - left) * width, ROOM * (bottom - top) * height, CLOSEST_PX)
        shown = any(s[0] <= left and s[1] <= top and right <= s[2] and bottom <= s[3] for s in squares)
        if side_px < widest_px and not shown:
            squares.append(_around(thing, side_px / width, side_px / height))
    return squares[:CLOSE_UPS]


def _setting(region: Rect, width: int, height: int) -> Rect:
    across_px, down_px = (region[2] - region[0]) * width, (region[3] - region[1]) * height
    least_px = max(LEAST_SIDE_PX, max(across_px, down_px) / WIDEST)
    return _around(region, max(across_px, least_px) / width, max(down_px, least_px) / height)


def _around(thing: Rect, across: float, down: float) -> Rect:
    """Moved, or else cut, to lie within the picture."""
    x, y = (
        max(min(middle - side / 2, 1 - side), 0) for middle, side in zip(centre(thing), (across, down), strict=True)
    )
    return x, y, min(x + across, 1), min(y + down, 1)
