"""Keeps the frames worth labelling as the detector works, and never gets in its way."""

import logging
from collections import deque
from collections.abc import Iterable
from pathlib import Path

from trapnest import topics
from trapnest.errors import InputError
from trapnest.messages import Correction, TagRead, Visit
from trapnest.topics import Event
from trapnest_detector.labelling.label_queue import open_label_queue
from trapnest_detector.labelling.worth import NestWatch
from trapnest_detector.nest_detection import CropResult

log = logging.getLogger(__name__)

TEND_EVERY_S = 5.0  # lets a nest settle before its look is weighed, and makes one write of many
HOLD_PIXELS_S = 120.0  # for a band read that comes after the look
MAX_UNWRITTEN = 10_000
_LOCK_WAIT_S = 0.5


class Keeper:
    CHANNELS = (topics.TAG, topics.VISIT, topics.CORRECTION)

    def __init__(self, data: Path, nests: Iterable[tuple[str, str]]) -> None:
        self._data = data
        self._watches = {place: NestWatch() for place in nests}
        self._stirred: set[tuple[str, str]] = set()
        self._held_since_s: dict[tuple[str, str], float] = {}
        self._news: deque[Visit | Correction] = deque(maxlen=MAX_UNWRITTEN)
        self._due_s = 0.0
        self._fault = ""

    def see(self, barn: str, findings: Iterable[CropResult], now_s: float) -> None:
        for finding in findings:
            self._watches[place := (barn, finding.crop.nest)].see(finding)
            self._stirred.add(place)
            self._held_since_s[place] = now_s

    def hear(self, event: Event) -> None:
        if isinstance(event.message, Visit | Correction):
            self._news.append(event.message)
        elif isinstance(event.message, TagRead) and (place := (event.barn, event.device)) in self._watches:
            self._watches[place].read(event.message)
            self._stirred.add(place)

    def tend(self, now_s: float) -> None:
        if now_s < self._due_s:
            return
        self._due_s = now_s + TEND_EVERY_S
        self.write()
        for place in [place for place, since_s in self._held_since_s.items() if now_s - since_s > HOLD_PIXELS_S]:
            self._watches[place].latest = None
            del self._held_since_s[place]

    def write(self) -> None:
        """A full disk costs frames to label, and nothing else."""
        try:
            self._write()
        except (InputError, OSError) as error:
            if self._fault != str(error):
                log.warning("Frames worth labelling are not being kept: %s", error)
            self._fault = str(error)

    def _write(self) -> None:
        stirred, self._stirred = self._stirred, set()
        weighed = [
            (barn, finding, watch.turned(finding), watch.reason(finding))
            for barn, nest in sorted(stirred)
            if (finding := (watch := self._watches[barn, nest]).latest)
        ]
        if not self._news and not any(turned or reason for _, _, turned, reason in weighed):
            return
        with open_label_queue(self._data, _LOCK_WAIT_S) as tray:
            for barn, finding, turned, reason in weighed:
                if turned:
                    tray.hold(barn, finding)
                if reason:
                    tray.offer(barn, finding, reason)
            for news in self._news:
                if isinstance(news, Visit):
                    tray.note(news)
                elif not news.undone:
                    tray.corrected(news.visit)
        self._news.clear()
        self._fault = ""
