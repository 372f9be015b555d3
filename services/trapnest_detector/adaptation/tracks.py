"""Follows each thing in a nest from count to count. It is the same thing while its place and its pixels agree."""

from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from trapnest.geometry import overlap
from trapnest_detector.adaptation.evidence import BoxPatch, StrongCount

SAME_PLACE = 0.5  # IoU
SAME_PIXELS = 0.6  # correlation; low enough to hold from daylight to infrared
MOST_MISSED = 12  # counts in a row, in which a bird may have covered it
POOLED_EACH_WAY = 4  # sightings


class TrackPoint(NamedTuple):
    number: int
    """Of the count that it is in."""
    patch: BoxPatch


Track = list[TrackPoint]


def tracks_of(counts: Sequence[StrongCount]) -> list[Track]:
    tracks: list[Track] = []
    recent: list[Track] = []
    for number, count in enumerate(counts):
        recent = [track for track in recent if number - track[-1].number <= MOST_MISSED]
        for patch in count.patches:
            free = (track for track in recent if track[-1].number < number)
            matches = [track for track in free if is_same(patch, track[-1].patch)]
            if not matches:
                matches.append([])
                tracks += matches
                recent += matches
            track = max(matches, key=lambda each: overlap(patch.box.box, each[-1].patch.box.box) if each else 0)
            track.append(TrackPoint(number, patch))
    return tracks


def is_same(patch: BoxPatch, other: BoxPatch, least_likeness: float = SAME_PIXELS) -> bool:
    if patch.box.label != other.box.label or overlap(patch.box.box, other.box.box) < SAME_PLACE:
        return False
    return patch.likeness(other) >= least_likeness


def pooled_scores(track: Track) -> list[float]:
    """Each point's score becomes the mean of the better half of the scores around it.

    Poor light lowers a real egg's score far more often than it raises a crumb's. So a sliver that is plain by day
    counts at night too, and a crumb that passes for an egg once does not.
    """
    scores = [point.patch.box.score for point in track]
    windows = (sorted(scores[max(at - POOLED_EACH_WAY, 0) : at + POOLED_EACH_WAY + 1]) for at in range(len(scores)))
    return [fmean(window[(len(window) - 1) // 2 :]) for window in windows]
