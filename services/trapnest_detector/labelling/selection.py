"""Selects the looks that would teach a model the most: by uncertainty sampling, and where a band contradicts it.

These are pure rules, with no files and no clock.
"""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

import cv2
import numpy as np

from trapnest.labels import kind_of
from trapnest.messages import CONFIDENT_SCORE, TagRead
from trapnest.pixels import Image
from trapnest_detector.nest_detection import CropResult

LabelReason = Literal["corrected visit", "band but no bird", "doubtful score"]

UNCERTAIN_MARGIN = 0.15  # a score this near to a sighting could have gone either way
COOL_DOWN = timedelta(minutes=10)  # after a nest gives a frame for some reason; the next would show the same scene
MAX_READ_GAP = timedelta(minutes=2)  # reads of one band further apart than this may be separate visits
DOORWAY = timedelta(seconds=2)  # at her first and last read she may be only half in the picture
MIN_STAY = timedelta(seconds=20)  # she is taken to stay this long, since some readers report a band only once

_THUMBNAIL_PX = 16  # on a side; an egg fills about one pixel
_DUPLICATE_LEVELS = 24  # of 255: above sensor noise and drifting light, below what an egg or a moved bird changes


@dataclass
class _BandPresence:
    """Unbroken reads of one band."""

    tag: str
    first: datetime
    last: datetime

    def covers(self, time: datetime) -> bool:
        """Returns whether the bird must be in the picture at this time."""
        return self.first + DOORWAY <= time <= max(self.last - DOORWAY, self.first + MIN_STAY)


class FrameSelector:
    """Holds one nest's latest look and band reads. Only the latest look is judged, so a flurry of looks is free."""

    def __init__(self) -> None:
        self.latest: CropResult | None = None
        self._presence: _BandPresence | None = None
        self._last_content: int | Literal["bird"] | None = None
        """What the last judged look showed: a bird, or else so many eggs."""
        self._last_selected: dict[LabelReason, datetime] = {}

    def add_result(self, result: CropResult) -> None:
        is_of_a_second_look = self.latest is not None and timedelta(0) < self.latest.time - result.time < COOL_DOWN
        if not is_of_a_second_look:
            self.latest = result

    def add_read(self, read: TagRead) -> None:
        presence = self._presence
        if presence and presence.tag == read.tag and abs(read.time - presence.last) <= MAX_READ_GAP:
            presence.last = max(presence.last, read.time)
        else:
            self._presence = _BandPresence(read.tag, read.time, read.time)

    def select(self, result: CropResult) -> LabelReason | None:
        """Returns why this look is worth labelling now, if it is, and starts that reason's cool-down."""
        reasons: list[LabelReason] = []
        if self._presence and self._presence.covers(result.time) and not _count(result, "bird"):
            reasons.append("band but no bird")
        if _has_uncertain_box(result):
            reasons.append("doubtful score")
        for reason in reasons:
            last_selected = self._last_selected.get(reason)
            if last_selected is None or abs(result.time - last_selected) >= COOL_DOWN:
                self._last_selected[reason] = result.time
                return reason
        return None

    def note_transition(self, result: CropResult) -> bool:
        """Returns whether a bird has come or gone, or the eggs have changed. A visit's record rests on such looks."""
        previous = self._last_content
        self._last_content = "bird" if _count(result, "bird") else _count(result, "egg")
        return self._last_content != previous


def thumbnail_of(image: Image) -> bytes:
    """Returns a tiny grey copy of a crop, by which near-duplicates are found."""
    grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
    return cv2.resize(grey, (_THUMBNAIL_PX, _THUMBNAIL_PX), interpolation=cv2.INTER_AREA).tobytes()


def is_near_duplicate(thumbnail: bytes, other: bytes) -> bool:
    differences = np.frombuffer(thumbnail, np.uint8).astype(int) - np.frombuffer(other, np.uint8)
    return bool(np.abs(differences).max() < _DUPLICATE_LEVELS)


def _count(result: CropResult, kind: str) -> int:
    return sum(1 for box in result.in_nest if box.score >= CONFIDENT_SCORE and kind_of(box.label) == kind)


def _has_uncertain_box(result: CropResult) -> bool:
    return any(abs(box.score - CONFIDENT_SCORE) < UNCERTAIN_MARGIN and kind_of(box.label) for box in result.in_nest)
