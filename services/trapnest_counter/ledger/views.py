"""Turns a nest's clear segments into views: what lay in it while no bird covered it."""

from bisect import bisect_left
from dataclasses import dataclass
from itertools import groupby, pairwise

from trapnest.messages import CONFIDENT_SCORE
from trapnest_counter.ledger.segments import EXIT_S, RETURN_S, SAME_PLACE, EggTrack, Segment
from trapnest_counter.looks import LONE_S

SAME_CHANGE_S = 65.0  # eggs that go within a look or two of each other went together
PLAIN = 0.7  # a score that is believed from a single picture
UNMOVED = 0.2  # of an egg's width: the detector's jitter


@dataclass(slots=True)
class NestView:
    """A time in which the same eggs were in sight."""

    first: float
    last: float
    tracks: list[EggTrack]
    mended: bool = False
    """Whether the views around it have changed it."""

    @property
    def unclear(self) -> int:
        """How many of its eggs were faint, or showed only before and after."""
        return len(
            [1 for s in self.tracks if s.score < CONFIDENT_SCORE or s.last < self.first or s.first > self.last + EXIT_S]
        )

    def unmoved_since(self, earlier: "NestView") -> list[EggTrack]:
        """Returns the eggs that lie just where one lay in the earlier view."""
        return [
            track
            for track in self.tracks
            if any(abs(track.x - old.x) + abs(track.y - old.y) <= UNMOVED * track.size for old in earlier.tracks)
        ]


def views_of(segment: Segment) -> list[NestView]:
    """Splits a clear segment wherever an egg came or went."""
    tracks = [track for track in segment.tracks if _credible(track, segment) and not _rolled(track, segment)]
    changes = [(track.before, track.first) for track in tracks if track.before > segment.first]
    changes += [(track.last, track.missed) for track in tracks if track.gone]
    if not changes:
        return [NestView(segment.first, segment.last, tracks)]
    edges = [segment.first]
    for before, after in sorted(changes):
        if len(edges) > 1 and after - edges[-1] <= SAME_CHANGE_S:
            edges[-1] = max(edges[-1], after)
        else:
            edges += [before, after]
    edges.append(segment.last)
    return [
        NestView(first, last, [track for track in tracks if _there(track, segment, first, last)])
        for first, last in zip(edges[::2], edges[1::2], strict=True)
    ]


def mend(views: list[NestView], arrivals: list[float]) -> None:
    """Follows eggs from view to view while no bird comes, as a segment follows them from look to look."""
    for _, untouched in groupby(views, key=lambda view: bisect_left(arrivals, view.first)):
        if len(run := list(untouched)) > 1:
            _mend_run(run)


def _mend_run(views: list[NestView]) -> None:
    trails: list[list[tuple[int, EggTrack]]] = []
    for number, view in enumerate(views):
        for track in view.tracks:
            trail = next((trail for trail in trails if _continues(*trail[-1], number, track, views)), None)
            if trail is None:
                trails.append(trail := [])
            trail.append((number, track))
    counts = [len(view.tracks) for view in views]
    for trail in trails:
        first, track = trail[0]
        lasted = len(trail) > 1 or track.believed or first == len(views) - 1
        faint = max(track.score for _, track in trail) < (CONFIDENT_SCORE if lasted else PLAIN)
        if faint and first > lasted and counts[first] > counts[first - 1]:  # no bird brought it
            for number, track in trail:
                views[number].tracks = [other for other in views[number].tracks if other is not track]
                views[number].mended = True
            continue
        for (seen, track), (again, _) in pairwise(trail):
            for view in views[seen + 1 : again]:
                view.tracks = [*view.tracks, track][: max(len(view.tracks), counts[seen], counts[again])]
                view.mended = True


def _continues(last: int, known: EggTrack, number: int, track: EggTrack, views: list[NestView]) -> bool:
    """Returns whether an egg shows where it was, after being missed briefly or in a picture or two."""
    if last == number or abs(known.x - track.x) + abs(known.y - track.y) > SAME_PLACE * track.size:
        return False
    missing_s = views[number - 1].last - views[last + 1].first
    return missing_s <= RETURN_S or (number - last <= 3 and all(v.first == v.last for v in views[last + 1 : number]))


def _credible(track: EggTrack, segment: Segment) -> bool:
    lone = segment.first - segment.before >= LONE_S
    return track.believed or (segment.looks <= 2 and (track.score >= PLAIN or (lone and segment.looks == 1)))


def _there(track: EggTrack, segment: Segment, first: float, last: float) -> bool:
    return (track.before <= segment.first or track.first <= first) and (not track.gone or track.last >= last)


def _rolled(track: EggTrack, segment: Segment) -> bool:
    """Returns whether a track is only where an egg was before it came to rest."""
    return (
        bool(track.misses)
        and track.last - segment.first < EXIT_S
        and any(track.last < other.first <= track.missed + 1 and other.believed for other in segment.tracks)
    )
