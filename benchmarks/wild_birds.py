"""A wild-goose model away from its training photos: on another source's, and on a simulated field, near and far.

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
GEESE = 19
LOOKS, LOOK_EVERY_S, STEP_PX = 5, 0.5, 3
ZONE = Zone.model_validate({"id": "wheat", "species": ["goose"]})


def other_source(model: Model, data: Path) -> str:
    """That set labels heads alone, so a goose is found if a box holds the middle of her head."""
    heads = found = boxes = 0
    for picture in read_dataset(data / "goose-heads-voc").pictures:
        geese = [box.box for box in model.detect_whole([read_picture(picture.path)])[0] if box.label == "goose"]
        heads += len(picture.boxes)
        boxes += len(geese)
        found += sum(any(_holds(goose, head.box) for goose in geese) for head in picture.boxes)
    return f"{found} of {heads} geese found, with {boxes} boxes"


def is_warned_of(model: Model, portrait: LabelledPicture, bird_px: int, seed: int) -> bool:
    """She walks on to an empty field. The camera's and the detector's own code look at her five times."""
    random = np.random.default_rng(seed)
    field = _field(random)
    patch = _patch(portrait, bird_px)
    corner = (random.uniform(0.15, 0.85, 2) * np.subtract(FIELD_SIZE, patch.shape[1::-1])).astype(int)
    frames = [field, *(_pasted(field, patch, corner[0] + STEP_PX * step, corner[1]) for step in range(LOOKS))]
    sentry = ZoneMotionGate([ZONE], UTC)
    sightings = 0
    for number, frame in enumerate(frames):
        for look in sentry.see(StillView(1e9 + number * LOOK_EVERY_S, frame)):
            found = examine_zone(model, ZONE, look)
            sentry.hear(ZONE.id, found)
            sightings += number > 0 and found.portrait is not None
        if sightings >= ZONE.looks or sightings + LOOKS - number < ZONE.looks:
            break
    return sightings >= ZONE.looks


def _holds(box: Rect, head: Rect) -> bool:
    x, y = centre(head)
    return box[0] <= x <= box[2] and box[1] <= y <= box[3]


def _field(random: np.random.Generator) -> Image:
    noise = sum(
        cv2.resize(random.standard_normal((720 // tall, 1280 // wide), np.float32), FIELD_SIZE)
        for wide, tall in ((2, 6), (8, 8), (80, 40))
    )
    return np.asarray(np.multiply.outer(1 + 0.1 * np.asarray(noise), (70, 135, 110)).clip(0, 255), np.uint8)


def _patch(portrait: LabelledPicture, bird_px: int) -> Image:
    image = read_picture(portrait.path)
    left, top, right, bottom = np.multiply(portrait.boxes[0].box, np.tile(image.shape[1::-1], 2))
    side_px = max(right - left, bottom - top)
    margin = side_px / 8
    part = image[max(int(top - margin), 0) : int(bottom + margin), max(int(left - margin), 0) : int(right + margin)]
    return resize(part, *(round(side * bird_px / side_px) for side in part.shape[1::-1]))


def _pasted(field: Image, patch: Image, left: int, top: int) -> Image:
    frame = field.copy()
    ground = frame[top : top + patch.shape[0], left : left + patch.shape[1]]
    down, across = (np.minimum((1 - np.abs(np.linspace(-1, 1, side))) * 6, 1) for side in patch.shape[:2])
    cover = np.outer(down, across)[..., None]
    ground[:] = cover * patch + (1 - cover) * ground
    return frame


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public data sets")
    parser.add_argument("model", type=Path, help="trained on its wild-birds")
    args = parser.parse_args()
    pictures = read_dataset(args.data / "wild-birds").pictures
    alone = [picture for picture in pictures if picture.split == "val" and len(picture.boxes) == 1]
    groups = {
        "geese": [picture for picture in alone if picture.boxes[0].label == "goose"][:GEESE],
        "other birds": [picture for picture in alone if picture.boxes[0].label != "goose"],
    }
    both = Model.load(args.model)
    for name, model in (("The quick network alone", both.quick), ("With the strong network", both)):
        print(f"{name}\n  another source: {other_source(model, args.data)}", flush=True)
        for distance, bird_px in BIRD_PX.items():
            for group, portraits in groups.items():
                warned = sum(is_warned_of(model, each, bird_px, seed) for seed, each in enumerate(portraits))
                print(f"  {distance} {group}: warned of {warned} of {len(portraits)}", flush=True)


if __name__ == "__main__":
    main()
