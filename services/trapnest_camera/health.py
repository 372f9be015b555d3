"""Keeps one camera's health, and decides when a heartbeat tells the counter of it."""

from datetime import UTC, datetime

from trapnest.coded_text import CodedText, coded
from trapnest.messages import Heartbeat

HEARTBEAT_S = 30  # between heartbeats while nothing changes
NO_DETECTOR_AFTER_S = 60  # a camera whose looks go unanswered for so long is as good as blind

_NO_DETECTOR = coded("camera.no_detector", "no detector answers")


class CameraHealth:
    """The camera's own thread reports to it, and the service's thread takes its heartbeats."""

    def __init__(self) -> None:
        self._reported: Heartbeat | None = None
        self._sent: Heartbeat | None = None
        self._sent_s = 0.0

    @property
    def fault(self) -> CodedText | None:
        """Why the camera is blind, as its last heartbeat said."""
        if self._sent is None or self._sent.ok:
            return None
        return self._sent.detail_coded

    def report_working(self, time_s: float, warning: CodedText | None = None) -> None:
        """Notes that the camera has seen as far as `time_s`."""
        self._reported = _heartbeat(datetime.fromtimestamp(time_s, UTC), warning, ok=True)

    def report_fault(self, time_s: float, fault: CodedText) -> None:
        """Notes that the camera is blind at `time_s`."""
        self._reported = _heartbeat(datetime.fromtimestamp(time_s, UTC), fault, ok=False)

    def current(self, unanswered_s: float) -> Heartbeat | None:
        """Returns the camera's health, given how long its oldest look has waited. It is None before any report."""
        reported = self._reported
        if reported and reported.ok and unanswered_s > NO_DETECTOR_AFTER_S:
            return _heartbeat(reported.time, _NO_DETECTOR, ok=False)
        return reported

    def is_change(self, heartbeat: Heartbeat) -> bool:
        """Returns whether it says something other than the last one sent."""
        return self._sent is None or (heartbeat.ok, heartbeat.detail) != (self._sent.ok, self._sent.detail)

    def is_due(self, heartbeat: Heartbeat, now_s: float) -> bool:
        return self.is_change(heartbeat) or now_s - self._sent_s >= HEARTBEAT_S

    def mark_sent(self, heartbeat: Heartbeat, now_s: float) -> None:
        self._sent = heartbeat
        self._sent_s = now_s


def _heartbeat(time: datetime, detail: CodedText | None, *, ok: bool) -> Heartbeat:
    if detail is None:
        return Heartbeat(time=time, ok=ok)
    detail = detail.shortened()
    return Heartbeat(time=time, ok=ok, detail=detail.text, detail_coded=detail)
