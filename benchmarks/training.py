"""Measures how well a few minutes of training learn a camera.

python -m benchmarks.training DATA [ROW ...]
"""

import argparse
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.real_nests import two_nests
from benchmarks.resource_usage import run_trapnest
from trapnest.geometry import NestMap, Polygon
from trapnest.labels import kind_of
from trapnest.messages import Box
from trapnest.site import Camera
from trapnest.vision.datasets import Label, read_dataset
from trapnest.vision.model import Model
from trapnest.vision.pictures import read_picture
from trapnest.vision.scoring import SCORING_FLOOR, score
from trapnest_camera.folder import TimedPicture
from trapnest_camera.nest_motion_gate import crop_all_nests
from trapnest_detector.nest_detection import detect_in_frames

BACKBONE = "mobilenetv4_conv_small.e2400_r224_in1k"
COOP_NEST = {"box": [(0.38, 0.17), (0.52, 0.17), (0.52, 0.55), (0.38, 0.55)]}


def detect_in_nests(model: Model, picture: Path, nests: Mapping[str, Polygon]) -> list[Box]:
    """Detects in nest crops as the camera and the detector do, which keeps scores down to the weakest evidence."""
    nest_documents = [{"id": nest, "polygon": polygon} for nest, polygon in nests.items()]
    camera = Camera.model_validate({"id": "camera", "nests": nest_documents})
    looks = crop_all_nests(TimedPicture(datetime.now(UTC), picture).view(), camera.nests)
    found = detect_in_frames(model, [(camera, look) for look in looks])
    return [box for detections in found for box in detections.boxes]


def score_coop(model: Model, data: Path) -> None:
    """Prints the model's scores on the validation split of `coop`, in whole frames and in crops of its nest."""
    pictures = [picture for picture in read_dataset(data / "coop").pictures if picture.split == "val"]
    images = [read_picture(picture.path) for picture in pictures]
    names = {kind_of(name): name for name in model.classes}
    nest_map = NestMap(COOP_NEST)
    truths = []
    truths_in_nest = []
    for picture in pictures:
        labels = [Label(names[kind_of(label.label)], label.box) for label in picture.boxes]
        truths.append(labels)
        truths_in_nest.append([label for label in labels if nest_map.nest_of(label.box)])
    _print_scores("whole frames", truths, model.detect_whole(images, SCORING_FLOOR), model)
    found_in_nest = [detect_in_nests(model, picture.path, COOP_NEST) for picture in pictures]
    _print_scores("nest crops", truths_in_nest, found_in_nest, model)


def _print_scores(view: str, truths: list[list[Label]], found: list[list[Box]], model: Model) -> None:
    scores = score(truths, found, model.classes)
    classes = (f"{name} {each.ap50:.1%} of {each.labelled}, F {each.f:.2f}" for name, each in scores.classes.items())
    print(f"  {view}: mAP50 {scores.map50:.1%} ({'; '.join(classes)})")


def train(out: Path, *options: object) -> Model:
    cost = run_trapnest("train", *options, "--threads", 2, "--out", out)
    print(f"  took {cost.wall_s:.0f} s and got {cost.cpu_s:.0f} s of CPU, {cost.cpu_s / cost.wall_s:.2f} cores")
    return Model.load(out)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public data sets")
    parser.add_argument("rows", nargs="*", default=["shipped", "two-nests", "coop", "coop-unseen"])
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the trained models here")
    args = parser.parse_args()
    with TemporaryDirectory() as scratch:
        for row in args.rows:
            out = (args.keep or Path(scratch)) / f"{row}.onnx"
            print(row, flush=True)
            match row:
                case "shipped":  # the baseline for the other rows
                    score_coop(Model.load(), args.data)
                case "two-nests":
                    labelled = args.data / "two-nests/boxes"
                    train(out, labelled, "--minutes", 5, "--by-kind")  # as the app's Teach page does
                    learnt = {picture.path.name for picture in read_dataset(labelled).pictures}
                    two_nests(args.data, ["--model", out], leave_out=learnt)
                case "coop":
                    score_coop(train(out, args.data / "coop", "--minutes", 10), args.data)
                case "coop-unseen":
                    score_coop(train(out, args.data / "coop", "--minutes", 10, "--backbone", BACKBONE), args.data)
                case _:
                    parser.error(f"there is no row {row}")


if __name__ == "__main__":
    main()
