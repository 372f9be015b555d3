"""Turns a look at a zone, which is the whole of it and some close-ups, into one set of boxes and a portrait."""

from trapnest.errors import InputError
from trapnest.geometry import Rect, centre, contains, shared_area, within
from trapnest.messages import MAX_BOXES, Box
from trapnest.pixels import CroppedFrame, NestCrop, encode_jpeg
from trapnest.site import Zone
from trapnest.site.zones import class_key
from trapnest.vision.model import Model
from trapnest.zone_messages import MIN_HINT_SCORE, Portrait, ZoneDetections
from trapnest_detector.nest_detection import AT_THE_EDGE, WEAKEST_EVIDENCE
from trapnest_detector.token_bucket import Need, TokenBucket

MOSTLY = 0.75
PLAIN_BIRD = 0.9  # the quick network's score; she needs no second opinion, which would only delay the warning


def require_species(model: Model, zone: Zone) -> None:
    """A model that has no such class would report the zone as clear for ever."""
    if unknown := [name for name in zone.species if class_key(name) not in map(class_key, model.classes)]:
        raise InputError(
            f"Zone {zone.id} watches for {unknown[0]!r}, which {zone.model or 'the nest model'} does not know. "
            f"Its classes are {', '.join(model.classes)[:150]}. Name one of those, or give the zone another model"
        )


def examine_zone(model: Model, zone: Zone, look: CroppedFrame, bucket: TokenBucket | None = None) -> ZoneDetections:
    """The quick network sees every crop. The strong one sees the likeliest again, as often as `bucket` allows."""
    require_species(model, zone)
    answers = model.quick.detect_whole([crop.image for crop in look.crops], WEAKEST_EVIDENCE)
    need, index = _second_opinion(zone, look, answers) if model.is_strong else (Need.NONE, 0)
    if need and (bucket is None or bucket.take(need, look.time.timestamp())):
        (answers[index],) = model.detect_whole([look.crops[index].image], WEAKEST_EVIDENCE)
    kept = _merged(look, answers)
    if look.stirred is not None:
        kept = [pair for pair in kept if not zone.wants(pair[0].label) or _touches(pair[0].box, look.stirred)]
    birds = (pair for pair in kept if pair[0].score >= zone.min_score and zone.wants(pair[0].label))
    portraits = (
        Portrait(time=look.time, region=crop.region, box=bird, jpeg=encode_jpeg(crop.image))
        for bird, crop in birds
        if contains(zone.polygon, centre(bird.box))
    )
    boxes = [box for box, _ in kept[:MAX_BOXES]]
    return ZoneDetections(time=look.time, boxes=boxes, model=model.name, portrait=next(portraits, None))


def _second_opinion(zone: Zone, look: CroppedFrame, answers: list[list[Box]]) -> tuple[Need, int]:
    """How much the strong network is needed, and for which crop. The first is the whole zone; the rest are closer."""
    hints = [max((box.score for box in boxes if zone.wants(box.label)), default=0) for boxes in answers]
    index = max(range(1, len(hints)), key=hints.__getitem__, default=0)
    if hints[index] >= PLAIN_BIRD or look.stirred == []:
        return Need.NONE, index
    return Need.DECISIVE if hints[index] else Need.ROUTINE, index


def _merged(look: CroppedFrame, answers: list[list[Box]]) -> list[tuple[Box, NestCrop]]:
    """Best first. The closest crop that holds a bird speaks for her: the best of several scores would favour slips."""
    widest_first = sorted(zip(look.crops, answers, strict=True), key=lambda pair: pair[0].region[0] - pair[0].region[2])
    kept: list[tuple[Box, NestCrop]] = []
    for crop, boxes in widest_first:
        kept = [(box, wider) for box, wider in kept if not _mostly_in(box.box, crop.region)]
        placed = (Box(label=box.label, score=box.score, box=within(crop.region, box.box)) for box in boxes)
        whole = (box for box in placed if crop is look.crops[0] or _shows_whole(crop, box))
        parts_of = [bird.box for bird, _ in kept if bird.score >= MIN_HINT_SCORE]  # perhaps only her head had moved
        kept += [(box, crop) for box in whole if not any(_mostly_in(box.box, bird) for bird in parts_of)]
    return sorted(kept, key=lambda pair: -pair[0].score)


def _shows_whole(crop: NestCrop, bird: Box) -> bool:
    """Part of a bird is easily taken for another kind. Nothing lies beyond the picture's own edge."""
    region, box = crop.region, bird.box
    margins = [AT_THE_EDGE * (region[axis + 2] - region[axis]) for axis in (0, 1)]
    return all(
        (region[axis] <= 0 or box[axis] - region[axis] >= margins[axis])
        and (region[axis + 2] >= 1 or region[axis + 2] - box[axis + 2] >= margins[axis])
        for axis in (0, 1)
    )


def _touches(box: Rect, places: list[Rect]) -> bool:
    return any(shared_area(box, place) for place in places)


def _mostly_in(box: Rect, other: Rect) -> bool:
    return shared_area(box, other) >= MOSTLY * shared_area(box, box)
