"""Keeps pictures that cannot be counted away from the counting method, and records each nest's blind time."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from trapnest import topics
from trapnest.clocks import utc_datetime
from trapnest.ids import record_id
from trapnest.messages import Detections, Gap, PictureFault, PictureFaults
from trapnest.picture_faults import unknown_nests
from trapnest.site import Camera
from trapnest.topics import Event
from trapnest_counter import reasons
from trapnest_counter.looks import LONE_S, WRONG_CLOCK_S

LASTING_S = 4.0  # a wing across the lens, or the exposure catching up with a lamp, is over sooner and makes no gap
REMEMBERED_LOOKS = 128  # for each camera, which holds no more than 120 for a detector that is behind


@dataclass(slots=True)
class _Nest:
    looked: float = 0.0
    unknown_since: float | None = None
    gap: Gap | None = None
    """The open one."""


@dataclass(slots=True)
class NestGaps:
    """The nests of one barn. Times are seconds since 1970."""

    faults: dict[str, dict[int, dict[str, PictureFault]]] = field(default_factory=dict)
    """By camera, then by the look's time in milliseconds, then by nest."""
    flawless_until: dict[str, float] = field(default_factory=dict)
    """Each camera's last look before its first fault. Until then its nests are not followed, which saves time."""
    nests: dict[str, _Nest] = field(default_factory=dict)

    def expect(self, camera: str, faults: PictureFaults) -> None:
        """Remembers a look's faults for when its detections come."""
        looks = self.faults.setdefault(camera, {})
        key = _milliseconds(faults.time.timestamp())
        looks[key] = looks.get(key, {}) | faults.nests
        if len(looks) > REMEMBERED_LOOKS:
            del looks[next(iter(looks))]

    def screen(self, barn: str, camera: Camera, detections: Detections) -> tuple[Detections, list[Event]]:
        """Returns the detections without the nests that cannot be counted, and the gaps that open or close."""
        time = detections.time.timestamp()
        if camera.id not in self.faults:
            self.flawless_until[camera.id] = time
            return detections, []
        faults = self.faults[camera.id].get(_milliseconds(time))
        unknown = unknown_nests(faults, detections.boxes, camera.nest_map) if faults else {}
        looked_at = [nest for nest in camera.nest_map.nests if detections.nests is None or nest in detections.nests]
        gaps = [self._see(barn, camera.id, nest, time, unknown.get(nest)) for nest in looked_at]
        if unknown:
            detections = detections.model_copy(update={"nests": [nest for nest in looked_at if nest not in unknown]})
        return detections, [Event(topics.GAP, barn, "", gap) for gap in gaps if gap]

    def open_gap(self, nest: str) -> Gap | None:
        return self.nests[nest].gap if nest in self.nests else None

    def retire(self, camera_of: Mapping[str, str | None], time: float) -> list[Event]:
        """Ends the gaps of nests that have been removed from the site, or from their camera."""
        cameras = set(camera_of.values())
        self.faults = {camera: looks for camera, looks in self.faults.items() if camera in cameras}
        self.flawless_until = {camera: at for camera, at in self.flawless_until.items() if camera in cameras}
        events = []
        for name, nest in list(self.nests.items()):
            if nest.gap and camera_of.get(name) != nest.gap.device:
                events.append(Event(topics.GAP, nest.gap.barn, "", _closed(nest.gap, time)))
                del self.nests[name]
            elif name not in camera_of:
                del self.nests[name]
        return events

    def _see(self, barn: str, camera: str, name: str, time: float, fault: PictureFault | None) -> Gap | None:
        nest = self.nests.setdefault(name, _Nest(looked=self.flawless_until.get(camera, time)))
        pause_s = time - nest.looked
        if -WRONG_CLOCK_S < pause_s < 0:  # the camera went back for a second look
            return None
        nest.looked = time
        if fault is None:
            gap, nest.gap, nest.unknown_since = nest.gap, None, None
            return _closed(gap, time) if gap else None
        if nest.unknown_since is None:
            nest.unknown_since = time
        if nest.gap is None and (time - nest.unknown_since >= LASTING_S or pause_s >= LONE_S):
            nest.gap = _opened(barn, camera, name, nest.unknown_since, fault)
            return nest.gap
        if nest.gap and nest.gap.fault != fault.code:
            renamed = _opened(barn, camera, name, nest.unknown_since, fault)
            nest.gap = renamed.model_copy(update={"revision": nest.gap.revision + 1})
            return nest.gap
        return None


def _opened(barn: str, camera: str, nest: str, start: float, fault: PictureFault) -> Gap:
    reason = reasons.picture_fault(nest, fault.code)
    return Gap(
        id=record_id(barn, f"picture/{nest}", start),
        revision=1,
        barn=barn,
        kind="camera",
        device=camera,
        start=utc_datetime(start),
        end=None,
        reason=reason.text,
        reason_coded=reason,
        nest=nest,
        fault=fault.code,
    )


def _closed(gap: Gap, time: float) -> Gap:
    return gap.model_copy(update={"revision": gap.revision + 1, "end": max(utc_datetime(time), gap.start)})


def _milliseconds(time: float) -> int:
    return round(time * 1000)
