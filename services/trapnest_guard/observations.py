"""Reads what one look shows of a zone, and confirms a bird when M of the last N looks show her."""

from collections.abc import Sequence
from typing import NamedTuple

from trapnest.geometry import Rect, centre, contains, overlap
from trapnest.messages import Box, Detections
from trapnest.site import Zone
from trapnest.zone_messages import MIN_HINT_SCORE, Portrait, ZoneDetections

SAME_BIRD_OVERLAP = 0.4  # at which two boxes in one look are two opinions of one bird
SAME_PLACE_OVERLAP = 0.2  # of one bird's boxes in two looks; it is lower, since she may have moved between them
VOTE_RATIO = 2  # more than this many looks must name the zone's species for each that names another


class ZoneObservation(NamedTuple):
    """The boxes of one look, sorted by what they mean for one zone."""

    time_s: float
    live: bool
    """Whether it came in time to act on."""
    birds: list[Box]
    """The birds of the zone's species, best first."""
    others: list[Box]
    """The birds of other classes, where none of the zone's species scored higher."""
    candidates: list[Box]
    """Whatever might be a bird, anywhere in the picture."""
    portrait: Portrait | None


def observe(zone: Zone, look: Detections, *, live: bool) -> ZoneObservation:
    wanted = []
    rivals = []
    for box in look.boxes:
        if zone.wants(box.label):
            wanted.append(box)
        else:
            rivals.append(box)
    min_candidate_score = min(MIN_HINT_SCORE, zone.min_score)
    return ZoneObservation(
        time_s=look.time.timestamp(),
        live=live,
        birds=_birds_of_species(zone, wanted, rivals),
        others=_other_birds(zone, wanted, rivals),
        candidates=[box for box in look.boxes if box.score >= min_candidate_score],
        portrait=look.portrait if isinstance(look, ZoneDetections) else None,
    )


def confirming_hits(history: Sequence[ZoneObservation], required: int) -> list[ZoneObservation]:
    """Returns the observations that confirm a bird in the newest one, or none."""
    window = 2 * required - 1  # so that the model may miss her in fewer than half
    hits = [observation for observation in history[-window:] if observation.birds]
    if len(hits) >= required and any(_wins_vote(bird.box, history) for bird in history[-1].birds):
        return hits
    return []


def any_at(boxes: Sequence[Box], place: Rect) -> bool:
    """Returns whether any of the boxes stands where a bird stood in another look."""
    return any(overlap(box.box, place) >= SAME_PLACE_OVERLAP for box in boxes)


def _birds_of_species(zone: Zone, wanted: list[Box], rivals: list[Box]) -> list[Box]:
    """Keeps one box for each bird, by non-maximum suppression across classes."""
    birds: list[Box] = []
    for box in sorted(wanted, key=lambda box: -box.score):
        if not _counts_in(zone, box, zone.min_score):
            continue
        if not _is_suppressed(box, rivals) and not _is_suppressed(box, birds):
            birds.append(box)
    return birds


def _other_birds(zone: Zone, wanted: list[Box], rivals: list[Box]) -> list[Box]:
    others = []
    for rival in rivals:
        if not _counts_in(zone, rival, MIN_HINT_SCORE):
            continue
        if not any(box.score > rival.score and _same_bird(box, rival) for box in wanted):  # a tie goes to the rival
            others.append(rival)
    return others


def _counts_in(zone: Zone, box: Box, min_score: float) -> bool:
    return box.score >= min_score and contains(zone.polygon, centre(box.box))


def _wins_vote(place: Rect, history: Sequence[ZoneObservation]) -> bool:
    """Returns whether most looks at a place name the zone's species.

    A crow who stays long enough is sure to be mistaken three times running, so all the looks at her have a vote.
    """
    against = [observation for observation in history if any_at(observation.others, place)]
    if not against:
        return True
    in_favour = [observation for observation in history if any_at(observation.birds, place)]
    return len(in_favour) > VOTE_RATIO * len(against)


def _same_bird(one: Box, other: Box) -> bool:
    return overlap(one.box, other.box) >= SAME_BIRD_OVERLAP


def _is_suppressed(box: Box, by: Sequence[Box]) -> bool:
    return any(other.score >= box.score and _same_bird(other, box) for other in by)
