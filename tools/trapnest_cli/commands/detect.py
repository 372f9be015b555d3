"""`trapnest detect`: the boxes in whole pictures, a JSON line for each."""

import argparse
import json
from collections.abc import Sequence
from pathlib import Path

from trapnest.errors import InputError
from trapnest.messages import CONFIDENT_SCORE
from trapnest.vision.model import Model
from trapnest.vision.pictures import files_under, is_picture, read_picture
from trapnest_cli.cores import each_picture
from trapnest_cli.counting.finding import find_fruit


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("images", nargs="+", type=Path, metavar="IMAGES", help="pictures, or folders of them")
    parser.add_argument("--model", type=Path, metavar="M", help="an ONNX file (default: the shipped model)")
    parser.add_argument(
        "--threshold", type=_score, metavar="T", help="the lowest score to keep; 0.5 is the model's own threshold"
    )
    parser.add_argument(
        "--quick", action="store_true", help="use the quick network alone: far faster, and less often right"
    )
    parser.add_argument("--out", type=Path, required=True, metavar="F.jsonl", help="gets a line for each picture")


def run(args: argparse.Namespace) -> int:
    files = _pictures(args.images)
    if is_picture(args.out) or args.out.suffix.lower() == ".onnx":
        raise InputError(f"--out {args.out} would be overwritten with text. Name a file such as boxes.jsonl")
    model = Model.load(args.model, quick=args.quick)
    args.out.parent.mkdir(parents=True, exist_ok=True)
    faults = []
    with args.out.open("w", encoding="utf-8") as out:
        for line in each_picture(lambda file: _line(model, file, args.threshold), files):
            if isinstance(line, InputError):
                faults.append(str(line))
            else:
                print(line, file=out)
    print(f"Looked at {len(files) - len(faults)} pictures with {model.name} on {model.provider}. Wrote {args.out}")
    if faults:
        raise InputError("\n".join([f"{len(faults)} could not be looked at, and have no line:", *faults]))
    return 0


def _line(model: Model, file: Path, threshold: float | None) -> str:
    image = read_picture(file)
    if model.tile_px:  # shrunk whole, a full-size photo would show it nothing
        found = find_fruit(
            model, image, model.tile_px, model.classes, CONFIDENT_SCORE if threshold is None else threshold
        ).boxes
    else:
        found = model.detect_whole([image], threshold)[0]
    boxes = [
        {"label": box.label, "score": round(box.score, 5), "box": [round(edge, 5) for edge in box.box]} for box in found
    ]
    return json.dumps({"file": str(file), "boxes": boxes})


def _pictures(paths: Sequence[Path]) -> list[Path]:
    files = []
    for path in paths:
        if not path.exists():
            raise InputError(f"There is no {path}. Name pictures, or folders of them")
        files += list(filter(is_picture, files_under(path))) if path.is_dir() else [path]
    if not files:
        raise InputError(f"{paths[0]} holds no pictures. They may be JPEG, PNG, BMP, WebP or TIFF")
    return files


def _score(text: str) -> float:
    try:
        if 0 <= (score := float(text.replace(",", "."))) <= 1:
            return score
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a score. Give a number from 0 to 1, such as 0.25")
