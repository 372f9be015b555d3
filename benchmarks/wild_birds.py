"""Scores a wild-goose model out of distribution: on another source's photos, and on a simulated field, near and far.

python -m benchmarks.wild_birds DATA MODEL
"""

import argparse
from datetime import UTC
from pathlib import Path

import cv2
import numpy as np

from trapnest.geometry import Rect, centre
from trapnest.pixels import Image
from trapnest.site import Zone
from trapnest.vision.datasets import LabelledPicture, read_dataset
from trapnest.vision.model import Model
from trapnest.vision.native import resize
from trapnest.vision.pictures import read_picture
from trapnest_camera.views import StillView
from trapnest_camera.zone_motion_gate import ZoneMotionGate
from trapnest_detector.zones.zone_detection import examine_zone

FIELD_SIZE = (1280, 720)
BIRD_PX = {"near": 200, "far": 40}  # her longer side
GEESE = 19  # the most portraits of geese that are tried
LOOKS = 5
LOOK_EVERY_S = 0.5
STEP_PX = 3  # that she walks between two looks
ZONE = Zone.model_validate({"id": "wheat", "species": ["goose"]})


def describe_other_source(model: Model, data: Path) -> str:
    """Describes the recall on a set that labels heads alone. A goose is found if a box holds her head's middle."""
    heads = 0
    found = 0
    boxes = 0
    for picture in read_dataset(data / "goose-heads-voc").pictures:
        geese = [box.box for box in model.detect_whole([read_picture(picture.path)])[0] if box.label == "goose"]
        heads += len(picture.boxes)
        boxes += len(geese)
        for head in picture.boxes:
            if any(_holds(goose, head.box) for goose in geese):
                found += 1
    return f"{found} of {heads} geese found, with {boxes} boxes"


def is_warned_of(model: Model, portrait: LabelledPicture, bird_px: int, seed: int) -> bool:
    """Returns whether a bird who walks on to an empty field is sighted often enough, by the services' own code."""
    rng = np.random.default_rng(seed)
    field = _field(rng)
    patch = _patch(portrait, bird_px)
    corner = (rng.uniform(0.15, 0.85, 2) * np.subtract(FIELD_SIZE, patch.shape[1::-1])).astype(int)
    frames = [field, *(_pasted(field, patch, corner[0] + STEP_PX * step, corner[1]) for step in range(LOOKS))]
    gate = ZoneMotionGate([ZONE], UTC)
    sightings = 0
    for number, frame in enumerate(frames):
        for look in gate.process(StillView(1e9 + number * LOOK_EVERY_S, frame)):
            found = examine_zone(model, ZONE, look)
            gate.on_detections(ZONE.id, found)
            if number > 0 and found.portrait is not None:  # frame 0 is the empty field
                sightings += 1
        most_possible = sightings + LOOKS - number
        if sightings >= ZONE.looks or most_possible < ZONE.looks:
            break
    return sightings >= ZONE.looks


def _holds(box: Rect, head: Rect) -> bool:
    x, y = centre(head)
    return box[0] <= x <= box[2] and box[1] <= y <= box[3]


def _field(rng: np.random.Generator) -> Image:
    """Returns a green field, textured with noise at three scales."""
    width, height = FIELD_SIZE
    noise = sum(
        cv2.resize(rng.standard_normal((height // tall, width // wide), np.float32), FIELD_SIZE)
        for wide, tall in ((2, 6), (8, 8), (80, 40))
    )
    return np.asarray(np.multiply.outer(1 + 0.1 * np.asarray(noise), (70, 135, 110)).clip(0, 255), np.uint8)


def _patch(portrait: LabelledPicture, bird_px: int) -> Image:
    """Returns the bird cut out with a margin, and resized so that her longer side is `bird_px`."""
    image = read_picture(portrait.path)
    left, top, right, bottom = np.multiply(portrait.boxes[0].box, np.tile(image.shape[1::-1], 2))
    side_px = max(right - left, bottom - top)
    margin = side_px / 8
    part = image[max(int(top - margin), 0) : int(bottom + margin), max(int(left - margin), 0) : int(right + margin)]
    return resize(part, *(round(side * bird_px / side_px) for side in part.shape[1::-1]))


def _pasted(field: Image, patch: Image, left: int, top: int) -> Image:
    """Returns a copy of the field with the patch blended in, feathered at its edges."""
    frame = field.copy()
    ground = frame[top : top + patch.shape[0], left : left + patch.shape[1]]
    down, across = (np.minimum((1 - np.abs(np.linspace(-1, 1, side))) * 6, 1) for side in patch.shape[:2])
    opacity = np.outer(down, across)[..., None]
    ground[:] = opacity * patch + (1 - opacity) * ground
    return frame


def _portrait_groups(data: Path) -> dict[str, list[LabelledPicture]]:
    """Returns the validation pictures that show one bird, as geese and others."""
    pictures = read_dataset(data / "wild-birds").pictures
    alone = [picture for picture in pictures if picture.split == "val" and len(picture.boxes) == 1]
    return {
        "geese": [picture for picture in alone if picture.boxes[0].label == "goose"][:GEESE],
        "other birds": [picture for picture in alone if picture.boxes[0].label != "goose"],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public data sets")
    parser.add_argument("model", type=Path, help="trained on its wild-birds")
    args = parser.parse_args()
    groups = _portrait_groups(args.data)
    both = Model.load(args.model)
    for name, model in (("The quick network alone", both.quick), ("With the strong network", both)):
        print(f"{name}\n  another source: {describe_other_source(model, args.data)}", flush=True)
        for distance, bird_px in BIRD_PX.items():
            for group, portraits in groups.items():
                warned = [each for seed, each in enumerate(portraits) if is_warned_of(model, each, bird_px, seed)]
                print(f"  {distance} {group}: warned of {len(warned)} of {len(portraits)}", flush=True)


if __name__ == "__main__":
    main()
