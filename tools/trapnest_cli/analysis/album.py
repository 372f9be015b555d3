"""Every look's picture, kept on disk until the visits are known and the report can choose among them."""

from bisect import bisect_left, insort
from collections import defaultdict
from typing import IO, NamedTuple

import cv2

from trapnest.labels import kind_of
from trapnest.messages import CONFIDENT_SCORE, Visit
from trapnest_detector.nest_detection import CropResult

CLEAR_OF_HER_S = 2  # she is still in the picture for a moment outside her visit
STILL_HERS_S = 30  # later than this, the eggs may have been collected
_COLOURS = {"bird": (60, 170, 255), "egg": (110, 220, 70)}


class Entry(NamedTuple):
    time_s: float
    birds: int
    eggs: int
    offset: int
    size: int


class Album:
    def __init__(self, spool: IO[bytes]) -> None:
        self._spool = spool
        self.entries: dict[str, list[Entry]] = defaultdict(list)
        """By nest, in time order."""

    def add(self, finding: CropResult) -> Entry:
        kinds = [kind_of(box.label) for box in finding.in_nest if box.score >= CONFIDENT_SCORE]
        jpeg = _marked(finding)
        entry = Entry(finding.time.timestamp(), kinds.count("bird"), kinds.count("egg"), self._spool.tell(), len(jpeg))
        self._spool.write(jpeg)
        insort(self.entries[finding.crop.nest], entry)
        return entry

    def jpeg(self, entry: Entry) -> bytes:
        self._spool.seek(entry.offset)
        return self._spool.read(entry.size)

    def around(self, visit: Visit) -> dict[str, Entry | None]:
        """The clearest looks before, during and after a visit."""
        entries = self.entries[visit.nest]
        first = bisect_left(entries, (visit.start.timestamp() + 0.001,))  # an unseen visit starts at a clear look
        last = bisect_left(entries, (visit.end.timestamp() - 0.001,)) if visit.end else len(entries)
        during = [entry for entry in entries[first:last] if entry.birds]
        return {
            "before": _clear(entries[max(first - 50, 0) : first][::-1], visit.start.timestamp()),
            "during": during[len(during) // 2] if during else None,
            "after": _clear(entries[last : last + 50], visit.end.timestamp()) if visit.end else None,
        }


def _clear(outward: list[Entry], edge_s: float) -> Entry | None:
    """Going away from a visit: the first look well clear of her, unless that is too late or shows another bird."""
    chosen = None
    for entry in outward:
        if chosen and (entry.birds or abs(entry.time_s - edge_s) > STILL_HERS_S):
            break
        if not entry.birds:
            chosen = entry
        if abs(entry.time_s - edge_s) >= CLEAR_OF_HER_S:
            return chosen or entry
    return chosen


def _marked(finding: CropResult) -> bytes:
    image = finding.crop.image.copy()
    height, width = image.shape[:2]
    for box in finding.in_crop:
        if box.score >= CONFIDENT_SCORE and (kind := kind_of(box.label)):
            left, top, right, bottom = (round(at * side) for at, side in zip(box.box, (width, height) * 2, strict=True))
            cv2.rectangle(image, (left, top), (right, bottom), _COLOURS[kind], 1)
    return cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes()
