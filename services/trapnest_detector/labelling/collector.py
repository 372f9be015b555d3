"""Collects the frames worth labelling as the detector works. It writes in batches, and never stops the work."""

import logging
from collections import deque
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from trapnest import topics
from trapnest.errors import InputError
from trapnest.messages import Correction, TagRead, Visit
from trapnest.topics import Event
from trapnest_detector.labelling.label_queue import BRIEF_LOCK_WAIT_S, open_label_queue
from trapnest_detector.labelling.selection import FrameSelector, LabelReason
from trapnest_detector.nest_detection import CropResult

log = logging.getLogger(__name__)

FLUSH_EVERY_S = 5.0  # lets a nest settle before its look is judged, and makes one write of many
HOLD_PIXELS_S = 120.0  # a look is kept in memory this long, for a band read that comes after it
MAX_UNWRITTEN_MESSAGES = 10_000  # bounds the memory while the queue's file cannot be written


class _SelectedFrame(NamedTuple):
    """A look that is to be written, for one cause or both."""

    barn: str
    result: CropResult
    is_transition: bool
    reason: LabelReason | None


class FrameCollector:
    """Runs a `FrameSelector` for each of the `nests`, which are pairs of a barn and a nest."""

    CHANNELS = (topics.TAG, topics.VISIT, topics.CORRECTION)

    def __init__(self, data: Path, nests: Iterable[tuple[str, str]]) -> None:
        self._data = data
        self._selectors = {key: FrameSelector() for key in nests}
        self._dirty: set[tuple[str, str]] = set()
        """The nests that have had a look or a band read since the last flush."""
        self._held_since_s: dict[tuple[str, str], float] = {}
        self._unwritten: deque[Visit | Correction] = deque(maxlen=MAX_UNWRITTEN_MESSAGES)
        self._next_flush_s = 0.0
        self._logged_error = ""

    def add_results(self, barn: str, results: Iterable[CropResult], now_s: float) -> None:
        for result in results:
            key = (barn, result.crop.nest)
            self._selectors[key].add_result(result)
            self._dirty.add(key)
            self._held_since_s[key] = now_s

    def handle(self, event: Event) -> None:
        key = (event.barn, event.device)
        if isinstance(event.message, Visit | Correction):
            self._unwritten.append(event.message)
        elif isinstance(event.message, TagRead) and key in self._selectors:
            self._selectors[key].add_read(event.message)
            self._dirty.add(key)

    def tick(self, now_s: float) -> None:
        if now_s < self._next_flush_s:
            return
        self._next_flush_s = now_s + FLUSH_EVERY_S
        self.flush()
        expired = [key for key, since_s in self._held_since_s.items() if now_s - since_s > HOLD_PIXELS_S]
        for key in expired:
            self._selectors[key].latest = None
            del self._held_since_s[key]

    def flush(self) -> None:
        """Writes to the label queue. A full disk costs frames to label, and nothing else."""
        frames = self._select_frames()
        if not frames and not self._unwritten:
            return
        try:
            self._write(frames)
        except (InputError, OSError) as error:
            if str(error) != self._logged_error:
                log.warning("Frames worth labelling are not being kept: %s", error)
            self._logged_error = str(error)
        else:
            self._unwritten.clear()
            self._logged_error = ""

    def _select_frames(self) -> list[_SelectedFrame]:
        frames = []
        for barn, nest in sorted(self._dirty):
            selector = self._selectors[barn, nest]
            if result := selector.latest:
                is_transition = selector.note_transition(result)
                reason = selector.select(result)
                if is_transition or reason:
                    frames.append(_SelectedFrame(barn, result, is_transition, reason))
        self._dirty.clear()
        return frames

    def _write(self, frames: list[_SelectedFrame]) -> None:
        with open_label_queue(self._data, BRIEF_LOCK_WAIT_S) as queue:
            for frame in frames:
                if frame.is_transition:
                    queue.hold(frame.barn, frame.result)
                if frame.reason:
                    queue.offer(frame.barn, frame.result, frame.reason)
            for message in self._unwritten:
                if isinstance(message, Visit):
                    queue.add_visit(message)
                elif not message.undone:
                    queue.offer_corrected_visit(message.visit)
