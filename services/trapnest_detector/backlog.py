"""Queues frames for the model, with load shedding: if it cannot keep up, nests are looked at less often, not later."""

from collections import deque
from typing import NamedTuple

from trapnest.messages import Crop, Frame

MAX_WAIT_S = 3.0  # long enough for a replay's burst of looks; short enough that an entry still shows within 10 s


class QueuedFrame(NamedTuple):
    """A frame, where it came from, and when it arrived by the monotonic clock."""

    barn: str
    device: str
    """The camera or the zone."""
    frame: Frame
    arrived_s: float


class FrameBacklog:
    """A FIFO queue in which a crop that has waited too long is skipped, if a newer one of its nest has come.

    A nest's newest crop is never skipped: the camera sends no other while the nest stays still.
    """

    def __init__(self) -> None:
        self.skipped_crops = 0
        self._queue: deque[QueuedFrame] = deque()
        self._newest: dict[tuple[str, str], Frame] = {}
        """The queued frame that holds each nest's newest crop, by barn and nest."""

    def __bool__(self) -> bool:
        return bool(self._queue)

    def add(self, queued: QueuedFrame) -> None:
        self._queue.append(queued)
        for crop in queued.frame.crops:
            key = queued.barn, crop.nest
            if key not in self._newest or self._newest[key].time <= queued.frame.time:
                self._newest[key] = queued.frame

    def take(self, wanted_crops: int, now_s: float) -> list[QueuedFrame]:
        """Removes and returns the next frames, until they hold this many crops."""
        taken = []
        while self._queue and wanted_crops > 0:
            queued = self._queue.popleft()
            newest_crops = self._pop_newest_crops(queued)
            if now_s - queued.arrived_s > MAX_WAIT_S:
                self.skipped_crops += len(queued.frame.crops) - len(newest_crops)
                queued = queued._replace(frame=queued.frame.model_copy(update={"crops": newest_crops}))
            if queued.frame.crops:
                taken.append(queued)
                wanted_crops -= len(queued.frame.crops)
        return taken

    def _pop_newest_crops(self, queued: QueuedFrame) -> list[Crop]:
        """Returns the frame's crops that are their nests' newest, and stops tracking them."""
        crops = [crop for crop in queued.frame.crops if self._newest.get((queued.barn, crop.nest)) is queued.frame]
        for crop in crops:
            self._newest.pop((queued.barn, crop.nest), None)
        return crops
