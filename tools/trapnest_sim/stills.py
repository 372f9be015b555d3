"""Writes labelled pictures of many drawn barns, as a YOLO data set: `python -m trapnest_sim.stills --out DIR`."""

import argparse
import random
from collections.abc import Iterator
from itertools import count, islice
from pathlib import Path

import cv2
import numpy as np
from tqdm import tqdm

from trapnest.geometry import Rect, crop_region
from trapnest_sim.drawing import BarnScene, SceneLabel
from trapnest_sim.drawing.sprite import Pixels
from trapnest_sim.script import NESTS_PER_CAMERA, CameraScript, NestScript, PasserBy, ScriptedStay, polygon

CLASSES = ("bird", "egg")
CROP_PX = 320  # the longer side of a picture of one nest
WHOLE_PX = 640  # and of a whole frame

_SCRIPT_S = 120
_STILLS_PER_BARN = 10
_VALIDATION_EVERY = 10  # barns, so that no straw or bird is in both splits
_SIZES = ((1056, 704), (1056, 704), (1280, 720), (960, 720), (720, 480), (640, 360))
_EGGS_AT_START = (0, 0, 1, 1, 2, 3, 4, 6)
_PASSERS_BY = 3
_LEAST_SHOWN = 0.15  # of a box; a bill or a tail at a crop's edge is not a bird in this nest

# The mix of the data set, as chances. It is domain randomisation: wide, and fitted to no real barn.
_LAYING_CHANCE = 0.35
_CHANGEOVER_CHANCE = 0.2
_COLLECTION_CHANCE = 0.4
_DURING_COLLECTION_CHANCE = 0.1
_AT_THE_SILL_CHANCE = 0.35
_COMPRESSION_CHANCE = 0.4
_WHOLE_FRAME_CHANCE = 0.12


def write_stills(folder: Path, total: int, seed: int) -> None:
    """Writes `total` pictures, their labels and a data.yaml into the folder."""
    for split in ("train", "val"):
        (folder / "images" / split).mkdir(parents=True, exist_ok=True)
        (folder / "labels" / split).mkdir(parents=True, exist_ok=True)
    (folder / "data.yaml").write_text(f"train: images/train\nval: images/val\nnames: [{', '.join(CLASSES)}]\n")
    stills = tqdm(islice(_stills(seed), total), total=total, unit="picture", disable=None)
    for number, (split, picture, labels) in enumerate(stills):
        name = f"{split}/barn-{seed}-{number:05d}"
        _, jpeg = cv2.imencode(".jpg", picture)
        (folder / f"images/{name}.jpg").write_bytes(jpeg.tobytes())
        (folder / f"labels/{name}.txt").write_text("".join(map(_yolo_line, labels)))


def _yolo_line(label: SceneLabel) -> str:
    left, top, right, bottom = label.box
    centre = f"{(left + right) / 2:.5f} {(top + bottom) / 2:.5f}"
    size = f"{right - left:.5f} {bottom - top:.5f}"
    return f"{CLASSES.index(label.kind)} {centre} {size}\n"


def _stills(seed: int) -> Iterator[tuple[str, Pixels, list[SceneLabel]]]:
    """Yields each picture's split, pixels and labels, without end."""
    rng = random.Random(seed)
    for number in count(1):
        scene = _random_scene(rng)
        split = "train" if number % _VALIDATION_EVERY else "val"
        for _ in range(_STILLS_PER_BARN):
            picture, labels = _random_still(rng, scene)
            yield split, picture, labels


def _random_scene(rng: random.Random) -> BarnScene:
    camera = CameraScript(
        "stills",
        tuple(_random_nest(rng, str(place)) for place in range(NESTS_PER_CAMERA)),
        seed=rng.randrange(1 << 20, 1 << 31),  # small seeds are left to the demo, tests and benchmarks
        infrared=rng.random() < 0.5,
        passers_by=tuple(_random_passer_by(rng) for _ in range(_PASSERS_BY)),
        fidget_s=2,
        noise=rng.uniform(0.2, 1.8),
    )
    return BarnScene(camera, rng.choice(_SIZES))


def _random_tag(rng: random.Random) -> str:
    """Returns a tag that only seeds a bird's plumage, and so need not be a valid band."""
    return str(rng.random())


