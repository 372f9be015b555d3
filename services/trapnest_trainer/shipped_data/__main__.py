"""Lays out the two sets of the shipped model that are not used as published. docs/reference/model-card.md has the whole command.

`geese` leaves out the other species of `wild-birds`, whose licence is unclear. `hens` gives boxes to pictures that
came with none; they are model-labelled, by a vision-language model that looked at each picture.
"""

import argparse
import csv
import shutil
from collections import defaultdict
from pathlib import Path

HEN_BOXES = Path(__file__).with_name("model-labelled-hens.csv")


def lay_out_geese(data: Path, out: Path) -> None:
    source = data / "wild-birds"
    for file in source.glob("*/*/goose-*"):
        copy = out / file.relative_to(source)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, copy)
    (out / "classes.txt").write_text("goose\n")


def lay_out_hens(data: Path, out: Path) -> None:
    labels: dict[Path, str] = defaultdict(str)
    with HEN_BOXES.open(newline="") as table:
        for file, *corners in list(csv.reader(table))[1:]:
            labels[data / file] += _yolo_line(*map(float, corners)) if all(corners) else ""
    out.mkdir(parents=True, exist_ok=True)
    for picture, lines in labels.items():
        shutil.copyfile(picture, out / picture.name)
        (out / picture.name).with_suffix(".txt").write_text(lines)
    (out / "classes.txt").write_text("hen\n")


def _yolo_line(left: float, top: float, right: float, bottom: float) -> str:
    return f"0 {(left + right) / 2:.4f} {(top + bottom) / 2:.4f} {right - left:.4f} {bottom - top:.4f}\n"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public data sets")
    parser.add_argument("out", type=Path)
    args = parser.parse_args()
    lay_out_hens(args.data, args.out / "hens")
    lay_out_geese(args.data, args.out / "geese")
