"""A greedy IoU tracker: an object is the same from count to count while its place and its pixels agree."""

from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from trapnest.geometry import overlap
from trapnest_detector.adaptation.evidence import BoxPatch, StrongCount

SAME_PLACE_IOU = 0.5
SAME_PIXELS_CORRELATION = 0.6  # low enough to hold from daylight to infrared
MAX_MISSED_COUNTS = 12  # in a row, in which a bird may have covered it
SMOOTHING_RADIUS = 4  # sightings on each side; more would outvote a longer night, and blur a real change


class TrackPoint(NamedTuple):
    """One sighting of an object."""

    count_index: int
    patch: BoxPatch


ObjectTrack = list[TrackPoint]


def tracks_of(counts: Sequence[StrongCount]) -> list[ObjectTrack]:
    """Returns a track for each object in a nest's counts, in the order in which they appeared."""
    tracks: list[ObjectTrack] = []
    active: list[ObjectTrack] = []
    for index, count in enumerate(counts):
        active = [track for track in active if index - track[-1].count_index <= MAX_MISSED_COUNTS]
        for patch in count.patches:
            point = TrackPoint(index, patch)
            if track := _best_match(point, active):
                track.append(point)
            else:
                new_track = [point]
                tracks.append(new_track)
                active.append(new_track)
    return tracks


def is_same_object(patch: BoxPatch, other: BoxPatch, min_correlation: float = SAME_PIXELS_CORRELATION) -> bool:
    if patch.box.label != other.box.label or overlap(patch.box.box, other.box.box) < SAME_PLACE_IOU:
        return False
    return patch.correlation(other) >= min_correlation


def smoothed_scores(track: ObjectTrack) -> list[float]:
    """Returns, for each point, the mean of the better half of the scores around it.

    Poor light lowers a real egg's score far more often than it raises a crumb's. So a sliver that is plain by day
    counts at night too, and a crumb that passes for an egg once does not.
    """
    scores = [point.patch.box.score for point in track]
    smoothed = []
    for index in range(len(scores)):
        window = sorted(scores[max(index - SMOOTHING_RADIUS, 0) : index + SMOOTHING_RADIUS + 1])
        better_half = window[(len(window) - 1) // 2 :]
        smoothed.append(fmean(better_half))
    return smoothed


def _best_match(point: TrackPoint, tracks: list[ObjectTrack]) -> ObjectTrack | None:
    """Returns the matching track that overlaps the point most, among those with no point in its count yet."""
    unclaimed = (track for track in tracks if track[-1].count_index < point.count_index)
    matches = (track for track in unclaimed if is_same_object(point.patch, track[-1].patch))
    return max(matches, key=lambda track: overlap(point.patch.box.box, track[-1].patch.box.box), default=None)
