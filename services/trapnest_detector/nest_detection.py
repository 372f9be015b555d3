"""Turns the boxes in nests' crops into detections, in which each thing belongs to one nest."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from trapnest.errors import InputError
from trapnest.geometry import Rect, within
from trapnest.labels import kind_of
from trapnest.messages import MAX_BOXES, Box, Detections
from trapnest.pixels import CroppedFrame, NestCrop
from trapnest.site import Camera
from trapnest.vision.model import Model

WEAKEST_EVIDENCE = 0.2  # the counter weighs boxes below a sighting too; weaker ones than this are noise
AT_THE_EDGE, POKING_IN = 0.03, 0.3  # of a crop's side
BODY_LENGTH = 1.2  # in widths, at least, of a bird who walks in or out


class CropResult(NamedTuple):
    """What a model made of one nest's crop."""

    time: datetime
    crop: NestCrop
    in_crop: list[Box]
    """Everything found, in fractions of the crop."""
    in_nest: list[Box]
    """What belongs to the nest, in fractions of the whole picture."""
    model: str


def require_nest_classes(model: Model) -> None:
    """A model that cannot see birds or eggs would report every nest as empty of them."""
    for kind in ("bird", "egg"):
        if kind not in map(kind_of, model.classes):
            raise InputError(
                f"{model.path} has no class for {kind}s, so it cannot watch nests. Its classes are "
                f"{', '.join(model.classes)[:200]}. Use a model with classes such as bird and egg; see docs/guides/models.md"
            )


def detect_in_frames(model: Model, looks: Sequence[tuple[Camera, CroppedFrame]]) -> list[Detections]:
    """What each look shows to a model that remembers nothing of the others."""
    require_nest_classes(model)
    found = iter(model.detect_crops([crop.image for _, look in looks for crop in look.crops], WEAKEST_EVIDENCE))
    results = []
    for camera, look in looks:
        findings = [crop_result_of(camera, look.time, crop, next(found), model.name) for crop in look.crops]
        results.append(detections_of(look.time, findings, model.name))
    return results


def detections_of(time: datetime, findings: Sequence[CropResult], model: str) -> Detections:
    """Takes the findings of one look. Its `nests` are those that had a crop; nothing is said of the others."""
    boxes = sorted((box for finding in findings for box in finding.in_nest), key=lambda box: -box.score)
    nests = [finding.crop.nest for finding in findings]
    return Detections(time=time, boxes=boxes[:MAX_BOXES], nests=nests, model=model)


def crop_result_of(camera: Camera, time: datetime, crop: NestCrop, boxes: Sequence[Box], model: str) -> CropResult:
    in_crop = [box for box in boxes if box.score >= WEAKEST_EVIDENCE]
    # Crops overlap, so a thing near a wall is found twice. Only the crop of its own nest may speak for it.
    in_nest = [
        Box(label=box.label, score=box.score, box=place)
        for box in in_crop
        if camera.nest_map.nest_of(place := within(crop.region, _uncut(box, crop))) == crop.nest
    ]
    return CropResult(time, crop, in_crop, in_nest, model)


def _uncut(box: Box, crop: NestCrop) -> Rect:
    """A bird who only pokes into a crop has most of her body, and so her centre, beyond its edge."""
    if kind_of(box.label) != "bird":
        return box.box
    height, width = crop.image.shape[:2]
    corners = list(box.box)
    across_px = (corners[3] - corners[1]) * height, (corners[2] - corners[0]) * width
    for axis, side_px in enumerate((width, height)):
        low, high = corners[axis], corners[axis + 2]
        length = max(high - low, BODY_LENGTH * across_px[axis] / side_px)
        if high - low < POKING_IN:
            if low < AT_THE_EDGE and crop.region[axis] > 0:
                corners[axis] = max(high - length, -1)
            elif high > 1 - AT_THE_EDGE and crop.region[axis + 2] < 1:
                corners[axis + 2] = min(low + length, 2)
    return corners[0], corners[1], corners[2], corners[3]
