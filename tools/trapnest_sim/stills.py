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
from trapnest_sim.drawing import BarnScene, Label
from trapnest_sim.drawing.sprite import Pixels
from trapnest_sim.script import NESTS_PER_CAMERA, CameraScript, NestScript, PasserBy, ScriptedStay, polygon

CLASSES = ("bird", "egg")
CROP_PX, WHOLE_PX = 320, 640
_SCRIPT_S = 120
_STILLS_PER_BARN = 10
_VALIDATION_EVERY = 10  # barns, so that no straw or bird is in both splits
_SIZES = ((1056, 704), (1056, 704), (1280, 720), (960, 720), (720, 480), (640, 360))
_LEAST_BIRD_SHOWN = 0.15  # of her box; a bill or a tail at a crop's edge is not a bird in this nest


def _nest(rng: random.Random, name: str) -> NestScript:
    visits, start_s = [], rng.uniform(0, 20)
    while start_s < _SCRIPT_S:
        visits.append(ScriptedStay(str(rng.random()), start_s, start_s + rng.uniform(10, 22), int(rng.random() < 0.35)))
        start_s = visits[-1].end_s + (rng.uniform(1, 3) if rng.random() < 0.2 else rng.uniform(8, 25))
    collections_s = (visits[len(visits) // 2].end_s + 5,) if rng.random() < 0.4 else ()
    return NestScript(name, rng.choice((0, 0, 1, 1, 2, 3, 4, 6)), tuple(visits), collections_s)


def _barn(rng: random.Random) -> BarnScene:
    camera = CameraScript(
        "stills",
        tuple(_nest(rng, str(place)) for place in range(NESTS_PER_CAMERA)),
        seed=rng.randrange(1 << 20, 1 << 31),  # small seeds are left to the demo, tests and benchmarks
        infrared=rng.random() < 0.5,
        passers_by=tuple(PasserBy(str(rng.random()), rng.uniform(0, _SCRIPT_S), rng.random() < 0.5) for _ in range(3)),
        fidget_s=2,
        noise=rng.uniform(0.2, 1.8),
    )
    return BarnScene(camera, rng.choice(_SIZES))


def _telling_moment(rng: random.Random, nest: NestScript) -> float:
    """Often as she comes or goes, which is a small part of the day and where a model errs."""
    if nest.collections_s and rng.random() < 0.1:
        return nest.collections_s[0] + rng.uniform(-1.5, 1.5)
    stay = rng.choice(nest.visits)
    if rng.random() < 0.35:
        return rng.choice((stay.start_s + 0.5, stay.end_s - 0.5)) + rng.gauss(0, 1)
    return rng.uniform(0, _SCRIPT_S)


def _box_area(box: Rect) -> float:
    return max(box[2] - box[0], 0) * max(box[3] - box[1], 0)


def _cut(picture: Pixels, labels: list[Label], region: Rect, longer_px: int) -> tuple[Pixels, list[Label]]:
    scale = np.tile(picture.shape[1::-1], 2)
    left, top, right, bottom = np.rint(np.multiply(region, scale)).astype(int)
    width, height = right - left, bottom - top
    kept = []
    for kind, box in labels:
        x1, y1, x2, y2 = (np.multiply(box, scale) - (left, top, left, top)) / (width, height, width, height)
        shown = (max(x1, 0), max(y1, 0), min(x2, 1), min(y2, 1))
        if _box_area(shown) >= _LEAST_BIRD_SHOWN * _box_area((x1, y1, x2, y2)):
            kept.append(Label(kind, shown))
    size = (round(width * longer_px / max(width, height)), round(height * longer_px / max(width, height)))
    return cv2.resize(picture[top:bottom, left:right], size, interpolation=cv2.INTER_AREA), kept


def _still(rng: random.Random, scene: BarnScene) -> tuple[Pixels, list[Label]]:
    place = rng.randrange(NESTS_PER_CAMERA)
    time_s = _telling_moment(rng, scene.camera.nests[place])
    picture = cv2.convertScaleAbs(scene.frame(time_s), alpha=rng.triangular(0.55, 1.25, 1))
    if rng.random() < 0.4:  # the blocks and smears of a camera's compression
        _, jpeg = cv2.imencode(".jpg", picture, (cv2.IMWRITE_JPEG_QUALITY, rng.randint(12, 50)))
        picture = np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR))
    if rng.random() < 0.12:
        return _cut(picture, scene.labels(time_s), (0, 0, 1, 1), WHOLE_PX)
    slip = rng.choice((0, 0.02))  # people draw a nest's corners by eye
    corners = [(x + rng.gauss(0, slip / 2), y + rng.gauss(0, slip)) for x, y in polygon(place)]
    return _cut(picture, scene.labels(time_s), crop_region(corners), CROP_PX)


def _stills(seed: int) -> Iterator[tuple[str, Pixels, list[Label]]]:
    rng = random.Random(seed)
    for number in count(1):
        scene = _barn(rng)
        for _ in range(_STILLS_PER_BARN):
            yield ("train" if number % _VALIDATION_EVERY else "val"), *_still(rng, scene)


def write_stills(folder: Path, total: int, seed: int) -> None:
    for split in ("train", "val"):
        for part in ("images", "labels"):
            (folder / part / split).mkdir(parents=True, exist_ok=True)
    (folder / "data.yaml").write_text(f"train: images/train\nval: images/val\nnames: [{', '.join(CLASSES)}]\n")
    stills = tqdm(islice(_stills(seed), total), total=total, unit="picture", disable=None)
    for number, (split, picture, labels) in enumerate(stills):
        name = f"{split}/barn-{seed}-{number:05d}"
        (folder / f"images/{name}.jpg").write_bytes(cv2.imencode(".jpg", picture)[1].tobytes())
        rows = (
            f"{CLASSES.index(kind)} {(x1 + x2) / 2:.5f} {(y1 + y2) / 2:.5f} {x2 - x1:.5f} {y2 - y1:.5f}\n"
            for kind, (x1, y1, x2, y2) in labels
        )
        (folder / f"labels/{name}.txt").write_text("".join(rows))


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
