"""What a camera's thread is given to work with."""

import queue
import threading
from dataclasses import dataclass, field
from datetime import tzinfo

from redis import Redis

from trapnest.messages import Detections, LookRequest
from trapnest.site import Camera
from trapnest_camera.dispatch import Dispatch
from trapnest_camera.pictures import Previewer
from trapnest_camera.zone_motion_gate import ZoneMotionGate


@dataclass(frozen=True)
class Post:
    name: str
    camera: Camera
    source: str = field(repr=False)
    zone: tzinfo
    dispatch: Dispatch
    preview: Previewer
    state: Redis
    sentry: ZoneMotionGate
    stopping: threading.Event = field(default_factory=threading.Event)
    requests: queue.Queue[LookRequest | Detections] = field(default_factory=lambda: queue.Queue(maxsize=256))

    def report_picture(self, time_s: float, *, blank: bool, detail: str = "") -> None:
        """Darkness is no fault in a camera that has only zones, outside their hours."""
        if blank and (self.camera.nests or not self.camera.zones or self.sentry.on_duty(time_s)):
            self.dispatch.report(time_s, ok=False, detail="its picture is blank: no light, or a covered lens")
        else:
            self.dispatch.report(time_s, detail=detail)