def _random_passer_by(rng: random.Random) -> PasserBy:
    return PasserBy(_random_tag(rng), rng.uniform(0, _SCRIPT_S), leftward=rng.random() < 0.5)


def _random_nest(rng: random.Random, name: str) -> NestScript:
    visits = []
    start_s = rng.uniform(0, 20)
    while start_s < _SCRIPT_S:
        tag = _random_tag(rng)
        end_s = start_s + rng.uniform(10, 22)
        lays = rng.random() < _LAYING_CHANCE
        visits.append(ScriptedStay(tag, start_s, end_s, eggs=int(lays)))
        empty_range_s = (1, 3) if rng.random() < _CHANGEOVER_CHANCE else (8, 25)
        start_s = end_s + rng.uniform(*empty_range_s)
    collections_s = []
    if rng.random() < _COLLECTION_CHANCE:
        middle_visit = visits[len(visits) // 2]
        collections_s.append(middle_visit.end_s + 5)
    return NestScript(name, rng.choice(_EGGS_AT_START), tuple(visits), tuple(collections_s))


def _random_moment(rng: random.Random, nest: NestScript) -> float:
    """Returns a time in the script. It oversamples entries and exits, which are brief and where a model errs."""
    if nest.collections_s and rng.random() < _DURING_COLLECTION_CHANCE:
        return nest.collections_s[0] + rng.uniform(-1.5, 1.5)
    stay = rng.choice(nest.visits)
    if rng.random() < _AT_THE_SILL_CHANCE:
        return rng.choice((stay.start_s + 0.5, stay.end_s - 0.5)) + rng.gauss(0, 1)
    return rng.uniform(0, _SCRIPT_S)


def _random_still(rng: random.Random, scene: BarnScene) -> tuple[Pixels, list[SceneLabel]]:
    place = rng.randrange(NESTS_PER_CAMERA)
    time_s = _random_moment(rng, scene.camera.nests[place])
    exposure = rng.triangular(0.55, 1.25, 1)
    picture = cv2.convertScaleAbs(scene.frame(time_s), alpha=exposure)
    if rng.random() < _COMPRESSION_CHANCE:  # the blocks and smears of a camera's compression
        _, jpeg = cv2.imencode(".jpg", picture, (cv2.IMWRITE_JPEG_QUALITY, rng.randint(12, 50)))
        picture = np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR))
    if rng.random() < _WHOLE_FRAME_CHANCE:
        return _crop(picture, scene.labels(time_s), (0, 0, 1, 1), WHOLE_PX)
    jitter = rng.choice((0, 0.02))  # people draw a nest's corners by eye
    corners = [(x + rng.gauss(0, jitter / 2), y + rng.gauss(0, jitter)) for x, y in polygon(place)]
    return _crop(picture, scene.labels(time_s), crop_region(corners), CROP_PX)


def _crop(picture: Pixels, labels: list[SceneLabel], region: Rect, longer_px: int) -> tuple[Pixels, list[SceneLabel]]:
    """Returns a region of the picture, resized, with the labels that show in it in its own fractions."""
    to_pixels = np.tile(picture.shape[1::-1], 2)
    left, top, right, bottom = np.rint(np.multiply(region, to_pixels)).astype(int)
    width = right - left
    height = bottom - top
    kept = []
    for kind, box in labels:
        box_px = np.multiply(box, to_pixels) - (left, top, left, top)
        x1, y1, x2, y2 = box_px / (width, height, width, height)
        shown = (max(x1, 0), max(y1, 0), min(x2, 1), min(y2, 1))
        if _box_area(shown) >= _LEAST_SHOWN * _box_area((x1, y1, x2, y2)):
            kept.append(SceneLabel(kind, shown))
    longer_side = max(width, height)
    size = (round(width * longer_px / longer_side), round(height * longer_px / longer_side))
    return cv2.resize(picture[top:bottom, left:right], size, interpolation=cv2.INTER_AREA), kept


def _box_area(box: Rect) -> float:
    left, top, right, bottom = box
    return max(right - left, 0) * max(bottom - top, 0)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m trapnest_sim.stills", description=__doc__)
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    parser.add_argument("--count", type=int, default=1200, metavar="N")
    parser.add_argument("--seed", type=int, default=0, metavar="S")
    args = parser.parse_args()
    cv2.setNumThreads(1)
    write_stills(args.out, args.count, args.seed)


if __name__ == "__main__":
    main()
