"""`trapnest detect` finds the boxes in whole pictures, and writes a line of JSON for each picture."""

import argparse
import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from trapnest.errors import InputError
from trapnest.messages import CONFIDENT_SCORE, Box
from trapnest.pixels import Image
from trapnest.vision.model import Model
from trapnest.vision.pictures import files_under, is_picture, read_picture
from trapnest_cli.counting.tiled_detection import detect_in_tiles
from trapnest_cli.options import add_quick_argument
from trapnest_cli.parallel import map_pictures

_DECIMALS = 5  # finer than a pixel of any photo


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("images", nargs="+", type=Path, metavar="IMAGES", help="pictures, or folders of them")
    parser.add_argument("--model", type=Path, metavar="M", help="an ONNX file (default: the shipped model)")
    parser.add_argument(
        "--threshold", type=_parse_score, metavar="T", help="the lowest score to keep; 0.5 is the model's own threshold"
    )
    add_quick_argument(parser)
    parser.add_argument("--out", type=Path, required=True, metavar="F.jsonl", help="gets a line for each picture")


def run(args: argparse.Namespace) -> None:
    files = _picture_files(args.images)
    if is_picture(args.out) or args.out.suffix.lower() == ".onnx":
        raise InputError(f"--out {args.out} would be overwritten with text. Name a file such as boxes.jsonl")
    model = Model.load(args.model, quick=args.quick)
    args.out.parent.mkdir(parents=True, exist_ok=True)
    errors = []
    with args.out.open("w", encoding="utf-8") as out:  # written as it goes, and it may be a pipe
        for outcome in map_pictures(lambda file: _json_line(model, file, args.threshold), files):
            if isinstance(outcome, InputError):
                errors.append(str(outcome))
            else:
                print(outcome, file=out)
    print(f"Looked at {len(files) - len(errors)} pictures with {model.name} on {model.provider}. Wrote {args.out}")
    if errors:
        raise InputError("\n".join([f"{len(errors)} could not be looked at, and have no line:", *errors]))


def _json_line(model: Model, file: Path, threshold: float | None) -> str:
    boxes = []
    for box in _detect(model, read_picture(file), threshold):
        corners = [round(edge, _DECIMALS) for edge in box.box]
        boxes.append({"label": box.label, "score": round(box.score, _DECIMALS), "box": corners})
    return json.dumps({"file": str(file), "boxes": boxes})


def _detect(model: Model, image: Image, threshold: float | None) -> list[Box]:
    if not model.tile_px:
        return model.detect_whole([image], threshold)[0]
    # A model that learnt from tiles would see nothing in a full-size photo that was shrunk whole.
    min_score = CONFIDENT_SCORE if threshold is None else threshold
    return detect_in_tiles(model, image, model.tile_px, model.classes, min_score).boxes


def _picture_files(paths: Sequence[Path]) -> list[Path]:
    files: list[Path] = []
    for path in paths:
        if not path.exists():
            raise InputError(f"There is no {path}. Name pictures, or folders of them")
        if path.is_dir():
            files += filter(is_picture, files_under(path))
        else:
            files.append(path)
    if not files:
        raise InputError(f"{paths[0]} holds no pictures. They may be JPEG, PNG, BMP, WebP or TIFF")
    return files


def _parse_score(text: str) -> float:
    with suppress(ValueError):
        score = float(text.replace(",", "."))
        if 0 <= score <= 1:
            return score
    raise argparse.ArgumentTypeError(f"{text!r} is not a score. Give a number from 0 to 1, such as 0.25")
