"""What one look shows of a zone, and whether the latest few agree that a bird of its species is there."""

from collections.abc import Sequence
from typing import NamedTuple

from trapnest.geometry import Rect, centre, contains, overlap
from trapnest.messages import Box, Detections
from trapnest.site import Zone
from trapnest.zone_messages import MIN_HINT_SCORE, Portrait, ZoneDetections

SAME_BIRD = 0.4  # the overlap at which two boxes in one look are two opinions of one bird
SAME_PLACE = 0.2  # the overlap of one bird's boxes in two looks, between which she may have moved
REMEMBERED_S = 60.0
REMEMBERED_LOOKS = 20
OUTVOTE = 2  # times as many looks must call her by the species as by another


class Glimpse(NamedTuple):
    time_s: float
    live: bool
    """Whether it came in time to act on."""
    birds: list[Box]
    """Of the zone's species, best first."""
    others: list[Box]
    """Of other classes, where none of its species scored higher."""
    anything: list[Box]
    """Whatever might be a bird, anywhere in the picture."""
    portrait: Portrait | None


def glimpse_of(zone: Zone, look: Detections, *, live: bool) -> Glimpse:
    ours = [box for box in look.boxes if zone.wants(box.label)]
    rivals = [box for box in look.boxes if not zone.wants(box.label)]
    birds: list[Box] = []
    for box in sorted(ours, key=lambda box: -box.score):
        if box.score >= zone.min_score and contains(zone.polygon, centre(box.box)):
            birds += [] if _outscored(box, rivals) or _outscored(box, birds) else [box]
    named = (box for box in rivals if box.score >= MIN_HINT_SCORE and contains(zone.polygon, centre(box.box)))
    others = [box for box in named if not any(b.score > box.score and _same_bird(b, box) for b in ours)]
    portrait = look.portrait if isinstance(look, ZoneDetections) else None
    anything = [box for box in look.boxes if box.score >= min(MIN_HINT_SCORE, zone.min_score)]
    return Glimpse(look.time.timestamp(), live, birds, others, anything, portrait)


def confirming(glimpses: Sequence[Glimpse], looks: int) -> list[Glimpse]:
    """The glimpses that confirm a bird in the newest one, or none. A model may miss her in fewer than half."""
    hits = [glimpse for glimpse in glimpses[1 - 2 * looks :] if glimpse.birds]
    believed = len(hits) >= looks and any(_mostly_ours(bird.box, glimpses) for bird in glimpses[-1].birds)
    return hits if believed else []


def shows(boxes: Sequence[Box], place: Rect) -> bool:
    return any(overlap(box.box, place) >= SAME_PLACE for box in boxes)


def _mostly_ours(place: Rect, glimpses: Sequence[Glimpse]) -> bool:
    """A crow who stays long enough is sure to be mistaken three times running, so all the looks at her have a say."""
    against = sum(shows(glimpse.others, place) for glimpse in glimpses)
    return not against or sum(shows(glimpse.birds, place) for glimpse in glimpses) > OUTVOTE * against


def _same_bird(one: Box, other: Box) -> bool:
    return overlap(one.box, other.box) >= SAME_BIRD


def _outscored(box: Box, by: Sequence[Box]) -> bool:
    return any(other.score >= box.score and _same_bird(other, box) for other in by)
