"""Which looks would teach a model the most. Pure rules: no files and no clock."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

import cv2
import numpy as np

from trapnest.labels import kind_of
from trapnest.messages import CONFIDENT_SCORE, TagRead
from trapnest.pixels import Image
from trapnest_detector.nest_detection import CropResult

Reason = Literal["corrected visit", "band but no bird", "doubtful score"]

DOUBT = 0.15  # a score this near to a sighting could have gone either way
REST = timedelta(minutes=10)  # after a nest gives a frame for some reason; the next ones would show the same scene
STAY_GAP = timedelta(minutes=2)  # reads of one band further apart than this may be separate visits
DOORWAY = timedelta(seconds=2)  # at a stay's first and last read she may be only half in the picture
SHORTEST_STAY = timedelta(seconds=20)  # she is taken to stay this long, since some readers report a band only once

_SKETCH_PX = 16  # an egg fills about one cell
_ALIKE_LEVELS = 24  # of 255: above sensor noise and drifting light, below what an egg or a moved bird changes


@dataclass
class Stay:
    """Unbroken reads of one band."""

    tag: str
    first: datetime
    last: datetime

    def covers(self, time: datetime) -> bool:
        return self.first + DOORWAY <= time <= max(self.last - DOORWAY, self.first + SHORTEST_STAY)


class NestWatch:
    """One nest's latest look and band reads. Only the latest look is weighed, so a flurry of looks costs nothing."""

    def __init__(self) -> None:
        self.latest: CropResult | None = None
        self._stay: Stay | None = None
        self._showed: int | None = None
        self._gave: dict[Reason, datetime] = {}

    def see(self, finding: CropResult) -> None:
        looked_back = self.latest and timedelta(0) < self.latest.time - finding.time < REST
        if not looked_back:
            self.latest = finding

    def read(self, read: TagRead) -> None:
        if self._stay and self._stay.tag == read.tag and abs(read.time - self._stay.last) <= STAY_GAP:
            self._stay.last = max(self._stay.last, read.time)
        else:
            self._stay = Stay(read.tag, read.time, read.time)

    def reason(self, finding: CropResult) -> Reason | None:
        """Why this look is worth labelling now, if it is."""
        reasons: dict[Reason, bool] = {
            "band but no bird": bool(self._stay and self._stay.covers(finding.time) and not _count(finding, "bird")),
            "doubtful score": any(
                abs(box.score - CONFIDENT_SCORE) < DOUBT and kind_of(box.label) for box in finding.in_nest
            ),
        }
        for reason, holds in reasons.items():
            if holds and (reason not in self._gave or abs(finding.time - self._gave[reason]) >= REST):
                self._gave[reason] = finding.time
                return reason
        return None

    def turned(self, finding: CropResult) -> bool:
        """Whether a bird has come or gone, or the eggs have changed: the looks that a visit's record rests on."""
        before, self._showed = self._showed, -1 if _count(finding, "bird") else _count(finding, "egg")
        return before != self._showed


def _count(finding: CropResult, kind: str) -> int:
    return sum(box.score >= CONFIDENT_SCORE and kind_of(box.label) == kind for box in finding.in_nest)


def sketch(image: Image) -> bytes:
    grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
    return cv2.resize(grey, (_SKETCH_PX, _SKETCH_PX), interpolation=cv2.INTER_AREA).tobytes()


def alike(first: bytes, second: bytes) -> bool:
    return bool(
        np.abs(np.frombuffer(first, np.uint8).astype(int) - np.frombuffer(second, np.uint8)).max() < _ALIKE_LEVELS
    )
