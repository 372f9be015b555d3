"""Notices that a camera has been shifted or turned, so that its nests no longer lie where they were drawn.

A picture that merely differs from the usual one proves nothing: that is what birds, sunlight and infrared do. The
camera has moved only when the usual picture is found again elsewhere, and fits better there in most of its parts.
"""

import math
from collections.abc import Sequence
from statistics import fmean

from trapnest.geometry import Polygon, bounds
from trapnest.messages import PictureFault
from trapnest.pixels import Image
from trapnest_camera.quality.alignment import (
    HEIGHT_PX,
    WIDTH_PX,
    Pose,
    best_pose,
    likeness,
    moved_to,
    outline_of,
    posed,
)
from trapnest_camera.quality.average import RunningMean
from trapnest_camera.quality.measures import Values

RECOGNISED = 0.22  # likeness; unrelated pictures reach 0.16 at their best pose
BETTER = 1.5  # times the likeness at the old pose, before a new one is believed
TILES, AGREEING_SHARE = 3, 0.7  # a side of the grid of parts that vote; a bird who shifts takes only a few with her
TURNS_DEG: list[float] = [*range(-28, 29, 4), -90, 90, 180]
# Trying every turn costs twenty times as much as trying shifts, so the pause doubles after each search in vain.
SHORTEST_PAUSE_S, LONGEST_PAUSE_S = 1.0, 120.0
# How far a nest may move. A crop's margin takes up half of the first; the second allows for a mount that sags.
NEST_SHARE, PICTURE_SHARE, MOST_NEST_SHARE = 0.15, 0.05, 0.5


class KnockDetector:
    def __init__(self, polygons: Sequence[Polygon]) -> None:
        self._polygons = polygons
        self.reference = RunningMean()
        """The camera's usual outline, as it pointed when the nests were drawn."""
        self.pose = Pose()
        self.fault: PictureFault | None = None
        self._searched_s = -math.inf
        self._pause_s = SHORTEST_PAUSE_S

    def see(self, luma: Image, time_s: float) -> None:
        outline, aspect = outline_of(luma), luma.shape[1] / luma.shape[0]
        if self.reference.mean is not None:
            self.pose = self._locate(self.reference.mean, outline, aspect, time_s)
            self.fault = self._judge(aspect) if self.pose != Pose() else None
        if self.fault is None and self.reference.is_due(time_s):
            self.reference.add(posed(outline, self.pose, aspect, undo=True), time_s)

    def _locate(self, reference: Values, outline: Values, aspect: float, time_s: float) -> Pose:
        """The camera's pose now, which is its old one unless the picture shows otherwise."""
        expected = posed(reference, self.pose, aspect)
        old_likeness = likeness(expected, outline)
        needed = max(RECOGNISED, BETTER * old_likeness)
        if old_likeness >= RECOGNISED:
            self._pause_s = SHORTEST_PAUSE_S
        if needed >= 1:
            return self.pose
        turns_deg = sorted({0, self.pose.turn_deg})
        if old_likeness < RECOGNISED and abs(time_s - self._searched_s) >= self._pause_s:
            self._searched_s, self._pause_s = time_s, min(2 * self._pause_s, LONGEST_PAUSE_S)
            turns_deg = TURNS_DEG
        new_likeness, pose = best_pose(reference, outline, aspect, turns_deg)
        if new_likeness >= needed and _most_parts_agree(outline, expected, posed(reference, pose, aspect)):
            return pose
        return self.pose

    def _judge(self, aspect: float) -> PictureFault | None:
        """The fault's value is how far the worst nest has moved, as a percentage of its size."""
        too_far = []
        for polygon in self._polygons:
            left, top, right, bottom = bounds(polygon)
            size = min(right - left, (bottom - top) / aspect)  # lengths are in widths of the picture
            corners = [(corner, moved_to(corner, self.pose, aspect)) for corner in polygon]
            distance = fmean(math.hypot(new[0] - old[0], (new[1] - old[1]) / aspect) for old, new in corners)
            if distance >= min(max(NEST_SHARE * size, PICTURE_SHARE), MOST_NEST_SHARE * size):
                too_far.append(distance / size)
        return PictureFault(code="moved", value=round(100 * max(too_far))) if too_far else None


def _most_parts_agree(outline: Values, old: Values, new: Values) -> bool:
    """Whether the new pose fits better than the old in most of the parts that it still covers."""
    height, width = HEIGHT_PX // TILES, WIDTH_PX // TILES
    votes = []
    for top in range(0, TILES * height, height):
        for left in range(0, TILES * width, width):
            tile = slice(top, top + height), slice(left, left + width)
            if new[tile][height // 2, width // 2] != 0:
                votes.append(likeness(new[tile], outline[tile]) > likeness(old[tile], outline[tile]))
    return bool(votes) and fmean(votes) >= AGREEING_SHARE
